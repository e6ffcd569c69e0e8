"""Uses the console as a person would."""

import re

from playwright.sync_api import expect


def open_stream(page, service, name):
    page.goto(f"{service.url}/#/streams/{name}")
    expect(page.locator("#picture")).to_have_attribute("data-frame", re.compile(r"\d+"))


def shown_frame(page):
    return int(page.locator("#picture").get_attribute("data-frame"))


def on_screen(page, point, size=(320, 240)):
    """Where a sensor point lies if the picture is fitted into the middle of the stage."""
    stage = page.locator(".stage").bounding_box()
    zoom = min(stage["width"] / size[0], stage["height"] / size[1])
    return (
        stage["x"] + stage["width"] / 2 + (point[0] - size[0] / 2) * zoom,
        stage["y"] + stage["height"] / 2 + (point[1] - size[1] / 2) * zoom,
    )


def drag(page, start, end, size=(320, 240)):
    page.mouse.move(*on_screen(page, start, size))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end, size), steps=2)
    page.mouse.up()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)
