"""One file of a recording, while it is written. It is a valid TIFF after every step."""

from __future__ import annotations

import fcntl
import io
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from heattrail import Frame
from heattrail_drivers.recorder.layout import CONTINUED_AT, SYNCED_AT, Pages, word

# Leaves half of the second that a power cut may cost for the sync itself.
SYNC_INTERVAL_S = 0.5


class PartFile:
    """One thread appends, and one other may sync."""

    def __init__(self, path: Path, *, reuse: bool = False) -> None:
        self.path = path
        self.frames = self._synced = 0
        flags = os.O_WRONLY | os.O_NOFOLLOW | (0 if reuse else os.O_CREAT | os.O_EXCL)
        self._file = io.FileIO(os.open(path, flags, 0o666), "w")
        try:
            # A file that is still empty must not be taken for one that a crash left.
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._file.truncate(0)
        except OSError:
            self._file.close()
            raise

    def append(self, pages: Pages, frame: Frame, description: bytes) -> None:
        index = self.frames
        page, offset = pages.pack(index, frame, description), pages.offset(index)
        try:
            if index == 0:
                self._write(0, pages.header.pack() + page)
            else:
                self._write(offset, page)
                self._write(pages.link_offset(index - 1), word(offset))
        except OSError as error:
            with suppress(OSError):  # readers pass over half a page anyway
                self._file.truncate(offset if index else 0)
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self.frames += 1

    def sync(self) -> None:
        if (frames := self.frames) == self._synced:
            return
        os.fsync(self._file)
        if self._synced == 0:  # a new file's name is kept in its folder
            folder = os.open(self.path.parent, os.O_RDONLY)
            with suppress(OSError):  # some network file systems cannot sync one
                os.fsync(folder)
            os.close(folder)
        self._write(SYNCED_AT, word(frames))
        self._synced = frames

    def close(self) -> None:
        with self._file:
            if self.frames == 0:
                self.path.unlink(missing_ok=True)
            self.sync()

    def _write(self, offset: int, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(self._file.fileno(), rest, offset)
            rest, offset = rest[written:], offset + written


def mark_continued(path: Path) -> None:
    """So that a replay can tell when the next file is missing."""
    # Not worth a frame: the finished file may have been moved away already.
    with suppress(OSError), io.FileIO(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "w") as file:
        os.pwrite(file.fileno(), word(1), CONTINUED_AT)


class SyncThread:
    """Syncs its newest file and closes those before, so that adding a frame never waits."""

    def __init__(self, file: PartFile) -> None:
        self._files = deque([file])
        self._error: OSError | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder-sync", daemon=True)
        self._thread.start()

    def take(self, file: PartFile) -> None:
        self._files.append(file)

    def check(self) -> None:
        """Raises, once, what went wrong on the thread."""
        if error := self._error:
            self._error = None
            raise error

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._close_files(keep=0)
        self.check()

    def _run(self) -> None:
        while not self._stop.wait(SYNC_INTERVAL_S):
            self._close_files(keep=1)
            self._attempt(self._files[0], PartFile.sync)

    def _close_files(self, keep: int) -> None:
        while len(self._files) > keep:
            self._attempt(self._files.popleft(), PartFile.close)

    def _attempt(self, file: PartFile, action: Callable[[PartFile], None]) -> None:
        try:
            action(file)
        except OSError as error:
            self._error = OSError(error.errno, error.strerror, str(file.path))
