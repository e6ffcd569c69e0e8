import pytest
from websockets.exceptions import InvalidStatus

from support.service import Service


def test_a_foreign_host_or_origin_is_refused_on_http_and_websocket(tmp_path):
    with Service(tmp_path, "--allowed-host", "Gate.example") as service:
        assert service.url.startswith("http://127.0.0.1:")
        bearer = {"Authorization": f"Bearer {(service.data / 'token').read_text().strip()}"}
        service.api.headers.update(bearer)
        for headers, status in [
            ({"Host": "evil.example"}, 403),
            ({"Host": "localhost.evil.example"}, 403),
            ({"Origin": "http://evil.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": service.url}, 200),
            ({"Host": f"localhost:{service.port}"}, 200),
            ({"Host": "gate.example", "Origin": "https://gate.example"}, 200),
            ({"Origin": "https://gate.example"}, 200),
        ]:
            assert service.api.get("/streams", headers=headers).status_code == status, headers
        with pytest.raises(InvalidStatus, match="403"):
            service.websocket(origin="http://evil.example", additional_headers=bearer)
        assert (
            service.websocket(origin=service.url, additional_headers=bearer).response.status_code
            == 101
        )


def test_the_api_opens_nothing_outside_the_media_folder(service, walk_tiff):
    outside = service.data / "outside.tiff"
    outside.write_bytes(walk_tiff.read_bytes())
    (service.media / "link.tiff").symlink_to(outside)
    (service.media / "folder").mkdir()
    (service.media / "folder/1.tiff").symlink_to(outside)
    (service.media / "list.mp4").write_text("ffconcat version 1.0\nfile link.tiff\n")
    for fields in [
        {"source": str(outside)},
        {"source": "../outside.tiff"},
        {"source": "link.tiff"},
        {"source": "folder"},
        {"source": "list.mp4"},
        {"source": f"file://{outside}"},
        {"source": "pipe://-?size=640x480"},
        {"source": "walk.tiff", "calibration": "../outside.tiff"},
    ]:
        assert service.api.post("/streams", json={"id": "a", **fields}).status_code == 422, fields
