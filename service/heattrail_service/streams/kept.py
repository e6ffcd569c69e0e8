"""The tracks that a stream keeps: a recording's in its worker's file, and a camera's in memory."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import logging
import shutil
import sqlite3
from collections import deque
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from heattrail_service.formats.track_file import KeptFrame, TrackFile, TrackSummary, track_files
from heattrail_service.protocol import Conflict, Keeping, StepReport

log = logging.getLogger(__name__)

RECENT_S, RECENT_BYTES = 600.0, 8 * 2**20

T = TypeVar("T")


class KeptTracks:
    def __init__(self, folder: Path, source: str) -> None:
        """`folder` is the stream's own, and has a file for each recording that it has played."""
        self._folder = folder
        self.stem = folder / hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
        self._path = next(reversed(track_files(self.stem)), None)  # until a worker says which
        self.problem: str | None = None
        self._recent: deque[tuple[int, float, bytes]] = deque()  # packed, for a tenth of the room
        self._recent_bytes = 0

    @property
    def is_on_disk(self) -> bool:
        return self._path is not None

    def hear(self, keeping: Keeping) -> None:
        self._path, self.problem = (
            Path(keeping.file) if keeping.file else self._path,
            keeping.problem,
        )
        if self.problem:
            log.warning("%s: %s", self._folder.name, self.problem)

    def add(self, step: StepReport) -> None:
        stamp, recent = step.stamp, self._recent
        if self.is_on_disk or stamp is None or step.position is None:
            return
        if step.tracks:
            if recent and recent[-1][0] == stamp["frame"]:  # a box was drawn on it
                self._recent_bytes -= len(recent.pop()[2])
            time_s = stamp["time_s"] if step.position_s is None else step.position_s
            packed = msgspec.msgpack.encode(
                (step.position, time_s, stamp["recorded_at"], step.tracks)
            )
            recent.append((stamp["frame"], stamp["time_s"], packed))
            self._recent_bytes += len(packed)
        while recent and (
            self._recent_bytes > RECENT_BYTES or stamp["time_s"] - recent[0][1] > RECENT_S
        ):
            self._recent_bytes -= len(recent.popleft()[2])

    def frames(self, track_id: int | None = None) -> Generator[KeptFrame, None, None]:
        """As they stand now, in order. Go through them on another thread."""
        if self.is_on_disk:
            return self._read_frames(track_id)
        return _unpacked([packed for *_, packed in self._recent], track_id)

    async def read(self, use: Callable[[Iterator[KeptFrame]], T]) -> T:
        with contextlib.closing(self.frames()) as frames:
            return await asyncio.to_thread(use, frames)

    async def summaries(self, track_id: int | None = None) -> list[TrackSummary]:
        """Of a recording's tracks."""

        def read() -> list[TrackSummary]:
            with self._open() as file:
                return file.summaries(track_id)

        return await asyncio.to_thread(read) if self.is_on_disk else []

    def erase(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read_frames(self, track_id: int | None) -> Generator[KeptFrame, None, None]:
        with self._open() as file:
            yield from file.frames(track_id)

    @contextlib.contextmanager
    def _open(self) -> Iterator[TrackFile]:
        path = self._path or self.stem
        try:
            with contextlib.closing(TrackFile(path)) as file:
                yield file
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise Conflict(
                f"The kept tracks cannot be read: {error}. They are in the data folder, in "
                f"tracks/{self._folder.name}/{path.name}."
            ) from None


def _unpacked(recent: list[bytes], track_id: int | None) -> Generator[KeptFrame, None, None]:
    for packed in recent:
        frame = KeptFrame(*msgspec.msgpack.decode(packed))
        yield frame._replace(tracks=[t for t in frame.tracks if track_id in (None, t["id"])])
