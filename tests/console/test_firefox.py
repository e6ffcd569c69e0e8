"""Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi itself."""

import json
import re
import subprocess

import pytest
from websockets.sync.client import connect

from support.needs import program
from support.service import wait_for


@pytest.fixture
def firefox(tmp_path):
    """Gives a function that sends a command to the tab, and returns its result."""

    def send(method, **params):
        socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    (profile := tmp_path / "profile").mkdir()
    command = [program("firefox-esr", "firefox"), "--headless", "--profile", profile]
    with subprocess.Popen([*command, "--remote-debugging-port=0"], stderr=subprocess.PIPE) as run:
        try:
            url = next(found[0] for line in run.stderr if (found := re.search(rb"ws://\S+", line)))
            with connect(f"{url.decode()}/session", proxy=None, open_timeout=None) as socket:
                send("session.new", capabilities={})
                tab = send("browsingContext.create", type="tab")["context"]
                yield lambda method, **rest: send(
                    method, context=tab, target={"context": tab}, **rest
                )
        finally:
            run.terminate()


def test_firefox_uploads_a_recording_and_tracks_in_it(service, firefox, walk_tiff):
    def find(kind, value):
        locator = {"type": kind, "value": value}
        return wait_for(lambda: firefox("browsingContext.locateNodes", locator=locator)["nodes"])[0]

    def drag(node, *points):
        origin = {"type": "element", "element": node}
        start, end = ({"type": "pointerMove", "origin": origin, "x": x, "y": y} for x, y in points)
        steps = [
            start,
            {"type": "pointerDown", "button": 0},
            end,
            {"type": "pointerUp", "button": 0},
        ]
        firefox("input.performActions", actions=[{"type": "pointer", "id": "m", "actions": steps}])

    def click(path):
        drag(find("xpath", path), (0, 0), (0, 0))

    (service.media / "walk.tiff").unlink()
    firefox("browsingContext.setViewport", viewport={"width": 1000, "height": 900})
    firefox("browsingContext.navigate", url=service.url, wait="complete")
    click("//button[.='Add a camera or recording']")
    firefox("input.setFiles", element=find("css", "[type=file]"), files=[str(walk_tiff)])
    find("css", "option[value='walk.tiff']:checked")
    click("//label[.='Start paused']")
    click("//button[.='Add']")
    drag(find("css", "#picture[data-frame]"), (-30, -30), (30, 30))
    find("xpath", "//*[@id='tracks']//b[starts-with(., 'Track #')]")
    assert (service.media / "walk.tiff").read_bytes() == walk_tiff.read_bytes()
