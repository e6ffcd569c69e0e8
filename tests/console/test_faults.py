import re

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from heattrail_service.config import SourceOptionsSpec
from heattrail_service.formats.rules import RuleSpec
from support.commands import box_of
from support.discs import disc_box, disc_frame
from support.service import Service, wait_for

from .driving import drag, on_screen, open_stream, press

SHOWN_FRAMES = "tiles => tiles.map(tile => Number(tile.dataset.frame ?? -1))"
DROP_MESSAGES = """
    window.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url);
        this.addEventListener("message", e => window.isDeaf && e.stopImmediatePropagation());
      }
    };
"""
COUNT_CONNECTIONS = """
    Object.assign(window, { sockets: 0, stills: 0, inFlight: 0, mostInFlight: 0 });
    window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets++; } };
    const realFetch = fetch;
    window.fetch = (url, options) => {
      if (!`${url}`.includes("snapshot")) return realFetch(url, options);
      stills++;
      mostInFlight = Math.max(mostInFlight, ++inFlight);
      return realFetch(url, options).finally(() => inFlight--);
    };
"""
REFUSALS = """async calls => {
    const { request } = await import("./console/api.js");
    return Promise.all(calls.map(call => request(...call).catch(error => error.message)));
}"""


def test_more_tiles_than_connections_move_in_two_tabs_and_a_seed_answers(page, tmp_path):
    frames = [disc_frame([(20 + i, 24, 34)], i, size=(64, 48)).pixels for i in range(20)]
    # Long, and no loop: a box that is begun before a loop's jump is refused.
    tifffile.imwrite(tmp_path / "small.tiff", np.stack(frames * 20), photometric="minisblack")
    table = '[[streams]]\nid = "s{}"\nsource = "small.tiff"\nfps = 3\n'
    (tmp_path / "wall.toml").write_text("".join(map(table.format, range(8))))
    page.context.add_init_script(COUNT_CONNECTIONS)
    tabs = [page, page.context.new_page()]

    def shown():
        return np.array([tab.locator(".tile canvas").evaluate_all(SHOWN_FRAMES) for tab in tabs])

    with Service(tmp_path, tmp_path / "wall.toml") as service:
        for tab in tabs:
            tab.goto(service.url)
            expect(tab.locator(".tile canvas[data-frame]")).to_have_count(8)
        before = shown()
        wait_for(lambda: (shown() > before + 1).all())
        assert [tab.evaluate("[sockets, mostInFlight]") for tab in tabs] == [[1, 2], [1, 2]]

        third = page.context.new_page()
        open_stream(third, service, "s0")
        with third.expect_response("**/tracks") as seeding:
            drag(third, (10, 10), (40, 40), size=(64, 48))
        assert seeding.value.status == 201
        third.close()
        tabs.pop().close()

        page.set_viewport_size({"width": 360, "height": 600})  # only the first three are in view
        settled = shown()[0, 0] + 3
        wait_for(lambda: shown()[0, 0] > settled)
        before = shown()[0]
        wait_for(lambda: shown()[0, 0] > before[0] + 3)
        assert (shown()[0, 3:] == before[3:]).all()

        # A headless tab is never hidden, so it is told that it is.
        asked = page.evaluate("Object.defineProperty(document, 'hidden', {value: true}), stills")
        page.wait_for_timeout(700)
        assert page.evaluate("stills") == asked
        page.close()


def test_a_box_lands_within_a_pixel_letterboxed_zoomed_and_resized(open_browser, service):
    size = (640, 512)
    tifffile.imwrite(service.media / "big.tiff", disc_frame([(300, 200, 34)], size=size).pixels)
    service.add("big", "big.tiff", paused=True)
    page = open_browser(viewport={"width": 1350, "height": 630}, device_scale_factor=2)
    open_stream(page, service, "big")
    page.mouse.click(*on_screen(page, (-40, 200), size))
    drag(page, (-40, 100), (200, 300), size)  # it begins on a bar
    for count, (width, height) in enumerate([(1350, 630), (900, 1100), (675, 500)], 1):
        page.set_viewport_size({"width": width, "height": height})
        drag(page, (331, 243), (270, 161), size)
        expect(page.locator("#tracks li")).to_have_count(count)
        box = box_of(service.tracks("big")[-1]["box"])
        assert tuple(box) == pytest.approx((270, 161, 61, 82), abs=1)


