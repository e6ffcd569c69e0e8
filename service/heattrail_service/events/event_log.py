"""Commits events, and the notes that go with them. While the disk fails, they wait in memory."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from heattrail_service.events import database as db
from heattrail_service.events.age import AgeClock
from heattrail_service.events.database_file import DatabaseFile
from heattrail_service.events.evidence import Evidence
from heattrail_service.events.ids import IdMarker, leap
from heattrail_service.events.query import EventKind, EventQuery, count_events, find_events
from heattrail_service.events.repair import Contents, is_damage
from heattrail_service.events.report import Losses, NotSaved, StoreUnreadable
from heattrail_service.events.saved import Notes, Saved
from heattrail_service.formats.messages import Json, dumps

log = logging.getLogger(__name__)

SLOW_S = 1.0  # no event waits longer for the disk before it is announced
RETRY_S = 0.25
REPAIR_PAUSE_S = 5.0
CHECK_EVERY_S, CHECK_AWAITED_S = 86_400, 5.0
FILE_NAME = "heattrail.db"
SAVE_TRIES, SAVE_S = 8, 20.0  # for evidence to make room, and for a disk that is merely slow
BATCH_EVENTS = 2000
MAX_UNSTORED_EVENTS = 50_000

T = TypeVar("T")


class EventLog:
    def __init__(self, folder: Path, folder_id: int, evidence: Evidence, *, is_new: bool) -> None:
        self._evidence, self._marker = evidence, IdMarker(folder, folder_id)
        path = folder / FILE_NAME
        is_new = is_new and not (path.exists() or self._marker.exists or evidence.newest_id)
        self.file = DatabaseFile(path, was_written=self._marker.exists)
        self.notes, self.totals = Notes(self.file.contents.notes), self.file.contents.totals
        self._ids = Saved(self.notes, "", int)
        self._clocks = Saved(self.notes, "", tuple[float, float])
        self.age = AgeClock(
            self._clocks.get("age_clock") or (self.file.newest_age_clock_s, time.time())
        )
        self.losses = Losses(self.notes, self.age)
        self.losses.add("store", "damaged", self.file.lost_at_start or 0)
        self.last_id: int = max(self._ids.get("last_event_id") or 0, self.file.newest_id)
        self.track_id_floor = self._ids.get("first_track_id") or 0
        is_sound = self.file.lost_at_start is None
        if not (is_new or (is_sound and self._marker.vouches_for(self.last_id))):
            self._leap()
        self.stored_id = self.last_id
        self.problem: str | None = None
        self.on_progress: Callable[[], None] = lambda: None  # `stored_id` or `problem` has changed
        self._damage: str | None = None
        self._unstored: deque[Json] = deque()
        self._stored_version = self._failures = 0
        self._progressed, self._is_checked = asyncio.Event(), asyncio.Event()
        self.notes.commit_wanted.set()
        self._task = asyncio.create_task(self._run())

    @property
    def waiting_events(self) -> int:
        return len(self._unstored)

    def unstored(self, query: EventQuery) -> list[Json]:
        return [{**event, "stored": False} for event in self._unstored if query.matches(event)]

    def add(self, event: Json) -> None:
        self.totals[EventKind.of(event)] += 1
        self._unstored.append(event)
        if len(self._unstored) > MAX_UNSTORED_EVENTS:
            self._unstored.popleft()
            self.losses.add("store", "overflow", 1)
        self.last_id = event["event_id"]
        self._ids.set("last_event_id", self.last_id)

    def hurry(self) -> None:
        if self.notes.changed:
            self.notes.commit_wanted.set()

    async def flush(self) -> None:
        """Until what is there now is committed, or the disk is known to be slow or failing."""
        self.hurry()
        version = self.notes.version
        while self._stored_version < version and self.problem is None:
            await self._progressed.wait()

    async def save(self) -> None:
        self.hurry()
        version, failures = self.notes.version, self._failures
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SAVE_S):
                while self._stored_version < version and self._failures < failures + SAVE_TRIES:
                    await self._progressed.wait()
        if self._stored_version < version:
            raise NotSaved(
                f"The change is in force, but it is not saved. {self.problem} It is lost if the "
                "service stops before the disk works again."
            )

    async def events(self, query: EventQuery) -> list[Json]:
        unstored = self.unstored(query)
        stored = await self._read(find_events, query) or []
        found = unstored[::-1] + stored if query.newest_first else stored + unstored
        return found[: query.limit]

    async def counts(self, query: EventQuery) -> Counter[EventKind]:
        unstored = Counter(EventKind.of(e) for e in self._unstored if query.matches(e))
        return unstored + Counter(await self._read(count_events, query))

    async def read(self, read: Callable[[sqlite3.Connection], T]) -> T:
        """Damage that it meets is repaired first."""
        await self._is_checked.wait()  # a damaged file can leave out rows without an error
        for _ in range(2):
            await self._repaired()
            try:
                return await self.file.read(read)
            except (sqlite3.Error, ValueError) as error:
                cause = str(error)
                self.suspect(error)
        raise StoreUnreadable(f"The store cannot be read: {cause}.")

    async def write(self, change: Callable[[sqlite3.Connection], T]) -> T:
        """In one transaction, which is tried again if room can be made or damage repaired."""

        def transact(database: sqlite3.Connection) -> T:
            with database:
                return change(database)

        for _ in range(2):
            await self._repaired()
            try:
                return await self.file.write(transact)
            except (sqlite3.Error, OSError) as error:
                cause = str(error)
                if not self.suspect(error):
                    with contextlib.suppress(OSError):
                        await self._evidence.make_room(2**20)
        raise NotSaved(f"The change could not be saved: {cause}.")

    def suspect(self, error: Exception) -> bool:
        """Whether the error shows damage, which is then repaired."""
        if is_damage(error):
            self._damage = str(error)
            self.notes.commit_wanted.set()
        return is_damage(error)

    async def keep_checking(self) -> None:
        """Damage among old events would otherwise lie unseen until someone needs them."""
        asyncio.get_running_loop().call_later(CHECK_AWAITED_S, self._is_checked.set)
        while True:
            try:
                await self.file.check()
            except (sqlite3.Error, ValueError) as error:
                self.suspect(error)
            self._is_checked.set()
            await asyncio.sleep(CHECK_EVERY_S)

    async def close(self) -> None:
        self._clocks.set("age_clock", self.age.reading())
        try:
            await self.save()
        except NotSaved:
            log.error("The last changes and %d events could not be stored.", len(self._unstored))
        else:
            self._marker.mark(self.stored_id)
        self._task.cancel()
        self._marker.close(wait=self.problem is None)
        self.file.close(wait=self.problem is None)

    def _leap(self) -> None:
        track_ids = [number for _, number in Saved(self.notes, "last_track_id/", int).items()]
        known = (self.last_id, self.track_id_floor, self._marker.last_id, self._evidence.newest_id)
        self.last_id = self.track_id_floor = leap(max(*known, *track_ids))
        self._ids.set("last_event_id", self.last_id)
        self._ids.set("first_track_id", self.track_id_floor)
        log.info("The store may not know every ID, so they go on from %d.", self.last_id + 1)

    async def _read(
        self, read: Callable[[sqlite3.Connection, EventQuery], T], query: EventQuery
    ) -> T | None:
        """Of the stored events. The newest need no disk, so they go out whatever its state."""
        query = replace(query, before=min(query.before, self.stored_id + 1))
        if query.after >= self.stored_id:
            return None
        return await self.read(lambda database: read(database, query))

    async def _repaired(self) -> None:
        """Until known damage is repaired, or a try has failed."""
        failures = self._failures
        while self._damage and self._failures == failures:
            await self._progressed.wait()

    async def _run(self) -> None:
        while True:
            await self.notes.commit_wanted.wait()
            self.notes.commit_wanted.clear()
            was_damaged = self._damage is not None
            try:
                if was_damaged:
                    await self._repair()
                await self._commit()
            except (sqlite3.Error, OSError, ValueError) as error:
                if getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
                    self._evidence.give_way(2**20)
                if self.suspect(error) and not was_damaged:
                    continue
                self._failures += 1
                self._fail(str(error))
                await asyncio.sleep(REPAIR_PAUSE_S if was_damaged else RETRY_S)
                self.notes.commit_wanted.set()

    async def _commit(self) -> None:
        events = list(islice(self._unstored, BATCH_EVENTS))
        is_whole = len(events) == len(self._unstored)
        self._clocks.set("age_clock", self.age.reading(), urgent=False)
        values, version = self.notes.values, self.notes.version
        keys, self.notes.changed = self.notes.changed, set()
        notes = {key: dumps(values[key]) if key in values else None for key in keys}
        late = asyncio.get_running_loop().call_later(SLOW_S, self._fail, "the disk is slow")
        try:
            await self.file.write(db.commit, [(e, self.age.now_s) for e in events], notes)
        except BaseException:
            self.notes.changed |= keys
            raise
        finally:
            late.cancel()
        self.stored_id = events[-1]["event_id"] if events else self.stored_id
        while self._unstored and self._unstored[0]["event_id"] <= self.stored_id:
            self._unstored.popleft()
        if is_whole:
            self._stored_version = version
        if is_whole and self.problem is None:
            self._marker.mark(self.stored_id)
        else:  # events were announced that this commit did not hold
            self.notes.commit_wanted.set()
        if is_whole and self.problem is not None:
            log.info("The store is being written again.")
            self.problem = None
        self._report_progress()

    async def _repair(self) -> None:
        log.error("The store is damaged (%s), and is being repaired.", self._damage)
        with contextlib.suppress(OSError):
            await self._evidence.make_room(self.file.path.stat().st_size)
        stored_totals = self.totals - Counter(map(EventKind.of, self._unstored))
        contents = Contents({**self.notes.values, "last_event_id": self.stored_id}, stored_totals)
        late = asyncio.get_running_loop().call_later(SLOW_S, self._fail, "it is being repaired")
        try:
            lost = await self.file.repair(contents)
        finally:
            late.cancel()
        self._damage = None
        self.losses.add("store", "damaged", lost)

    def _fail(self, cause: str) -> None:
        if self.problem is None:
            log.error("Events cannot be stored: %s. They are announced, and stored later.", cause)
            self._marker.unmark()
        self.problem = f"Events cannot be stored: {cause}."
        self._report_progress()

    def _report_progress(self) -> None:
        self.on_progress()
        self._progressed.set()
        self._progressed.clear()


def copy_of_notes(folder: Path) -> Notes:
    """Beside a running service too. Changes to the copy are not stored."""
    contents, path = Contents(), (folder / FILE_NAME).absolute()
    try:
        if path.exists():
            with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as file:
                contents.read_notes(file)
    except (OSError, sqlite3.Error) as error:
        log.warning("%s cannot be read, so what was saved there is left out: %s", path, error)
    return Notes(contents.notes)
