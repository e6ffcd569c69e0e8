"""Opens the data folder for one service, and keeps it sound and within its limits."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import itertools
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from heattrail import InputError
from heattrail_service.events import database as db
from heattrail_service.events.event_log import EventLog
from heattrail_service.events.evidence import Evidence
from heattrail_service.events.query import EventKind
from heattrail_service.events.repair import damaged_copy
from heattrail_service.events.report import Report
from heattrail_service.events.saved import Saved

ROUND_S = 0.5
SUMMARY_ROUNDS = 7200  # going through tallies and traffic takes a while, and they grow slowly
RESERVE_BYTES = 4 * 2**20  # some thousands of events
STARTING_BYTES = 2**18

T = TypeVar("T")
P = ParamSpec("P")


class Store:
    def __init__(self, folder: Path, folder_id: int, *, is_new: bool) -> None:
        self.identity = f"{folder.resolve()} {folder_id}"  # no copy of the folder shares it
        self._folder = folder
        # It holds room for the last events, in case the service stops on a full disk.
        self._reserve = folder / ".heattrail-reserve"
        self._give_up_reserve()
        self.evidence = Evidence(folder / "evidence")
        self.log = EventLog(folder, folder_id, self.evidence, is_new=is_new)
        self.totals = self.log.totals
        self.event_bytes, self.room_bytes = 0, 2**62  # what the SQLite file takes, and may take
        self.on_purge: list[Callable[[Mapping[int, EventKind]], None]] = []  # by event ID
        self._ids = Saved(self.log.notes, "", int)
        self._damaged_copy = damaged_copy(self.log.file.path)
        self._has_damaged_copy = self._damaged_copy.exists()

    def saved(self, table: str, kind: type[T]) -> Saved[T]:
        return self.log.notes.saved(table, kind)

    @property
    def age_clock_s(self) -> float:
        return self.log.age.now_s

    async def read(
        self, query: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """On the reading thread. Raises StoreUnreadable."""
        return await self.log.read(lambda database: query(database, *args, **kw))

    async def write(
        self, change: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """One transaction on the writing thread, for which events wait. Raises NotSaved."""
        return await self.log.write(lambda database: change(database, *args, **kw))

    def report(self) -> Report:
        problems = [self.log.problem, self.evidence.problem]
        if self._has_damaged_copy:
            problems.append(
                "The store was damaged or gone, and what could be read is in a new one. Check the "
                f"disk, streams and rules, then delete {self._damaged_copy.name} in the data "
                "folder."
            )
        return self.log.losses.report(
            "store", ("damaged", "overflow"), problems, self.log.waiting_events
        )

    async def keep_within(self, max_age_s: float, max_bytes: int) -> None:
        """Events may take half of the room, and evidence has all that they leave."""
        for number in itertools.count():
            await asyncio.sleep(ROUND_S)  # first, so that the channels are there to count a purge
            self.log.age.log_any_step()
            self.log.hurry()
            try:
                room_bytes = min(max_bytes, await asyncio.to_thread(self._look_at_disk, max_bytes))
                self.room_bytes = room_bytes // 2
                if number % SUMMARY_ROUNDS == 0:
                    await self.log.file.write(db.purge_traffic, self.age_clock_s - max_age_s)
                    await self.log.file.write(db.purge_tallies, self.room_bytes // 4)
                await self._purge(max_age_s, self.room_bytes)
            except (sqlite3.Error, OSError, ValueError) as error:
                self.log.suspect(error)  # any other trouble shows at the next commit
            oldest_id = (self._ids.get("purged_id") or 0) + 1
            self.evidence.keep_within(max_bytes - self.event_bytes, oldest_id)

    async def close(self) -> None:
        await self.evidence.close()
        await asyncio.to_thread(self._give_up_reserve)
        await self.log.close()
        with contextlib.suppress(OSError):  # or what fills the disk would prevent the next start
            await asyncio.to_thread(self._reserve.write_bytes, os.urandom(STARTING_BYTES))

    async def _purge(self, max_age_s: float, max_bytes: int) -> None:
        file = self.log.file
        while purged := await file.write(db.purge, self.log.age.now_s - max_age_s, max_bytes):
            self._ids.set("purged_id", max(purged), urgent=False)
            for listener in self.on_purge:
                listener(purged)
            await file.write(db.shrink)
        self.event_bytes = await file.write(db.used_bytes)

    def _look_at_disk(self, max_bytes: int) -> int:
        """Returns its size."""
        self._has_damaged_copy = self._damaged_copy.exists()
        disk = shutil.disk_usage(self._folder)
        disk_bytes = disk.total or max_bytes  # some file systems state none
        size = min(RESERVE_BYTES, max_bytes // 16, disk_bytes // 16)
        if disk.free > 2 * size and not self._reserve.exists():
            with contextlib.suppress(OSError):
                self._reserve.write_bytes(os.urandom(size))  # zeros might be compressed
        return disk_bytes

    def _give_up_reserve(self) -> None:
        with contextlib.suppress(OSError):
            self._reserve.unlink()


@contextlib.asynccontextmanager
async def open_store(folder: Path, max_age_s: float, max_bytes: int) -> AsyncIterator[Store]:
    is_new = not (folder / "lock").exists()
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another heattrail is using {folder}. Stop it, or give another --data-dir."
            ) from None
        # Nothing writes to the lock, and no copy of it can have the same time of change.
        store = Store(folder, os.fstat(lock.fileno()).st_ctime_ns, is_new=is_new)
        chores = [store.keep_within(max_age_s, max_bytes), store.log.keep_checking()]
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield store
        finally:
            for task in tasks:
                task.cancel()
            await store.close()
