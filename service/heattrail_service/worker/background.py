"""Work that must not hold up the frame loop."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

# All threads that yield have this priority, so the kernel shares out evenly among them what the
# frame loops leave.
NICENESS = 10

T = TypeVar("T")


def in_background(work: Callable[[], T], *, yields: bool = False) -> Future[T]:
    """Only work that seldom holds the GIL may yield: the frame loop would starve along with it."""
    future: Future[T] = Future()

    def run() -> None:
        if yields and sys.platform == "linux":  # elsewhere a priority is the whole process's
            with contextlib.suppress(PermissionError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICENESS)
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
