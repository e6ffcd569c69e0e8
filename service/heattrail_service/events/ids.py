"""Keeps event and track IDs from being given out twice, whatever happened to the data folder."""

from __future__ import annotations

import contextlib
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

ID_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)
COPIED_AFTER_S = 2.0  # the coarsest file systems keep times this far apart


def leap(last_known_id: int) -> int:
    """An ID above those that were given out unknown to the store, even after an earlier leap.

    Only the clock outlives a restore. It counts milliseconds, which is faster than IDs are used.
    """
    clock_id = round((time.time() - ID_EPOCH.timestamp()) * 1000)
    # A clock that is behind leaves only chance to keep two restores apart.
    return clock_id if clock_id > last_known_id else last_known_id + random.randrange(10**6, 10**9)


class IdMarker:
    """A file that is there while the store knows every ID that was announced.

    A full disk still lets it be deleted. It names its folder and the last stored event, so that
    it vouches neither for a copy of the folder nor for an older store that is put beside it.
    """

    def __init__(self, folder: Path, folder_id: int) -> None:
        self._path, self._folder_id = folder / "ids-are-stored", folder_id
        self._thread = ThreadPoolExecutor(1)  # one, so that no `mark` overtakes an `unmark`
        self.exists = self._is_original = False
        self.last_id = 0
        with contextlib.suppress(OSError, ValueError):
            status, self.exists = self._path.stat(), True
            # It is empty if an earlier version made it.
            marked_folder_id, self.last_id = map(
                int, self._path.read_bytes().split() or (folder_id, 0)
            )
            is_copy = status.st_ctime - status.st_mtime > COPIED_AFTER_S
            self._is_original = marked_folder_id == folder_id and not is_copy

    def vouches_for(self, stored_id: int) -> bool:
        return self._is_original and self.last_id <= stored_id

    def mark(self, stored_id: int) -> None:
        self._thread.submit(self._write, f"{self._folder_id:20} {stored_id:20}\n".encode())

    def unmark(self) -> None:
        self._thread.submit(self._path.unlink, missing_ok=True)

    def close(self, *, wait: bool) -> None:
        self._thread.shutdown(wait)

    def _write(self, line: bytes) -> None:
        """Over the old line, which takes no new room."""
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(line)
