from playwright.sync_api import expect

from support.discs import disc_box, walker_x
from support.service import Service, wait_for

from .driving import keys, press
from .proxy import tls_proxy


def test_the_token_signs_in_behind_a_proxy_with_tls(open_browser, tmp_path, walk_tiff, excuse):
    page, sockets = open_browser(ignore_https_errors=True), []
    page.on("websocket", lambda socket: sockets.append(socket.url))
    token = {"HEATTRAIL_TOKEN": "s3cret"}
    with (
        Service(tmp_path, "--source", walk_tiff, "--loop", env=token) as service,
        tls_proxy(service, tmp_path) as url,
    ):
        page.goto(f"{url}#/streams/walk")
        page.get_by_label("Token").fill("wrong")
        keys(page, "Enter")
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        page.get_by_label("Token").fill(" s3cret ")
        with page.expect_websocket() as socket:
            keys(page, "Enter")
        socket.value.wait_for_event("framereceived")  # or signing out could overtake its handshake
        expect(page.locator("#picture[data-frame]")).to_be_visible()
        expect(page.locator(".badge")).to_have_text("Playing")
        assert sockets == [f"{url.replace('https', 'wss')}api/v1/ws"]
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.locator("#picture")).to_have_count(0)
        page.close()
    excuse("status of 401")


def test_a_tables_link_to_a_snapshot_leads_a_stranger_through_signing_in(
    open_browser, tmp_path, walk_tiff, excuse
):
    page = open_browser(ignore_https_errors=True)
    arguments, token = ("--source", walk_tiff, "--paused"), {"HEATTRAIL_TOKEN": "s3cret"}
    with (
        Service(tmp_path, *arguments, env=token) as service,
        tls_proxy(service, tmp_path) as url,
    ):
        service.api.headers["Authorization"] = "Bearer s3cret"
        gate = {"kind": "line", "points": [[50, 230], [50, 10]]}
        service.call("PUT", "/streams/walk/rules/gate", gate)
        service.seed("walk", disc_box(walker_x(0), 120))
        service.play("walk")
        (crossing,) = wait_for(lambda: service.events("type=line.crossed"))
        service.play("walk", False)
        del service.api.headers["Authorization"]
        assert service.api.get(f"{service.url}/{crossing['snapshot']}").status_code == 401

        page.goto(url + crossing["snapshot"])
        page.get_by_label("Token").fill("s3cret")
        keys(page, "Enter")
        expect(page.get_by_role("dialog").get_by_role("heading")).to_contain_text("crossed gate")
        again = page.request.get(url + crossing["snapshot"], headers={"Accept": "text/html,*/*"})
        assert again.headers["content-type"] == "image/jpeg"
        page.close()
    excuse("status of 401")


def test_the_api_page_needs_no_internet(page, service):
    asked = []
    page.route(
        "**/*",
        lambda route: route.continue_() if service.url in route.request.url else route.abort(),
    )
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{service.url}/docs")
    expect(page.get_by_text("Seed Track")).to_be_visible()
    assert all(url.startswith((service.url, "data:")) for url in asked)
