"""Hosts, proxies, tokens and sessions: the real guard around a small app."""

import os
import stat
import time

import pytest
from fastapi import FastAPI, Request, WebSocket
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from heattrail_service.access import AccessSettings, Tokens, protect, tokens
from heattrail_service.api import session

SESSION, BEARER = "/api/v1/session", {"Authorization": "Bearer s3cret"}


def client(folder, address="127.0.0.1", **given):
    """Another in the same folder is a restart."""
    app, settings = FastAPI(), AccessSettings(**given)
    app.include_router(session.router, prefix="/api/v1")

    @app.put("/role")
    async def role(request: Request):
        return request.state.role

    @app.websocket("/ws")
    async def live(websocket: WebSocket):
        await websocket.accept()
        await websocket.send_text("in")

    protect(app, settings, Tokens.in_force(settings, folder))
    return TestClient(app, "http://127.0.0.1:8000", client=(address, 50_000))


def signed_in(browser, headers=BEARER):
    cookie = browser.post(SESSION, headers=headers).headers["Set-Cookie"].split(";")[0]
    browser.cookies.clear()
    return {"Cookie": cookie}


def writes(browser, headers=None):
    return browser.put("/role", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"allowed_hosts": ["gate.example"]},
        {"root_path": "/thermal"},
        {"trusted_proxies": ["192.0.2.0/24"]},
        {"viewer_token": "look"},
        {"address": "192.0.2.7"},
    ],
)
def test_a_service_that_others_can_reach_makes_a_private_token_once(tmp_path, settings):
    assert client(tmp_path, **settings).put("/role").status_code == 401
    made = (tmp_path / "token").read_text().strip()
    assert len(made) >= 32 and stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600
    assert writes(client(tmp_path, **settings), {"Authorization": f"Bearer {made}"})


@pytest.mark.parametrize(
    "header", ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP"]
)
def test_a_proxy_that_nobody_announced_needs_the_token(tmp_path, header):
    browser = client(tmp_path)
    assert writes(browser) and not writes(browser, {header: "192.0.2.7"})
    token = (tmp_path / "token").read_text().strip()
    assert writes(browser, {header: "192.0.2.7", "Authorization": f"Bearer {token}"})


def test_signing_out_ends_that_session_for_good_and_no_other(tmp_path):
    browser = client(tmp_path, token="s3cret")
    ended, other = signed_in(browser), signed_in(browser)
    assert writes(browser, ended)
    assert "Set-Cookie" not in browser.post(SESSION, headers=ended).headers  # it breeds no other
    browser.delete(SESSION, headers=ended)
    for service in (browser, client(tmp_path, token="s3cret")):
        assert (writes(service, ended), writes(service, other)) == (False, True)
    assert other["Cookie"].split("=")[1] not in str(list(tmp_path.rglob("*")))


def test_a_session_ends_with_its_token_and_after_thirty_days(tmp_path):
    cookie = signed_in(client(tmp_path, token="s3cret"))
    assert not writes(client(tmp_path, token="changed"), cookie)
    (file,) = (tmp_path / "sessions").iterdir()
    for days, is_valid in [(29, True), (31, False)]:
        os.utime(file, (time.time() - days * 86_400,) * 2)
        assert writes(client(tmp_path, token="s3cret"), cookie) == is_valid


def test_sessions_are_bounded_and_viewers_push_out_no_operator(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_SESSIONS", 3)
    browser = client(tmp_path, token="s3cret", viewer_token="look")
    operator = signed_in(browser)
    viewers = [signed_in(browser, {"Authorization": "Bearer look"}) for _ in range(4)]
    statuses = [browser.put("/role", headers=cookie).status_code for cookie in (operator, *viewers)]
    assert statuses == [200, 401, 403, 403, 403]


def test_two_services_on_one_host_leave_each_other_signed_in(tmp_path):
    browser, urls = (
        client(tmp_path, token="s3cret"),
        ["http://127.0.0.1:8000", "http://127.0.0.1:8001"],
    )
    for url in urls:
        browser.post(url + SESSION, headers=BEARER)
    browser.delete(urls[1] + SESSION)
    assert [browser.put(f"{url}/role").status_code for url in urls] == [200, 401]


def test_a_foreign_host_or_origin_is_refused_on_http_and_websocket(tmp_path):
    browser = client(tmp_path, token="s3cret", allowed_hosts=["Gate.example"])
    for headers, status in [
        ({"Host": "evil.example"}, 403),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "gate.example", "Origin": "https://gate.example"}, 200),
        ({"Origin": "https://gate.example"}, 200),
    ]:
        assert browser.put("/role", headers=BEARER | headers).status_code == status, headers

    def first_message(origin):
        headers = {**BEARER, "Origin": origin}
        with browser.websocket_connect("ws://127.0.0.1:8000/ws", headers=headers) as websocket:
            return websocket.receive_text()

    assert first_message("http://127.0.0.1:8000") == "in"
    with pytest.raises(WebSocketDisconnect):
        first_message("http://evil.example")


def test_forwarded_headers_count_only_from_a_trusted_proxy(tmp_path):
    settings = {"token": "s3cret", "trusted_proxies": ["127.0.0.2"]}
    stranger, proxy = client(tmp_path, **settings), client(tmp_path, "127.0.0.2", **settings)
    headers = {**BEARER, "X-Forwarded-Prefix": "/thermal/", "X-Forwarded-Proto": "https"}
    replies = [c.get("/docs/", headers=headers, follow_redirects=False) for c in (stranger, proxy)]
    assert [reply.headers["Location"] for reply in replies] == [
        "http://127.0.0.1:8000/docs",
        "https://127.0.0.1:8000/thermal/docs",
    ]
    for prefix in ("/a'b", "/a; Domain=x", "/a/../b", "/a//b"):
        assert proxy.get("/docs", headers={"X-Forwarded-Prefix": prefix}).status_code == 400
    assert "thermal" not in proxy.get("/openapi.json", headers=BEARER).raise_for_status().text
