"""The SQLite file's connections, each on a thread of its own, so that no disk stalls the loop."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from heattrail import InputError
from heattrail_service.events import database as db
from heattrail_service.events import repair
from heattrail_service.events.query import Damaged
from heattrail_service.events.repair import Contents

log = logging.getLogger(__name__)

T = TypeVar("T")
P = ParamSpec("P")


class DatabaseFile:
    def __init__(self, path: Path, *, was_written: bool) -> None:
        """One that cannot be read is repaired; `lost_at_start` is then a number of events."""
        self.path = path
        self.lost_at_start: int | None = None
        self.newest_id, self.newest_age_clock_s, self._is_open = 0, 0.0, False
        self._writing, self._reading = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._reader_lock = threading.Lock()
        try:
            try:
                if was_written and not (path.exists() and path.stat().st_size):
                    raise Damaged("it is empty or gone")
                self._open()
            except (sqlite3.Error, ValueError) as error:
                if not repair.is_damage(error):
                    raise
                log.error("The store is damaged (%s), and is being repaired.", error)
                with contextlib.closing(sqlite3.connect(path)) as damaged:
                    contents = repair.salvage_contents(damaged)
                    self.lost_at_start = repair.copy_readable(damaged, path, contents)
                repair.swap_in(path)
                self._open()
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"The store {path} cannot be opened: {error}. Check free space and permissions."
            ) from None

    async def write(
        self, change: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        def run() -> T:
            # SQLite would go on writing to a file that has been deleted.
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                raise Damaged("its file was moved or deleted")
            return change(self._writer, *args, **kw)

        return await asyncio.wrap_future(self._writing.submit(run))

    async def read(
        self, query: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        def run() -> T:
            with self._reader_lock:
                return query(self._reader, *args, **kw)

        return await asyncio.wrap_future(self._reading.submit(run))

    async def check(self) -> None:
        """Raises the damage that it finds, wherever in the file that is."""
        address = f"{self.path.absolute().as_uri()}?mode=ro"
        is_cancelled, inode = False, self._inode

        def run() -> None:
            with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
                database.set_progress_handler(lambda: is_cancelled, 100_000)
                repair.check(database)

        try:
            await asyncio.to_thread(run)
        except (sqlite3.Error, ValueError):
            if inode == self._inode:  # or else it has been repaired meanwhile
                raise
        finally:
            is_cancelled = True

    async def repair(self, contents: Contents) -> int:
        """Returns the number of events that were lost."""

        def run() -> int:
            if not self._is_open:  # the last try got as far as closing it
                self._open()
                return 0
            lost = repair.copy_readable(self._writer, self.path, contents)
            with self._reader_lock:
                self._reader.close()
                self._writer.close()
                self._is_open = False
                repair.swap_in(self.path)
                self._open()
            return lost

        return await asyncio.wrap_future(self._writing.submit(run))

    def close(self, *, wait: bool) -> None:
        self._reading.submit(lambda: self._reader.close())
        self._reading.shutdown(wait)
        self._writing.submit(lambda: self._writer.close())
        self._writing.shutdown(wait)

    def _open(self) -> None:
        with contextlib.ExitStack() as on_failure:
            writer = on_failure.enter_context(contextlib.closing(db.connect(self.path)))
            self.contents = Contents()
            self.contents.read_notes(writer)
            self.contents.read_totals(writer)
            newest = writer.execute("SELECT id, age_clock_s FROM events ORDER BY id DESC LIMIT 1")
            self.newest_id, self.newest_age_clock_s = newest.fetchone() or (0, 0.0)
            self._writer, self._reader = writer, db.connect(self.path)
            self._inode, self._is_open = self.path.stat().st_ino, True
            on_failure.pop_all()
