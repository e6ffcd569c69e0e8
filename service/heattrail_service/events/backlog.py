"""The events that a channel has yet to deliver. They wait in the store, not in memory."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping

from heattrail_service.events.hub import Hub
from heattrail_service.events.query import EventKind, EventQuery, time_ms
from heattrail_service.events.report import Report
from heattrail_service.formats.messages import Json

PAGE_EVENTS = 100
COUNTED_PER_S = 50_000  # a long backlog is counted less often than once a second


class Backlog:
    """Those after `cursor`, and the earlier ones that are `set_aside` to be tried again."""

    def __init__(
        self, hub: Hub, channel: str, takes: Callable[[EventKind], bool] = lambda _: True
    ) -> None:
        self._hub, self._channel, self._takes = hub, channel, takes
        self._cursors = hub.store.saved("cursor", int)
        self._saved_aside = hub.store.saved("set_aside", list[int])
        self.set_aside = set(self._saved_aside.get(channel) or ())
        self.has_news = asyncio.Event()
        self._page: deque[Json] = deque()
        self._is_caught_up = False  # if so, events join the page as they come, and need no disk
        self._waiting = self.cursor = 0
        self._idle_s = time.monotonic()  # when it was last without an event to deliver
        kept = self._cursors.get(channel)
        # A channel that is new starts with the present.
        self.move_to(hub.last_event_id if kept is None else min(kept, hub.last_event_id))
        hub.listeners.append(self._hear)
        hub.store.on_purge.append(self._count_purged)

    @property
    def delay_s(self) -> float:
        """How long the oldest event has waited. Two clocks must agree, since one can be set."""
        oldest = next((event for event in self._page if event["event_id"] > self.cursor), None)
        if oldest is None:
            return 0.0
        return min(time.time() - time_ms(oldest) / 1000, time.monotonic() - self._idle_s)

    def move_to(self, event_id: int) -> None:
        self.cursor = max(self.cursor, event_id)
        self._cursors.set(self._channel, self.cursor, urgent=False)

    def change_set_aside(self, *, add: Iterable[int] = (), remove: Iterable[int] = ()) -> None:
        self.set_aside = self.set_aside.union(add).difference(remove)
        self._saved_aside.set(self._channel, sorted(self.set_aside) or None, urgent=False)

    def give_up(self, event_id: int) -> None:
        if event_id in self.set_aside:
            self.change_set_aside(remove=[event_id])
            self.count_refused()

    def count_refused(self) -> None:
        self._hub.store.log.losses.add(self._channel, "refused", 1)

    def report(self, *problems: str | None) -> Report:
        waiting = (self._waiting if self.cursor < self._hub.last_event_id else 0) + len(
            self.set_aside
        )
        return self._hub.store.log.losses.report(
            self._channel, ("purged", "refused"), problems, waiting
        )

    async def oldest(self) -> deque[Json]:
        """Some events from the cursor on, once there is one."""
        while True:
            while self._page and self._page[0]["event_id"] <= self.cursor:
                self._page.popleft()
            if self._page:
                return self._page
            self.has_news.clear()
            newest_id = self._hub.last_event_id
            if not self._is_caught_up:
                self._page = deque(await self.page_after(self.cursor))
            if not self._page:
                self.move_to(newest_id)  # any up to it were of other kinds
                self._is_caught_up = newest_id == self._hub.last_event_id
                await self.has_news.wait()
                self._idle_s = time.monotonic()

    async def page_after(self, event_id: int) -> list[Json]:
        while event_id < self._hub.last_event_id:
            page = await self._hub.events(EventQuery(after=event_id, limit=PAGE_EVENTS))
            due = [event for event in page if self._takes(EventKind.of(event))]
            if due or not page:
                return due
            event_id = page[-1]["event_id"]
        return []

    async def find(self, event_id: int) -> Json | None:
        found = await self._hub.events(EventQuery(after=event_id - 1, before=event_id + 1))
        return found[0] if found else None

    async def emptied(self) -> None:
        while self.cursor < self._hub.last_event_id:
            await asyncio.sleep(0.01)

    async def keep_counting(self) -> None:
        while True:
            counts = await self._hub.store.log.counts(EventQuery(after=self.cursor))
            self._waiting = sum(count for kind, count in counts.items() if self._takes(kind))
            await asyncio.sleep(max(1, counts.total() / COUNTED_PER_S))

    def _hear(self, message: Json, _: str) -> None:
        if "event_id" in message:
            self.has_news.set()
            self._is_caught_up &= len(self._page) < PAGE_EVENTS
            if self._is_caught_up and self._takes(EventKind.of(message)):
                self._page.append(message)

    def _count_purged(self, kinds: Mapping[int, EventKind]) -> None:
        due = [i for i, kind in kinds.items() if i > self.cursor and self._takes(kind)]
        lost = len(due) + len(self.set_aside & kinds.keys())
        self._hub.store.log.losses.add(self._channel, "purged", lost)
        self.change_set_aside(remove=kinds)
        self.move_to(max(kinds))
