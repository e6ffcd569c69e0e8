"""Hands a stream's newest picture to everyone who watches it."""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncGenerator, Callable

from heattrail_service.protocol import Picture, View

# Proxies close a silent connection, so a still picture is sent again this often.
REPEAT_S = 1.0


class Viewers:
    """`on_change` is called when the set of views that someone watches has changed."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._watchers: Counter[View] = Counter()
        self._newest: dict[View, Picture] = {}
        self._arrived = asyncio.Event()
        self._closed = False

    @property
    def views(self) -> list[View]:
        return list(self._watchers)

    def show(self, picture: Picture) -> None:
        if picture.view in self._watchers:
            self._newest[picture.view] = picture
            self._notify()

    def close(self) -> None:
        self._closed = True
        self._notify()

    async def watch(self, view: View) -> AsyncGenerator[Picture]:
        """A slow reader skips pictures; none is queued for it."""
        self._watchers[view] += 1
        if self._watchers[view] == 1:
            self._on_change()
        try:
            sent = None
            while not self._closed:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(REPEAT_S):
                        while self._newest.get(view) is sent and not self._closed:
                            await self._arrived.wait()
                if (sent := self._newest.get(view)) is not None:
                    yield sent
        finally:
            self._watchers -= Counter([view])
            if view not in self._watchers:
                self._newest.pop(view, None)
                self._on_change()

    def _notify(self) -> None:
        self._arrived.set()
        self._arrived.clear()
