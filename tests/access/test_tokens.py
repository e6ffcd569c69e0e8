import re

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from heattrail import InputError
from heattrail_service.config import load_settings
from support.service import PATIENCE_S, Service, until

VIEWER = {"Authorization": "Bearer look"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Given only the viewers' token, it makes the main one."""
    env = {"HEATTRAIL_VIEWER_TOKEN": "look"}
    with Service(
        tmp_path_factory.mktemp("guarded"), "--source", "sim://size", "--paused", env=env
    ) as service:
        service.token = (service.data / "token").read_text().strip()
        yield service


@pytest.fixture
def client(guarded):
    with httpx.Client(base_url=guarded.url, trust_env=False) as browser:
        yield browser


def operations(client):
    paths = client.get("/openapi.json", headers=VIEWER).json()["paths"]
    found = [(m.upper(), re.sub(r"{.*?}", "size", path)) for path in paths for m in paths[path]]
    assert len(found) > 30
    return found


def test_only_the_probes_and_the_sign_in_page_answer_without_a_token(guarded, client):
    pages = ["/", "/console/main.js", "/docs", "/openapi.json", "/static-offline-docs/favicon.png"]
    others = ["/nothing", "/api/v1/streams?token=look", "/healthz/x", "/consoles"]
    statuses = {
        (method, path): client.request(method, path).status_code
        for method, path in [*operations(client), *(("GET", path) for path in pages + others)]
    }
    answered = {path: status for (_, path), status in statuses.items() if status != 401}
    assert answered == dict.fromkeys(["/", "/console/main.js", "/healthz", "/readyz"], 200)
    assert client.post("/healthz", json={}).status_code == 401  # no stranger's body is read
    assert client.get("/docs", headers={"Authorization": "Bearer no"}).status_code == 401
    with pytest.raises(InvalidStatus):
        guarded.websocket()


def test_only_the_probes_take_any_host(client):
    for path, status in [("/healthz", 200), ("/readyz", 200), ("/", 403), ("/metrics", 403)]:
        assert client.get(path, headers={"Host": "pod.example", **VIEWER}).status_code == status


def test_a_viewer_reads_everything_and_writes_nothing(guarded, client):
    cookie = client.post("/api/v1/session", headers=VIEWER).headers["Set-Cookie"]
    for headers in (VIEWER, {}):  # the token, then its cookie
        assert client.get("/api/v1/session", headers=headers).json()["read_only"]
        for path in ("/metrics", "/docs", "/api/v1/streams/size/snapshot.jpg"):
            assert client.get(path, headers=headers).status_code == 200
        for method, path in operations(client):
            if method != "GET" and path != "/api/v1/session":
                assert client.request(method, path, headers=headers).status_code == 403, path
    until(guarded.websocket(additional_headers={"Cookie": cookie.split(";")[0]}), type="tracks")
    client.post("/api/v1/session")  # renewing it gains nothing
    assert client.get("/api/v1/session").json()["read_only"]
    client.delete("/api/v1/session")
    assert client.get("/api/v1/session").status_code == 401


def test_the_main_token_gives_a_cookie_that_writes(guarded, client):
    client.post("/api/v1/session", headers=VIEWER)
    reply = client.post("/api/v1/session", headers={"Authorization": f"Bearer {guarded.token}"})
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    assert "SameSite=strict" in reply.headers["Set-Cookie"]
    assert guarded.token not in reply.headers["Set-Cookie"] + guarded.log
    assert not client.get("/api/v1/session").json()["read_only"]
    assert client.patch("/api/v1/streams/size", json={"paused": True}).status_code == 200


def test_signing_out_closes_the_sessions_websocket_and_video(guarded, client):
    cookie = client.post("/api/v1/session", headers=VIEWER).headers["Set-Cookie"].split(";")[0]
    websocket = guarded.websocket(additional_headers={"Cookie": cookie})
    with client.stream("GET", "/api/v1/streams/size/video.mjpg", timeout=PATIENCE_S) as video:
        client.delete("/api/v1/session")
        assert video.status_code == 200
        video.read()  # it ends
    with pytest.raises(ConnectionClosed, match="Signed out"):
        until(websocket, type="none")
    assert client.get("/api/v1/session", headers={"Cookie": cookie}).status_code == 401


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"token": "s3cret", "viewer_token": " s3cret\n"}, "the same as token"),
        ({"viewer_token": " "}, "viewer_token: it is empty"),
        ({"token": "s3creté"}, "only ASCII"),
        ({"tls_key_file": "a.key"}, "needs tls_cert_file"),
        ({"root_path": "https://gate.example/thermal"}, "such as /thermal"),
        ({"trusted_proxies": ["gate.example"]}, "trusted_proxies"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(options, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_settings(None, options)
    assert "s3cret" not in str(refusal.value)
