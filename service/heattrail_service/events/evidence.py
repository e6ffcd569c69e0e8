"""Snapshots and clips, as files named after the first event that they show.

Each has a plain copy, without the overlay, unless an earlier version stored it. They give way
to all else on the disk: the oldest are deleted to keep some of it free.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import heapq
import logging
import shutil
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from pathlib import Path, PurePosixPath

from heattrail_service.formats.files import replacing
from heattrail_service.protocol import EvidenceKind

log = logging.getLogger(__name__)

EVENTS_PER_FOLDER = 10_000
MAKING_S = 15.0  # after this, what a worker has promised is no longer waited for
MAX_UNWRITTEN_BYTES = 64 * 2**20
RETRY_S, CLOSING_S = 0.5, 5.0
KEPT_FREE_BYTES = 64 * 2**20  # or a quarter of a smaller disk
SUFFIXES: dict[EvidenceKind, str] = {"snapshot": ".jpg", "clip": ".mp4"}
PLAIN = ".plain"  # it sorts after them, so that a plain copy is the last of the two to be deleted

Name = tuple[int, str]  # an event's ID, and a suffix
MakePair = Callable[[], tuple[bytes, bytes]]  # with the overlay, and without


def name_at(address: str) -> Name:
    """Of an event's `snapshot` or `clip`."""
    path = PurePosixPath(address)
    return int(path.parent.name), path.suffix


def plain_name(name: Name) -> Name:
    return name[0], PLAIN + name[1]


class Evidence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.problem: str | None = None
        self._max_bytes, self._oldest_id = 2**62, 0
        self._owed_bytes = 0
        self._files_lock = threading.Lock()
        self._files = sorted(_stored_files(folder))  # a heap, with their sizes
        self.used_bytes = sum(size for _, size in self._files)
        self.newest_id = self._files[-1][0][0] if self._files else 0
        with contextlib.suppress(OSError):
            self._evict()  # on a full disk, the store could not even be opened
        self._promised_s: dict[Name, float] = {}
        self._unwritten: deque[tuple[Name, bytes]] = deque()
        self._making: dict[Name, asyncio.Task[None]] = {}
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
            self.withdraw(self._unwritten.pop()[0])
        self._has_work.set()

    def add_pair(self, name: Name, marked: bytes, plain: bytes) -> None:
        """The plain copy goes first, so that it is there once `name` is found."""
        self.add(plain_name(name), plain)
        self.add(name, marked)

    def make_pair(self, name: Name, make: MakePair) -> None:
        """As `add_pair`, with what `make` returns on a thread."""
        self._start(name, self._make_pair(name, make, self._making.get(name)))

    def draft_pair(self, name: Name, make: MakePair) -> None:
        """What is left of it after a crash or a power cut. It is still waited for."""
        self._start(name, asyncio.to_thread(self._write_draft, name, make))

    def keep_within(self, max_bytes: int, oldest_id: int) -> None:
        self._max_bytes, self._oldest_id = max_bytes, oldest_id
        self._has_work.set()

    def give_way(self, size: int) -> None:
        """For a lack of room that the disk does not show as such, as under a quota."""
        self._owed_bytes = size
        self._has_work.set()

    async def make_room(self, size: int) -> None:
        await asyncio.to_thread(self._evict, size)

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
            async with asyncio.timeout(CLOSING_S):
                while self._making or (self._unwritten and self.problem is None):
                    await asyncio.sleep(0.02)
        self._promised_s.clear()
        self._task.cancel()

    def _path(self, name: Name) -> Path:
        return self._folder / str(name[0] // EVENTS_PER_FOLDER) / f"{name[0]}{name[1]}"

    def _start(self, name: Name, work: Coroutine[None, None, None]) -> None:
        task = self._making[name] = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._making[name] is task and self._making.pop(name))

    def _write_draft(self, name: Name, make: MakePair) -> None:
        with contextlib.suppress(Exception):  # the whole one meets the same trouble, and reports it
            marked, plain = make()
            self._write(plain_name(name), plain)
            self._write(name, marked)

    async def _make_pair(self, name: Name, make: MakePair, draft: Awaitable[None] | None) -> None:
        try:
            if draft is not None:
                await draft
            self.add_pair(name, *await asyncio.to_thread(make))
        except Exception as error:
            log.error("The evidence of event %d could not be made: %s", name[0], error)
            self.withdraw(name)

    async def _run(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            try:
                await asyncio.to_thread(self._evict)
                while self._unwritten:
                    name, content = self._unwritten[0]
                    await asyncio.to_thread(self._write, name, content)
                    self._unwritten.popleft()
                    self.withdraw(name)
                self.problem = None
            except (OSError, ValueError) as error:
                if getattr(error, "errno", None) == errno.EDQUOT:
                    self.give_way(self.used_bytes // 8)
                cause = getattr(error, "strerror", None) or "the folder takes no new file"
                if self.problem is None:
                    log.error("Snapshots and clips cannot be stored: %s.", cause)
                self.problem = f"Snapshots and clips cannot be stored: {cause}."
                self._unwritten.rotate(-1)  # the next one may fit
                await asyncio.sleep(RETRY_S)
                self._has_work.set()

    def _write(self, name: Name, content: bytes) -> None:
        if not self._evict(len(content)):
            raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is kept for events")
        path = self._path(name)
        with self._files_lock:
            path.parent.mkdir(parents=True, exist_ok=True)
            added_bytes = len(content) - (path.stat().st_size if path.exists() else 0)
            with replacing(path) as unfinished:
                unfinished.write_bytes(content)
            heapq.heappush(self._files, (name, added_bytes))  # beside its draft's, if it had one
            self.used_bytes += added_bytes
        self._evict()

    def _evict(self, coming_bytes: int = 0) -> bool:
        """Whether the disk then has room for what is coming."""
        with self._files_lock:
            disk = shutil.disk_usage(self._folder if self._folder.is_dir() else self._folder.parent)
            lacking_bytes = min(KEPT_FREE_BYTES, disk.total // 4) + coming_bytes - disk.free
            lacking_bytes *= disk.total > 0  # some file systems state no size
            owed_bytes, self._owed_bytes = self._owed_bytes, 0
            max_bytes = min(self._max_bytes, self.used_bytes - max(lacking_bytes, owed_bytes))
            files = self._files
            while files and (self.used_bytes > max_bytes or files[0][0][0] < self._oldest_id):
                # It is forgotten first, so that one bad file cannot block the rest.
                name, size = heapq.heappop(files)
                self.used_bytes, lacking_bytes = self.used_bytes - size, lacking_bytes - size
                self._path(name).unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # it is not empty yet
                    self._path(name).parent.rmdir()
        return lacking_bytes <= 0


def _stored_files(folder: Path) -> Iterator[tuple[Name, int]]:
    for path in folder.glob("*/*"):
        with contextlib.suppress(OSError):
            number = path.stem.removesuffix(PLAIN)
            if number.isdecimal() and path.suffix in SUFFIXES.values():
                yield (int(number), path.name.removeprefix(number)), path.stat().st_size
            elif path.name.startswith(".heattrail-"):
                path.unlink()  # a crash left it half written
