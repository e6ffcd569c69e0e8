"""A guard with a phone comes back to a night of alarms."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from support.hub import site
from support.service import Service, wait_for

from .driving import press
from .touching import PHONE

AREA = "points = [[0, 0], [99, 0], [99, 99]]"
SITE = f"""
[[streams]]
id = "yard"
source = "sim://size"
paused = true
rules = [
    {{name = "door", kind = "zone", {AREA}}},
    {{name = "motor", kind = "temperature", above_c = 80, {AREA}}},
]
"""


@pytest.fixture
def service(tmp_path, browser):
    async def fill():
        async with site(tmp_path / "data") as hub:
            hub.emit(120, "zone.entered", rule="door", track={"id": 1}, alarm=True)
            hub.emit(7, "zone.left", rule="door", track={"id": 1}, alarm=False)
            hub.emit(2, "temperature.alarm", rule="motor", alarm=True)
            hub.emit(1, "rule.ongoing", rule="motor", alarm=True)

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(asyncio.run, fill()).result()
    (tmp_path / "site.toml").write_text(SITE)
    with Service(tmp_path, tmp_path / "site.toml") as running:
        yield running
        for context in browser.contexts:
            context.close()


def test_a_flood_is_charted_and_dismissed(open_browser, service):
    page = open_browser(**PHONE)
    page.goto(f"{service.url}/#/counts?period=last_hour")
    expect(page.locator(".totals li")).to_have_text(["120entered", "7left"])
    expect(page.locator(".bars .some")).not_to_have_count(0)
    page.get_by_role("combobox", name="Rule").select_option("yard/motor")
    expect(page.locator(".totals li")).to_have_text(["2too hot"])
    expect(page.locator(".bars > div:has(.some)").last).to_have_attribute(
        "title", re.compile("too hot: [12]")
    )

    press(page, "List all 100+")
    expect(page.locator(".event b").first).to_have_text("motor is still too hot")
    on_screen = page.get_by_role("button", name=re.compile("Acknowledge [1-9] on screen"))
    expect(on_screen).to_be_in_viewport(ratio=1)
    page.once("dialog", lambda question: question.dismiss())
    press(page, "Dismiss all…")
    assert len(service.events("waiting=true")) == 123
    page.once("dialog", lambda question: question.accept())
    press(page, "Dismiss all…")
    wait_for(lambda: service.events("waiting=true") == [])
    expect(page.locator("#alarm")).to_be_hidden()

    page.get_by_label("Period").select_option("range")
    page.get_by_label("From time").fill("22:00")
    page.get_by_label("Until time").fill("06:00")
    expect(page.get_by_text("ends before it begins")).to_be_visible()
    page.get_by_label("From date").fill("2020-01-01")
    expect(page.get_by_text("ends before it begins")).to_be_hidden()
