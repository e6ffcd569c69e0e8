"""Served by a TLS proxy under /thermal/, everything keeps the prefix and the scheme."""

import contextlib
import re
import socket
import ssl
import subprocess
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from support.broker import certificate, free_port
from support.needs import REPOSITORY, chromium, program
from support.service import PATIENCE_S, Service, wait_for

BEARER = {"Authorization": "Bearer s3cret"}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, service, *, only=None):
    """With the manual's own block, or with `only` these lines beside its `proxy_pass`."""
    port, (cert, key) = free_port(), certificate(folder)
    block = re.search(r"```nginx\n(.*?)```", (REPOSITORY / "docs/access.md").read_text(), re.S)[1]
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{service.port}",
        "/etc/ssl/certs/gate.pem": str(cert),
        "/etc/ssl/private/gate.key": str(key),
    }.items():
        assert theirs in block
        block = block.replace(theirs, ours)
    if only is not None:
        block = re.sub(r"(?m)^ *proxy_(?!pass).*", "", block)
        block = block.replace("proxy_pass", f"{only} proxy_pass")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {temporary}\n{block}}}"
    )
    command = [program("nginx", "/usr/sbin/nginx"), "-p", folder, "-c", "nginx.conf", "-e", "log"]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: is_listening(port))
            trust = ssl.create_default_context(cafile=cert)
            yield SimpleNamespace(url=f"https://127.0.0.1:{port}/thermal/", trust=trust)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, walk_tiff):
    folder, env = tmp_path_factory.mktemp("proxy"), {"HEATTRAIL_TOKEN": "s3cret"}
    with (
        Service(folder, "--source", walk_tiff, "--loop", env=env) as service,
        nginx(folder, service) as running,
    ):
        service.api.headers.update(BEARER)
        service.call("PATCH", "/streams/walk", {"speed": 0.1})  # a few frames show all that many do
        yield running


def test_redirects_cookies_and_mjpeg_keep_the_prefix_and_scheme(proxy):
    with httpx.Client(base_url=proxy.url, verify=proxy.trust, trust_env=False) as client:
        assert client.get("api/v1/streams").status_code == 401
        cookie = client.post("api/v1/session", headers=BEARER).headers["Set-Cookie"]
        assert {"Path=/thermal/", "Secure"} <= set(cookie.split("; "))
        assert client.get(proxy.url[:-1]).headers["Location"] == proxy.url
        for path in ("docs", "api/v1/streams"):
            assert client.get(f"{path}/").headers["Location"] == proxy.url + path
        assert client.get("openapi.json").json()["servers"] == [{"url": "/thermal"}]
        assert f",{proxy.url}#/events?event=1," in client.get("api/v1/events.csv").text
        with client.stream("GET", "api/v1/streams/walk/video.mjpg") as video:
            received, chunks = b"", video.iter_bytes()
            while len(set(re.findall(rb"X-Frame-Index: (\d+)\r", received))) < 3:
                received += next(chunks)
        client.delete("api/v1/session")
        assert client.get("api/v1/streams").status_code == 401


def test_the_console_a_reload_and_the_api_page_work_in_a_browser(proxy):
    path, asked, statuses = chromium(), [], set()
    patience = {"timeout": PATIENCE_S * 1000}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page(ignore_https_errors=True)
        page.on("request", lambda request: asked.append(request.url))
        page.on("response", lambda response: statuses.add(response.status))
        page.goto(f"{proxy.url}#/streams/walk")
        page.get_by_label("Token").fill("s3cret")
        for act in (lambda: page.keyboard.press("Enter"), page.reload):
            with page.expect_websocket() as opened:
                act()
            assert opened.value.url == f"{proxy.url.replace('https', 'wss')}api/v1/ws"
            opened.value.wait_for_event("framereceived")
            expect(page.locator("#picture[data-frame]")).to_be_visible(**patience)
        page.get_by_role("link", name="API").click()
        page.get_by_text("List Streams").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{proxy.url}api/v1/streams") as answered:
            page.get_by_role("button", name="Execute").click()
        assert answered.value.json()[0]["id"] == "walk"
    assert [url for url in asked if not url.startswith((proxy.url, "data:", "blob:"))] == []
    assert statuses <= {200, 204, 304, 401}


def test_root_path_serves_a_proxy_that_keeps_the_prefix_and_one_that_does_not(tmp_path):
    with (
        Service(tmp_path, "--root-path", "thermal/", env={"HEATTRAIL_TOKEN": "s3cret"}) as service,
        httpx.Client(base_url=service.url, trust_env=False) as client,
    ):
        assert client.get("/thermal").headers["Location"] == f"{service.url}/thermal/"
        for prefix in ("/thermal", ""):
            for path in ("/", "/healthz", "/console/main.js"):
                assert client.get(prefix + path).status_code == 200
            assert client.get(f"{prefix}/docs").status_code == 401
            page = {"Referer": f"{service.url}{prefix}/"}
            client.post(f"{prefix}/api/v1/session", headers=BEARER | page)
            assert "/thermal/openapi.json" in client.get(f"{prefix}/docs").text


WEBSOCKET_LINES = (
    "proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade;"
    'proxy_set_header Connection "upgrade";'
)


@pytest.mark.parametrize("lines", ["", WEBSOCKET_LINES], ids=["nothing", "for WebSockets"])
def test_a_bare_proxy_in_front_of_the_defaults_makes_nobody_an_operator(tmp_path, lines):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/token").write_bytes(b"\xff\xfe")  # a garbled one is made anew
    with Service(tmp_path) as service, nginx(tmp_path, service, only=lines) as bare:
        token = (service.data / "token").read_text().strip()
        with httpx.Client(base_url=bare.url, verify=bare.trust, trust_env=False) as client:
            assert client.get("api/v1/streams").status_code == 401
            client.headers["Authorization"] = f"Bearer {token}"
            assert client.get("api/v1/session").json()["protected"]
        assert not service.call("GET", "/session")["protected"]
