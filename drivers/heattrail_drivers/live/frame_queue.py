"""Takes frames off a camera as they come, on a thread, so that a slow reader stalls no socket."""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime

from heattrail_drivers.live.camera import Camera, Grab

QUEUE_BYTES = 64 * 2**20  # over 3 s of 640×480 counts at 30 fps
QUEUE_FRAMES = 10_000  # of tiny pictures, whose pixels are the least of their weight
POLL_S = 0.2


@dataclass(frozen=True, slots=True)
class Arrival:
    grab: Grab
    index: int  # lost frames keep their numbers
    monotonic_s: float
    at: datetime


class FrameQueue:
    """When the queue is full the oldest frame gives way, unless the camera can wait."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._changed = threading.Condition()
        self._queue: deque[Arrival] = deque()
        self._capacity = QUEUE_FRAMES
        self._fault: Exception | None = None
        self._closing = False
        self._overflow = self._incomplete = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def dropped_frames(self) -> int:
        return self._overflow + self._incomplete

    def preview(self, timeout_s: float, enough: int = QUEUE_FRAMES) -> list[Arrival] | None:
        """What has come after so long, left in the queue. None if it ended or filled the queue."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._fault or self._is_full() or len(self._queue) >= enough, timeout_s
            )
            return None if self._fault or self._is_full() else list(self._queue)

    def take(self, timeout_s: float | None) -> Arrival | None:
        """Raises what the camera raised, once the frames before that are taken."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._fault, timeout_s)
            if self._queue:
                self._changed.notify_all()
                return self._queue.popleft()
            if self._fault:
                raise self._fault
            return None

    def close(self) -> None:
        """A driver that is stuck is left behind."""
        with self._changed:
            self._closing, self._fault = True, self._fault or EOFError()
            self._changed.notify_all()
        self._thread.join(5 * POLL_S)

    def _run(self) -> None:
        whole, lost_before_first = 0, 0
        try:
            while not self._closing:
                if (grab := self._camera.grab(POLL_S)) is None:
                    continue
                if whole == 0:  # joining a stream cuts a frame, and that is no loss
                    lost_before_first = self._camera.incomplete_frames
                self._incomplete = self._camera.incomplete_frames - lost_before_first
                index, whole = whole + self._incomplete, whole + 1
                self._put(Arrival(grab, index, time.monotonic(), datetime.now(UTC)))
        except Exception as fault:
            with self._changed:
                self._fault = fault
                self._changed.notify_all()
        finally:
            self._camera.close()

    def _is_full(self) -> bool:
        return len(self._queue) >= self._capacity

    def _put(self, arrival: Arrival) -> None:
        with self._changed:
            self._capacity = min(max(QUEUE_BYTES // arrival.grab.pixels.nbytes, 2), QUEUE_FRAMES)
            if self._is_full() and self._camera.can_wait:
                self._changed.wait_for(lambda: not self._is_full() or self._closing)
            elif self._is_full():
                self._queue.popleft()
                self._overflow += 1
            self._queue.append(arrival)
            self._changed.notify_all()
