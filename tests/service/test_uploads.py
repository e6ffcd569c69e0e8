import os
import select
import shutil
import socket
from urllib.parse import quote

import pytest

from heattrail_service.api.uploads import save_upload
from heattrail_service.protocol import Conflict
from support.disk import fill
from support.service import PATIENCE_S, Service, wait_for

TOKENS = {"HEATTRAIL_TOKEN": "writer", "HEATTRAIL_VIEWER_TOKEN": "viewer"}
MIB = 2**20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("uploads"), env=TOKENS) as service:
        service.api.headers["Authorization"] = "Bearer writer"
        yield service


@pytest.fixture
def service(shared):
    yield shared
    wait_for(lambda: not drafts(shared))
    shutil.rmtree(shared.media)
    shared.media.mkdir()


def names(service):
    return [path.name for path in service.media.iterdir()]


def drafts(service):
    """The files that the service holds open in the media folder."""
    links = f"/proc/{service.process.pid}/fd"
    paths = (os.path.realpath(entry.path) for entry in os.scandir(links))
    return [path for path in paths if path.startswith(f"{service.media}/")]


def begin(service, name, announced_bytes, first=b""):
    client = socket.create_connection(("127.0.0.1", service.port), PATIENCE_S)
    head = (
        f"PUT /api/v1/media/{name} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer writer\r\nContent-Length: {announced_bytes}\r\n\r\n"
    )
    client.sendall(head.encode() + first)
    return client


def status(client):
    return int(client.recv(999).split()[1])


@pytest.mark.parametrize("name", ["a..b.seq", "=1+1", """"a" 'b'; $(c).tiff""", "-rf", "Tür #1?%"])
def test_a_file_arrives_whole_under_its_own_name_and_is_never_overwritten(service, name):
    content, path = os.urandom(2 * MIB), f"/media/{quote(name, safe='')}"
    reply = service.api.put(path, content=iter([content[:9], content[9:]]))
    assert (reply.status_code, reply.json()) == (201, {"path": name, "bytes": len(content)})
    assert service.api.put(path, content=b"other").status_code == 409
    assert service.call("GET", "/media") == [reply.json()]
    assert (service.media / name).read_bytes() == content


def test_bad_names_an_empty_file_and_a_viewer_are_refused(service):
    for name in ("", "..", "../token", "a/b", "/x", "a%5Cb", ".hidden", "a%00", "a%09b", "x" * 256):
        with begin(service, name, 1, b"x") as client:
            assert status(client) == 422, name
    assert "is empty" in service.api.put("/media/empty.seq").json()["detail"]
    viewer = {"Authorization": "Bearer viewer"}
    assert service.api.put("/media/a.seq", content=b"x", headers=viewer).status_code == 403
    assert service.api.get("/media-folder", headers=viewer).json()["path"] is None
    folder = service.call("GET", "/media-folder")
    assert folder["path"] == str(service.media)
    with begin(service, "huge.seq", folder["max_upload_bytes"] + 1) as client:
        assert status(client) == 413
    assert names(service) == []


def test_of_two_that_race_for_a_name_the_first_to_finish_keeps_it(service):
    with begin(service, "a.seq", 2, b"1") as slow, begin(service, "a.seq", 2, b"2") as quick:
        wait_for(lambda: len(drafts(service)) == 2)
        assert service.call("GET", "/media") == []
        for client, expected in ((quick, 201), (slow, 409)):
            client.sendall(b"!")
            assert status(client) == expected
    assert (service.media / "a.seq").read_bytes() == b"2!"


def test_an_upload_outlasts_the_time_for_a_request_and_a_broken_one_leaves_nothing(service):
    with begin(service, "slow.seq", 999) as slow, begin(service, "broken.seq", 9, b"x"):
        wait_for(lambda: len(drafts(service)) == 2)
        with socket.create_connection(("127.0.0.1", service.port)) as silent:
            sent = 0
            while not select.select([silent], [], [], 1)[0]:
                sent += slow.send(b"x")
        slow.sendall(bytes(999 - sent))
        assert status(slow) == 201
    wait_for(lambda: not drafts(service))
    assert names(service) == ["slow.seq"]


def test_a_full_disk_and_a_killed_service_leave_nothing(small_disk):
    with Service(small_disk.parent) as service:
        room = service.call("GET", "/media-folder")["room_bytes"]
        assert room <= shutil.disk_usage(small_disk).free - 3 * MIB  # the rest is for events
        for content in (bytes(room + MIB), iter([bytes(room + MIB)])):  # announced, and not
            assert service.api.put("/media/large.seq", content=content).status_code == 507
        with begin(service, "crowded.seq", 2, b"x") as client:
            wait_for(lambda: drafts(service))
            fill(small_disk)
            client.sendall(b"x")
            assert status(client) == 507
        (small_disk / "filler").unlink()
        with begin(service, "killed.seq", 2, b"x"):
            wait_for(lambda: drafts(service))
            service.process.kill()
            service.process.wait()
    assert names(service) == []


@pytest.mark.anyio
async def test_a_disk_without_nameless_files_gives_the_same(tmp_path, monkeypatch):
    async def chunks(meanwhile=lambda: None):
        yield b"new"
        meanwhile()

    monkeypatch.delattr(os, "O_TMPFILE")
    (abandoned := tmp_path / ".heattrail-upload-0").touch()
    os.utime(abandoned, (0, 0))
    await save_upload(tmp_path / "a", chunks(), 0)
    with pytest.raises(Conflict):
        await save_upload(tmp_path / "b", chunks(lambda: (tmp_path / "b").write_text("old")), 0)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "new", "b": "old"}
