"""Ctrl-C as the proper end of a source that has no other."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from typing import TypeVar

Item = TypeVar("Item")


def until_interrupted(items: Iterator[Item]) -> Iterator[Item]:
    """Ends a wait for an item at once, but lets the work on one finish. A second signal aborts."""
    was_asked = is_waiting = False

    def ask_to_stop(*_: object) -> None:
        nonlocal was_asked
        is_repeat, was_asked = was_asked, True
        if is_repeat or is_waiting:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    while not was_asked:
        try:
            is_waiting = True
            item = next(items)
            is_waiting = False
        except (StopIteration, KeyboardInterrupt):
            is_waiting = False
            return
        yield item
