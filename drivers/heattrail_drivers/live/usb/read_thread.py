"""A time limit for libraries whose reads have none."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")

RELEASE_WAIT_S = 1.0  # a hung read must not hang whoever closes
CLOSING_CHECK_S = 0.1


class ReadThread(Generic[T]):
    """Calls `read` on its own thread until closed, then `release`. A read may give None."""

    def __init__(self, read: Callable[[], T | None], release: Callable[[], None]) -> None:
        self._results: queue.Queue[T | Exception] = queue.Queue(maxsize=1)
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(read, release), name="usb-read", daemon=True
        )
        self._thread.start()

    def take(self, timeout_s: float) -> T | None:
        """Raises what `read` raised."""
        try:
            result = self._results.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            return None
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        self._closing.set()
        with suppress(queue.Empty):
            self._results.get_nowait()  # wakes a thread that waits for room
        self._thread.join(RELEASE_WAIT_S)

    def _run(self, read: Callable[[], T | None], release: Callable[[], None]) -> None:
        try:
            while not self._closing.is_set():
                if (result := read()) is not None:
                    self._hand_over(result)
        except Exception as error:
            self._hand_over(error)
        finally:
            with suppress(OSError):  # the device may be gone
                release()

    def _hand_over(self, result: T | Exception) -> None:
        while not self._closing.is_set():
            with suppress(queue.Full):
                self._results.put(result, timeout=CLOSING_CHECK_S)
                return
