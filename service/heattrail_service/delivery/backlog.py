"""The events that a channel has yet to deliver. They wait in the store, not in memory."""

from __future__ import annotations

import asyncio
from collections.abc import Container

from heattrail_service.events import EventQuery
from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json

PAGE_EVENTS = 100


class Backlog:
    def __init__(self, hub: Hub, channel: str, types: Container[str] | None = None) -> None:
        self._hub, self._channel, self._types = hub, channel, types
        self._has_news = asyncio.Event()
        kept = hub.cursor(channel)
        self.cursor = 0
        # A channel that is new starts with the present.
        self.move_to(hub.last_event_id if kept is None else min(kept, hub.last_event_id))

    def hear(self, message: Json, text: str) -> None:
        if "event_id" in message:
            self._has_news.set()

    def move_to(self, event_id: int) -> None:
        self.cursor = event_id
        self._hub.set_cursor(self._channel, event_id)

    async def next_page(self) -> list[Json]:
        """The oldest events that are due, once there is one."""
        while True:
            self._has_news.clear()
            newest = self._hub.last_event_id
            if page := await self.page_after(self.cursor):
                return page
            if newest > self.cursor:  # all were of other types, or past their retention
                self.move_to(newest)
            await self._has_news.wait()

    async def page_after(self, event_id: int) -> list[Json]:
        while event_id < self._hub.last_event_id:
            page = await self._hub.events(EventQuery(after=event_id, limit=PAGE_EVENTS))
            due = [event for event in page if self._types is None or event["type"] in self._types]
            if due or not page:
                return due
            event_id = page[-1]["event_id"]
        return []

    async def emptied(self) -> None:
        while self.cursor < self._hub.last_event_id:
            await asyncio.sleep(0.01)
