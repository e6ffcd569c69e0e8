"""The store as the event loop sees it. The disk is touched only on other threads."""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import sqlite3
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from heattrail_service.events import query as reading
from heattrail_service.events import schema, writing
from heattrail_service.events.age import AgeClock
from heattrail_service.events.query import EventKind, EventQuery
from heattrail_service.messages import Json, dumps

log = logging.getLogger(__name__)

SLOW_S = 1.0  # nothing waits longer for the disk
RETRY_S = 1.0
BATCH_EVENTS = 2000
MAX_UNSTORED_EVENTS = 50_000

T = TypeVar("T")


class Journal:
    """`on_progress` is called when `stored_id` or `problem` has changed."""

    def __init__(self, folder: Path) -> None:
        path = folder / "heattrail.db"
        is_new = not path.exists()
        self._writer, self._reader = schema.connect(path), schema.connect(path)
        self._writing, self._reading = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.notes: dict[str, Any] = {
            key: json.loads(text) for key, text in self._writer.execute("SELECT * FROM notes")
        }
        self.totals = Counter(dict(reading.read_kinds(self._reader).values()))
        self.age = AgeClock(self.notes.get("age_clock"))
        # This file is there while the store knows every ID that was announced. A full disk still
        # lets it be deleted.
        self._marker = folder / "ids-are-stored"
        self.knows_all_ids = is_new or self._marker.exists()
        self.stored_id: int = self.notes.get("last_event_id", 0)
        self.problem: str | None = None
        self.on_progress: Callable[[], None] = lambda: None
        self._unstored: deque[Json] = deque()
        self._changed: set[str] = set()
        self._changes = self._stored_changes = 0  # how many notes were made, and are committed
        self._is_marked = False
        self._has_work, self._progressed = asyncio.Event(), asyncio.Event()
        self._has_work.set()
        self._task = asyncio.create_task(self._run())

    def add(self, event: Json) -> None:
        self.totals[EventKind.of(event)] += 1
        self._unstored.append(event)
        if len(self._unstored) > MAX_UNSTORED_EVENTS:
            self._unstored.popleft()
        self.note("last_event_id", event["event_id"])

    def note(self, key: str, value: Any, *, urgent: bool = True) -> None:
        """Committed with the events that are added before the next `await`. None deletes."""
        if value == self.notes.get(key):
            return
        self._changed.add(key)
        self._changes += 1
        if value is None:
            del self.notes[key]
        else:
            self.notes[key] = value
        if urgent:
            self.hurry()

    def hurry(self) -> None:
        if self._changed:
            self._has_work.set()

    async def flush(self) -> None:
        """Until what is there now is committed, or the disk is known to be failing."""
        self.hurry()
        wanted = self._changes
        while self._stored_changes < wanted and self.problem is None:
            await self._progressed.wait()

    async def events(self, query: EventQuery) -> list[Json]:
        unstored = [{**e, "stored": False} for e in self._unstored if query.matches(e)]
        stored = await self._read(reading.find_events, self._stored_part(query))
        found = unstored[::-1] + stored if query.newest_first else stored + unstored
        return found[: query.limit]

    async def counts(self, query: EventQuery) -> Counter[EventKind]:
        counts = Counter(
            EventKind.of(e) for e in self._unstored if "rule" in e and query.matches(e)
        )
        counts.update(await self._read(reading.count_events, self._stored_part(query)))
        return counts

    async def write(self, change: Callable[..., T], *arguments: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writing, change, self._writer, *arguments)

    async def close(self) -> None:
        self.note("age_clock", self.age.reading())
        await self.flush()
        self._task.cancel()
        with contextlib.suppress(sqlite3.Error, TimeoutError):
            async with asyncio.timeout(SLOW_S):
                while self._unstored or self._changed:  # the disk may have come back
                    await self._commit()
        if self._unstored:
            log.error("%d events could not be stored, and are lost.", len(self._unstored))
        for thread, connection in ((self._reading, self._reader), (self._writing, self._writer)):
            thread.submit(connection.close)
            thread.shutdown(wait=self.problem is None)

    def _stored_part(self, query: EventQuery) -> EventQuery:
        return replace(query, before=min(query.before, self.stored_id + 1))

    async def _read(self, read: Callable[..., T], query: EventQuery) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._reading, read, self._reader, query)

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            late = loop.call_later(SLOW_S, self._fail, "the disk is slow")
            self.note("age_clock", self.age.reading(), urgent=False)
            changes = self._changes
            try:
                is_whole = await self._commit()
                # While there is a problem, events are announced that this commit did not hold.
                if is_whole and self.problem is None and not self._is_marked:
                    self._is_marked = True
                    await asyncio.to_thread(self._marker.touch)
            except (sqlite3.Error, OSError) as error:
                late.cancel()
                self._fail(str(error))
                await asyncio.sleep(RETRY_S)
                self._has_work.set()
                continue
            late.cancel()
            if is_whole:
                self._stored_changes = changes
                if self.problem:
                    log.info("The store is being written again.")
                    self.problem = None
            self._report_progress()
            if not (is_whole and self._is_marked):
                self._has_work.set()

    async def _commit(self) -> bool:
        """Whether it took all that was waiting."""
        events = list(islice(self._unstored, BATCH_EVENTS))
        is_whole = len(events) == len(self._unstored)
        keys, self._changed = self._changed, set()
        notes = {key: dumps(self.notes[key]) if key in self.notes else None for key in keys}
        try:
            await self.write(writing.commit, events, notes, self.age.now_s)
        except BaseException:
            self._changed |= keys
            raise
        self.stored_id = events[-1]["event_id"] if events else self.stored_id
        while self._unstored and self._unstored[0]["event_id"] <= self.stored_id:
            self._unstored.popleft()
        return is_whole

    def _fail(self, cause: str) -> None:
        if self.problem is None:
            log.error("Events cannot be stored: %s. They are announced, and stored later.", cause)
            asyncio.get_running_loop().run_in_executor(None, self._unmark)
        self.problem = f"Events cannot be stored: {cause}."
        self._is_marked = False
        self._report_progress()

    def _report_progress(self) -> None:
        self.on_progress()
        self._progressed.set()
        self._progressed.clear()

    def _unmark(self) -> None:
        with contextlib.suppress(OSError):
            self._marker.unlink()