@pytest.mark.parametrize("width", [1000, 360])
def test_no_banner_moves_the_picture_and_a_finger_seeds_only_when_asked(
    open_browser, service, width
):
    def finger(kind, *points):
        fingers = [dict(zip("xy", at, strict=True)) for at in points]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    service.add("walk", "walk.tiff", scale=0.01, paused=True)
    is_phone = width < 800
    page = open_browser(
        viewport={"width": width, "height": 640}, has_touch=True, is_mobile=is_phone
    )
    open_stream(page, service, "walk")
    touch, place = page.context.new_cdp_session(page), page.locator("#picture").bounding_box()
    press(page, "Draw a box")
    start, end = on_screen(page, (32, 128)), on_screen(page, (48, 112))
    finger("Start", start)
    motor = {"kind": "temperature", "points": [[0, 0], [320, 0], [0, 240]], "above_c": 30}
    service.call("PUT", "/streams/walk/rules/motor", motor)
    while not service.call("GET", "/alarms"):
        service.call("PATCH", "/streams/walk", {"step": True, "armed": False})
    for banner in ("#alarm", "#degraded", ".disarmed"):
        expect(page.locator(banner)).to_be_visible()
    assert page.locator("#picture").bounding_box() == place
    finger("Move", end)
    finger("End")
    (track,) = wait_for(lambda: service.tracks("walk"))
    assert tuple(box_of(track["box"]))[2:] == pytest.approx((16, 16), abs=1)
    expect(page.locator(".prompt")).to_be_hidden()

    seeds = []
    page.on("request", lambda request: request.method == "POST" and seeds.append(request))
    for swipe in ([(100, 100), (150, 104), (200, 110)], [(100, 220), (110, 150), (120, 60)]):
        first, *rest = [on_screen(page, point) for point in swipe]
        finger("Start", first)
        for point in rest:
            finger("Move", point)
        finger("End")
    if is_phone:
        wait_for(lambda: page.locator(".split").evaluate("view => view.scrollTop"))
    assert page.locator(".split").evaluate("view => view.scrollWidth") == width
    assert seeds == []


def test_a_refusal_names_no_field_as_a_program_writes_it(page, service, excuse):
    def in_units(model):
        return [key for key in model.model_fields if re.search("_(s|m|c|px)$|fps", key)]

    service.add("walk", "walk.tiff", paused=True)
    page.goto(service.url)
    zone = {"kind": "zone", "points": [[0, 0], [99, 0], [0, 99]]}
    calls = [["PUT", "streams/walk/rules/air_c", zone | {key: -300}] for key in in_units(RuleSpec)]
    calls += [["PATCH", "streams/walk", {key: -300}] for key in in_units(SourceOptionsSpec)]
    refusals = page.evaluate(REFUSALS, calls)
    assert (
        "Rule 'air_c' has “Report a stay after” set to -300. Give seconds, from 0 up." in refusals
    )
    assert [text for text in refusals if re.search("_|fps", text.replace("'air_c'", ""))] == []
    excuse("status of 422")


def test_outages_are_plain_and_the_console_recovers_by_itself(page, tmp_path, walk_tiff, excuse):
    config = tmp_path / "walk.toml"
    config.write_text(f'[[streams]]\nid = "walk"\nsource = "{walk_tiff}"\nloop = true\n')
    page.add_init_script(DROP_MESSAGES)
    with Service(tmp_path, config) as first:
        page.goto(first.url)
        expect(page.locator(".badge")).to_have_text("Playing")
        # Messages stop for as long as it takes. A frozen worker would be replaced within seconds.
        page.evaluate("window.isDeaf = true")
        expect(page.locator(".veil")).to_contain_text("Stale")
        page.evaluate("window.isDeaf = false")
        page.get_by_role("link", name="Events", exact=True).click()
        page.get_by_label("Type").select_option("track.started")
    expect(page.locator("#offline")).to_contain_text("Service offline")

    with Service(tmp_path, config, "--port", first.port) as second:
        wait_for(lambda: second.stream("walk")["frame"])
        expect(page.locator("#offline")).to_be_hidden()
        page.context.set_offline(True)
        expect(page.locator("#offline")).to_be_visible()
        second.seed("walk", disc_box(40, 120), label="missed")
        page.context.set_offline(False)
        expect(page.locator(".event")).to_contain_text(["missed #1 started"])
        second.seed("walk", disc_box(40, 120), label="live")
        expect(page.locator(".event")).to_contain_text(["live #2", "missed #1"])
        page.close()
    excuse("net::ERR_|status of 409")
