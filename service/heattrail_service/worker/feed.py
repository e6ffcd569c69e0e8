"""Opens a source, again if need be, and hands its frames to the frame loop. The newest wins."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from heattrail import Frame, InputError
from heattrail_drivers import CameraDown, LoginRefused, Shot, Source, SourceInfo, open_source
from heattrail_service.logins import LoginRecord
from heattrail_service.protocol import (
    NO_FRAME_YET,
    ChangePlayback,
    Conflict,
    Place,
    Status,
    WorkerConfig,
    is_pipe,
)

REOPEN_DELAYS_S = (0.1, 0.5, 1, 2, 3, 5, 10)
HEALTHY_AFTER_S = 10.0  # a connection that has lasted this long resets the delay
ABSENT_AFTER_S = 4.0  # of waiting for a camera's first frame, which goes on meanwhile
STUCK_AFTER_S = 60.0  # every driver gives up opening far sooner


@dataclass(frozen=True, slots=True)
class Capture:
    frame: Frame  # its index and time only grow, through loops, seeks and restarts
    position: int
    due: datetime
    info: SourceInfo  # another object each time that the source is opened
    jumped: bool = False  # it does not follow from the frame taken before it
    position_s: float | None = None  # a recording's own time


def decode(shot: Shot, place: Place) -> Frame:
    return replace(shot.decode(), index=place.frame, time_s=place.time_s)


class Feed(ABC):
    """`wake` is called, from the feed's thread, when there is a frame to take or a new status."""

    def __init__(self, config: WorkerConfig, wake: Callable[[], None]) -> None:
        self._config, self._wake = config, wake
        self.tap: Callable[[Capture], None] | None = None  # gets every frame, taken or not
        self.speed = 1.0
        self._source: Source | None = None
        self._dropped = config.dropped_frames
        self._opening_s: float | None = None
        self._failures = 0
        self._crash: Exception | None = None
        self._changed = threading.Condition()  # guards all that follows
        self._waiting: Capture | None = None
        self._is_early = False  # the feed's thread waits for the clock, and not for a taker
        self._status = Status("starting")  # as of the frame that is waiting

    @property
    def dropped_frames(self) -> int:
        with self._changed:
            return self._dropped + (self._source.dropped_frames if self._source else 0)

    @property
    @abstractmethod
    def status(self) -> Status: ...

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def take(self) -> Capture | None:
        """The newest frame, if there is one. Raises what only a new process can mend."""
        if self._crash is not None:
            raise self._crash
        if time.monotonic() - (self._opening_s or float("inf")) > STUCK_AFTER_S:
            raise TimeoutError("Opening the source hangs.")
        with self._changed:
            capture, self._waiting = self._waiting, None
            if not self._is_early:
                self._changed.notify()
            return capture

    def start_tap(self, tap: Callable[[Capture], None], current: Capture) -> None:
        """From the frame on screen, so that a seed on it can be replayed."""
        with self._changed:
            for capture in filter(None, (current, self._waiting)):
                tap(capture)
            self.tap = tap

    def trigger_ffc(self) -> None:
        if (source := self._source) is None:
            raise Conflict(f"The camera is not connected. {self._status.error or ''}".strip())
        source.trigger_ffc()

    def close(self) -> None:  # noqa: B027 - a file needs no closing before the process exits
        """Any thread may call it."""

    @abstractmethod
    def change(self, change: ChangePlayback) -> None: ...

    @abstractmethod
    def _read(self, source: Source) -> None:
        """Until it raises."""

    @abstractmethod
    def _outlast(self, error: InputError) -> None:
        """Report it, and wait until it is time to try again."""

    def _open(self) -> Source:
        config = self._config
        folder = Path(config.media_folder) if config.is_confined else None
        return open_source(config.source, confine_to=folder, **asdict(config.options))

    def _run(self) -> None:
        try:
            while True:
                try:
                    self._open_and_read()
                except InputError as error:
                    self._outlast(error)
        except Exception as crash:
            self._crash = crash
            self._wake()

    def _open_and_read(self) -> None:
        may_wait = is_pipe(self._config.source)  # for its writer
        self._opening_s = None if may_wait else time.monotonic()
        try:
            source = self._open()
        finally:
            self._opening_s = None
        with source:
            info, most = source.info, self._config.max_pixels
            if info.width * info.height > most:
                raise InputError(
                    f"The picture is {info.width}×{info.height}, over the limit of {most:,} "
                    "pixels. Use a smaller one, or raise max_pixels."
                )
            self._source = source
            try:
                self._read(source)
            finally:
                with self._changed:
                    self._dropped, self._source = self.dropped_frames, None

    def _next_delay_s(self) -> float:
        self._failures += 1
        return REOPEN_DELAYS_S[min(self._failures, len(REOPEN_DELAYS_S)) - 1]

    def _set_status(self, status: Status) -> None:
        with self._changed:
            self._status = status
        self._wake()

    def _hand_over(self, capture: Capture) -> None:
        with self._changed:
            if tap := self.tap:
                tap(capture)
            if self._waiting is not None:
                self._dropped += 1
                capture = replace(capture, jumped=capture.jumped or self._waiting.jumped)
            self._waiting, self._status = capture, Status("running")
        self._wake()


class CameraFeed(Feed):
    """A camera is reopened for ever. A pipe is not: its place in a frame would be lost."""

    def __init__(self, config: WorkerConfig, wake: Callable[[], None]) -> None:
        super().__init__(config, wake)
        self._is_pipe = is_pipe(config.source)
        self._next, self._last_frame_s = config.start, config.last_frame_s
        self._started_s = time.monotonic()
        self._is_closed = False
        self._login = LoginRecord(Path(config.logins_folder), config.source)

    @property
    def status(self) -> Status:
        with self._changed:
            if self._waiting is not None:
                return Status("running")
            is_late = time.monotonic() - self._started_s > ABSENT_AFTER_S
            if is_late and self._status.state == "starting":
                return NO_FRAME_YET
            return self._status

    def change(self, change: ChangePlayback) -> None:
        for name in ("speed", "position", "step"):
            if getattr(change, name) is not None:
                raise InputError(f"{name} is for recordings, and this stream is a camera.")

    def close(self) -> None:
        self._is_closed = True
        if source := self._source:
            source.close()

    def _open(self) -> Source:
        with self._login.trying():
            return super()._open()

    def _read(self, source: Source) -> None:
        opened_s, start = time.monotonic(), self._next
        if self._last_frame_s is not None:  # the camera's time has run on meanwhile
            start = replace(start, time_s=start.time_s + opened_s - self._last_frame_s)
        for shot in source.shots():
            index = start.frame + shot.index
            place = Place(index, index, start.time_s + shot.time_s)
            due = shot.arrived or datetime.now(UTC)
            self._hand_over(Capture(decode(shot, place), index, due, source.info))
            self._next, self._last_frame_s = Place(0, index + 1, place.time_s), time.monotonic()
            if self._last_frame_s - opened_s > HEALTHY_AFTER_S:
                self._failures = 0
        if not (self._is_pipe or self._is_closed):
            raise CameraDown("The camera has ended its stream.")
        self._set_status(Status("ended"))
        threading.Event().wait()

    def _outlast(self, error: InputError) -> None:
        may_pass = isinstance(error, CameraDown) and not self._is_pipe
        is_login = isinstance(error, LoginRefused)
        self._set_status(Status("reconnecting" if may_pass else "failed", str(error), is_login))
        if self._is_pipe or self._is_closed:
            threading.Event().wait()
        self._login.wait() if is_login else time.sleep(self._next_delay_s())
