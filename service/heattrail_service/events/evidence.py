"""Snapshots and clips, as files named after the first event that they show."""

from __future__ import annotations

import asyncio
import contextlib
import heapq
import logging
import time
from collections import deque
from pathlib import Path

from heattrail_service.files import replacing

log = logging.getLogger(__name__)

EVENTS_PER_FOLDER = 10_000
MAKING_S = 15.0  # after this, what a worker has promised is no longer waited for
MAX_UNWRITTEN_BYTES = 64 * 2**20
RETRY_S = 2.0
SUFFIXES = (".jpg", ".mp4")

Name = tuple[int, str]  # an event's ID, and a suffix


class Evidence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.problem: str | None = None
        self.most_bytes, self.oldest_id = 2**62, 0  # retention sets them
        self._files: list[tuple[Name, int]] = []  # a heap, with their sizes
        for path in folder.glob("*/*"):
            if path.stem.isdecimal() and path.suffix in SUFFIXES:
                self._files.append(((int(path.stem), path.suffix), path.stat().st_size))
            elif path.name.startswith(".heattrail-"):
                path.unlink()  # a crash left it half written
        heapq.heapify(self._files)
        self.used_bytes = sum(size for _, size in self._files)
        self._promised_s: dict[Name, float] = {}
        self._unwritten: deque[tuple[Name, bytes]] = deque()
        self._has_work = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def promise(self, name: Name) -> None:
        now_s = time.monotonic()
        while self._promised_s and now_s - next(iter(self._promised_s.values())) > MAKING_S:
            del self._promised_s[next(iter(self._promised_s))]
        self._promised_s[name] = now_s

    def withdraw(self, name: Name) -> None:
        self._promised_s.pop(name, None)

    def add(self, name: Name, content: bytes) -> None:
        self._unwritten.append((name, content))
        while sum(len(data) for _, data in self._unwritten) > MAX_UNWRITTEN_BYTES:
            self._unwritten.pop()
        self._has_work.set()

    def tidy(self) -> None:
        self._has_work.set()

    async def find(self, name: Name) -> Path | bytes | None:
        """Waits for one that is being made."""
        while True:
            if content := dict(self._unwritten).get(name):
                if self.problem is not None:
                    return content
            elif time.monotonic() - self._promised_s.get(name, -MAKING_S) >= MAKING_S:
                path = self._path(name)
                return path if await asyncio.to_thread(path.is_file) else None
            await asyncio.sleep(0.05)

    async def close(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                while self._unwritten and self.problem is None:
                    await asyncio.sleep(0.02)
        self._promised_s.clear()
        self._task.cancel()

    def _path(self, name: Name) -> Path:
        return self._folder / str(name[0] // EVENTS_PER_FOLDER) / f"{name[0]}{name[1]}"

    async def _run(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            try:
                await self._evict()
                while self._unwritten:
                    name, content = self._unwritten[0]
                    await asyncio.to_thread(self._write, self._path(name), content)
                    self._unwritten.popleft()
                    self.withdraw(name)
                    heapq.heappush(self._files, (name, len(content)))
                    self.used_bytes += len(content)
                    await self._evict()
                self.problem = None
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", None) or "the folder takes no new file"
                if self.problem is None:
                    log.error("Snapshots and clips cannot be stored: %s.", cause)
                self.problem = f"Snapshots and clips cannot be stored: {cause}."
                await asyncio.sleep(RETRY_S)
                self._has_work.set()

    async def _evict(self) -> None:
        files = self._files
        while files and (self.used_bytes > self.most_bytes or files[0][0][0] < self.oldest_id):
            await asyncio.to_thread(self._delete, self._path(files[0][0]))
            self.used_bytes -= heapq.heappop(files)[1]

    @staticmethod
    def _write(path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)

    @staticmethod
    def _delete(path: Path) -> None:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # it is not empty yet
            path.parent.rmdir()
