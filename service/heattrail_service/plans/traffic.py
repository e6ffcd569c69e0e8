"""Where tracks stood: seconds for each stream, hour and cell of the picture.

Cells are of the picture, not of the ground, so that a better calibration corrects the past too.
"""

from __future__ import annotations

import asyncio
import contextlib
import sqlite3
import time
from collections import defaultdict

import numpy as np

from heattrail.arrays import Array
from heattrail.ground.meter import EDGE_PX
from heattrail_service.events import NotSaved, Store
from heattrail_service.formats.messages import Json

ROWS, COLUMNS = 256, 128  # far away, a row spans much more ground than a column
HOUR_S = 3600
SAVE_EVERY_S = 60
LONGEST_STEP_S = 2.0  # a longer one between sightings is an outage or a seek
UNSAVED_HOURS = 6  # wait in memory while the disk fails
SHARE_OF_STORE = 1 / 32

_CELL = np.dtype([("index", "<u2"), ("seconds", "<f4")])

Batch = defaultdict[tuple[str, int], defaultdict[int, float]]  # by stream and hour, then by cell


class Traffic:
    """Hours count from 1970, in UTC."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved = _new_batch()
        self._forgotten: set[str] = set()  # streams whose rows are yet to be deleted
        self._seen_s: dict[str, dict[int, float]] = {}  # when each stream's tracks last were
        self._using_store = asyncio.Lock()
        self._save_wanted = asyncio.Event()

    def hear(self, message: Json, _text: str = "") -> None:
        """Takes every message of the hub."""
        if message["type"] != "tracks" or message["time_s"] is None:
            return
        stream, time_s = str(message["stream"]), float(message["time_s"])
        width, height = message["width"], message["height"]
        before = self._seen_s.get(stream, {})
        seen_s: dict[int, float] = {}
        self._seen_s[stream] = seen_s
        for track in message["tracks"]:
            if track["state"] != "tracking":
                seen_s[track["id"]] = before.get(track["id"], time_s)
                continue
            # A sighting stands for the time since the last, so a slow detector loses none.
            step_s, box = time_s - before.get(track["id"], time_s), track["box"]
            seen_s[track["id"]] = time_s
            x, y = box["x"] + box["w"] / 2, box["y"] + box["h"]
            # A box that ends at the picture's lower edge has its feet somewhere beyond.
            if 0 < step_s <= LONGEST_STEP_S and 0 <= x < width and 0 <= y <= height - EDGE_PX:
                cells = self._unsaved[stream, int(time.time() // HOUR_S)]
                cells[int(y * ROWS / height) * COLUMNS + int(x * COLUMNS / width)] += step_s

    def forget(self, stream: str) -> None:
        self._forgotten.add(stream)
        self._seen_s.pop(stream, None)
        for key in [key for key in self._unsaved if key[0] == stream]:
            del self._unsaved[key]
        self._save_wanted.set()

    async def seconds(self, stream: str, hours: range) -> Array:
        """(ROWS, COLUMNS). Raises StoreUnreadable."""
        async with self._using_store:
            total = await self._store.read(_sum, stream, hours)
            if stream in self._forgotten:
                total[:] = 0
            for (name, hour), cells in self._unsaved.items():
                if name == stream and hour in hours:
                    total[list(cells)] += list(cells.values())
        return total.reshape(ROWS, COLUMNS)

    async def save(self) -> None:
        """If the store fails, which it reports itself, the next save tries again."""
        async with self._using_store:
            batch, self._unsaved = self._unsaved, _new_batch()
            forgotten, self._forgotten = self._forgotten, set()
            if not (batch or forgotten):
                return
            max_bytes = int(self._store.room_bytes * SHARE_OF_STORE)
            try:
                await self._store.write(_add, batch, forgotten, self._store.age_clock_s, max_bytes)
            except NotSaved:
                self._take_back(batch)
                self._forgotten |= forgotten

    async def keep_saving(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._save_wanted.wait(), SAVE_EVERY_S)
            self._save_wanted.clear()
            await asyncio.shield(self.save())  # the last save must wait for this one

    def _take_back(self, batch: Batch) -> None:
        for (stream, hour), cells in batch.items():
            if stream not in self._forgotten and time.time() // HOUR_S - hour < UNSAVED_HOURS:
                for index, seconds in cells.items():
                    self._unsaved[stream, hour][index] += seconds


def _new_batch() -> Batch:
    return defaultdict(lambda: defaultdict(float))


def _sum(database: sqlite3.Connection, stream: str, hours: range) -> Array:
    total = np.zeros(ROWS * COLUMNS)
    for (packed,) in database.execute(
        "SELECT cells FROM traffic WHERE stream = ? AND hour >= ? AND hour < ?",
        (stream, hours.start, hours.stop),
    ):
        with contextlib.suppress(TypeError, ValueError, IndexError):  # a garbled hour is left out
            cells = np.frombuffer(packed, _CELL)
            total[cells["index"]] += cells["seconds"]
    return total


def _add(
    database: sqlite3.Connection,
    batch: Batch,
    forgotten: set[str],
    age_clock_s: float,
    max_bytes: int,
) -> None:
    database.executemany("DELETE FROM traffic WHERE stream = ?", zip(forgotten))
    for (stream, hour), cells in batch.items():
        total = _sum(database, stream, range(hour, hour + 1))
        total[list(cells)] += list(cells.values())
        (indices,) = total.nonzero()
        packed = np.empty(len(indices), _CELL)
        packed["index"], packed["seconds"] = indices, total[indices]
        row = (stream, hour, age_clock_s, packed.tobytes())
        database.execute("INSERT OR REPLACE INTO traffic VALUES (?, ?, ?, ?)", row)
    database.execute(
        "DELETE FROM traffic WHERE rowid IN (SELECT key FROM (SELECT rowid AS key, "
        "sum(length(cells)) OVER (ORDER BY rowid DESC) AS newer FROM traffic) WHERE newer > ?)",
        (max_bytes,),
    )
