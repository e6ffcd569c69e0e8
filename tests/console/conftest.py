import contextlib
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from support.needs import chromium

expect.set_options(timeout=30_000)

# The second flag gives headless Chromium a desktop's rule on sound.
FLAGS = ["--disable-quic", "--autoplay-policy=document-user-activation-required"]


class _Excuses(list):
    __call__ = list.append


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=FLAGS)


@pytest.fixture
def excuse():
    """Takes a pattern for the errors that a test provokes: Chromium logs each refused request."""
    return _Excuses()


@pytest.fixture
def errors(excuse):
    """What the pages log as errors. It is judged at the end, since a page may log late."""
    logged = []
    yield logged
    assert [error for error in logged if not any(re.search(one, error) for one in excuse)] == []


@pytest.fixture
def open_browser(browser, errors):
    """Gives a tab of a new browser profile."""

    def note(message):
        if message.type == "error":
            errors.append(f"{message.text} {message.location['url']}")

    def open_one(**options):
        options = {"viewport": {"width": 1200, "height": 620}, "locale": "en-GB", **options}
        context = contexts.enter_context(browser.new_context(**options))
        context.on("console", note)
        context.on("weberror", lambda failure: errors.append(str(failure.error)))
        contexts.callback(context.remove_listener, "console", note)
        return context.new_page()

    with contextlib.ExitStack() as contexts:
        yield open_one


@pytest.fixture
def service(service, browser):
    """Pages close before it does, or they would log its absence."""
    yield service
    for context in browser.contexts:
        context.close()


@pytest.fixture
def page(open_browser):
    return open_browser()
