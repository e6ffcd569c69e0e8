"""Opens the data folder for one service, and keeps it within its limits."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from heattrail import InputError
from heattrail_service.events import writing
from heattrail_service.events.evidence import Evidence
from heattrail_service.events.journal import Journal
from heattrail_service.events.query import EventKind
from heattrail_service.events.saved import Saved

T = TypeVar("T")

ROUND_S = 0.5
ROUNDS_PER_PURGE = 10


@dataclass(slots=True)
class Store:
    journal: Journal
    evidence: Evidence
    event_bytes: int = 0

    @property
    def totals(self) -> Counter[EventKind]:
        return self.journal.totals

    def saved(self, table: str, kind: type[T]) -> Saved[T]:
        return Saved(self.journal, table, kind)


@contextlib.asynccontextmanager
async def open_store(folder: Path, most_age_s: float, most_bytes: int) -> AsyncIterator[Store]:
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another heattrail is using {folder}. Stop it, or give another --data-dir."
            ) from None
        store = Store(Journal(folder), Evidence(folder / "evidence"))
        keeping = asyncio.create_task(_keep(store, most_age_s, most_bytes))
        try:
            yield store
        finally:
            keeping.cancel()
            await store.evidence.close()
            await store.journal.close()


async def _keep(store: Store, most_age_s: float, most_bytes: int) -> None:
    """Events may take half of the room, and evidence has all that they leave."""
    journal, evidence = store.journal, store.evidence
    while True:
        with contextlib.suppress(sqlite3.Error):  # the journal reports a failing disk
            cutoff_s = journal.age.now_s - most_age_s
            while last_id := await journal.write(writing.purge, cutoff_s, most_bytes // 2):
                journal.note("purged_id", last_id, urgent=False)
            store.event_bytes = await journal.write(writing.used_bytes)
        evidence.oldest_id = journal.notes.get("purged_id", 0) + 1
        evidence.most_bytes = most_bytes - store.event_bytes
        evidence.tidy()
        for _ in range(ROUNDS_PER_PURGE):
            await asyncio.sleep(ROUND_S)
            journal.age.log_any_step()
            journal.hurry()
