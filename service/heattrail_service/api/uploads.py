"""Writes an upload into a folder: whole or not at all, and never over another file."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import secrets
import shutil
import time
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool

from heattrail import InputError
from heattrail_service.protocol import Conflict
from heattrail_service.worker.recording import SPARE_BYTES

MAX_UPLOAD_BYTES = 16 * 2**30
# Left to the kernel, gigabytes would queue for the disk, and the events' commits behind them.
SYNC_BYTES = 8 * 2**20
# For all uploads together. At full speed they would take a core from the workers.
MAX_BYTES_PER_S = 64 * 10**6
ABANDONED_S = 600
_DRAFT_PREFIX = ".heattrail-upload-"
_pace = asyncio.Lock()


def room_bytes(folder: Path) -> int:
    """What uploads may take. The rest is kept for events."""
    disk = shutil.disk_usage(folder)
    return max(disk.free - min(SPARE_BYTES, disk.total // 2), 0)


async def save_upload(target: Path, chunks: AsyncIterator[bytes], announced_bytes: int) -> int:
    """Returns its size. All that touches the disk is done off the event loop."""
    try:
        draft = await run_in_threadpool(_Draft, target, announced_bytes)
        try:
            async for chunk in chunks:
                await run_in_threadpool(draft.write, chunk)
                async with _pace:
                    await asyncio.sleep(len(chunk) / MAX_BYTES_PER_S)
            await run_in_threadpool(draft.publish)
        finally:
            await run_in_threadpool(draft.close)
    except FileExistsError:
        raise Conflict(f"There is a file named {target.name} already. Rename yours.") from None
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):
            raise InputError("The disk cannot hold that name. Choose a short, plain one.") from None
        raise HTTPException(507, f"The file cannot be saved: {error.strerror}.") from None
    return draft.size_bytes


class _Draft:
    """A file without a name, which the kernel frees even if the service is killed.

    Where there are none, as on NFS or exFAT, it has a hidden name, and a later upload clears up.
    """

    def __init__(self, target: Path, announced_bytes: int) -> None:
        self.size_bytes = 0
        self._target, self._folder = target, target.parent
        self._hidden: Path | None = None
        with contextlib.suppress(FileNotFoundError):
            target.lstat()
            raise FileExistsError
        self._remove_abandoned()
        self._check_room(announced_bytes)
        try:
            self._file = os.fdopen(os.open(self._folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
        except (AttributeError, OSError):
            self._hidden = self._folder / f"{_DRAFT_PREFIX}{secrets.token_hex(8)}"
            self._file = self._hidden.open("xb")

    def write(self, chunk: bytes) -> None:
        self._check_room(len(chunk))
        self.size_bytes += self._file.write(chunk)
        if self.size_bytes % SYNC_BYTES < len(chunk):
            self._sync()

    def publish(self) -> None:
        if not self.size_bytes:
            raise InputError(f"{self._target.name} is empty. Copy or record it again.")
        self._sync()
        with contextlib.ExitStack() as stack:
            folder = os.open(self._folder, os.O_RDONLY)
            stack.callback(os.close, folder)
            if self._hidden is None:
                os.link(
                    f"/proc/self/fd/{self._file.fileno()}", self._target.name, dst_dir_fd=folder
                )
            else:
                self._target.touch(exist_ok=False)  # of two that race, one gets the name
                self._hidden.replace(self._target)
            with contextlib.suppress(OSError):  # not every disk can sync a folder
                os.fsync(folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # the same that a write has raised
            self._file.close()
        if self._hidden is not None:
            self._hidden.unlink(missing_ok=True)

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def _check_room(self, coming_bytes: int) -> None:
        if self.size_bytes + coming_bytes > MAX_UPLOAD_BYTES:
            remedy = "Copy it into the media folder instead."
            raise HTTPException(413, f"The file is over {MAX_UPLOAD_BYTES >> 30} GiB. {remedy}")
        if coming_bytes > room_bytes(self._folder):
            raise HTTPException(507, "The disk has too little room for this file. Free some.")

    def _remove_abandoned(self) -> None:
        for path in self._folder.glob(f"{_DRAFT_PREFIX}*"):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > ABANDONED_S:
                    path.unlink()
