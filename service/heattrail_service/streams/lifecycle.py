"""A stream's life as a state machine. It is told what happens, and says what to do."""

from __future__ import annotations

from enum import Enum, auto

from heattrail_service.protocol import Status

FROZEN_AFTER_S = 6.0
# Importing libraries and loading a network hold a worker up, for long on a busy machine.
LOADING_LIMIT_S = 60.0
LONGEST_TICK_S = 0.5  # a front that was held up itself has not been listening
RESTART_DELAYS_S = (0.1, 0.5, 1, 2, 3, 5, 10)
FAILED_DELAY_S = 10.0  # a worker that could not begin will hardly do better at once
HEALTHY_AFTER_S = 10.0  # a worker that has run this long resets the delay


class Action(Enum):
    START_WORKER = auto()
    KILL_WORKER = auto()


class Lifecycle:
    def __init__(self, *, is_live: bool, is_pipe: bool) -> None:
        self._is_live, self._is_pipe = is_live, is_pipe
        self.restarts = self.reconnections = 0
        self.is_stopping = False
        self._status = Status("starting")
        self._has_run = False
        self._failures = 0
        self._wait_s: float | None = 0.0  # until the next worker, if one is to come
        self._silent_s: float | None = None  # None without a worker
        self._running_s: float | None = None  # since the worker's first status
        self._is_first = True
        self._was_killed = False
        self.is_held = False  # between two sources

    @property
    def status(self) -> Status:
        if self.is_silent and self._status.state == "running" and not self._was_killed:
            return Status("stalled", "The worker is busy loading a detector.")
        return self._status

    @property
    def is_silent(self) -> bool:
        return self._silent_s is not None and self._silent_s > FROZEN_AFTER_S

    @property
    def is_settled(self) -> bool:
        """The first frame is in, or none is to be waited for."""
        return self._has_run or self._status.state != "starting"

    @property
    def is_refused(self) -> bool:
        """It has had no frame, and is no camera that may yet come."""
        return not self._has_run and self._status.state != "reconnecting"

    @property
    def is_over(self) -> bool:
        """There is no worker, and none is to come."""
        return self._silent_s is None and self._wait_s is None

    def tick(self, elapsed_s: float, *, is_loading: bool = False) -> Action | None:
        if self.is_stopping or self.is_held:
            return None
        if self._wait_s is not None:
            self._wait_s -= elapsed_s
            return self._start() if self._wait_s <= 0 else None
        if self._silent_s is None:
            return None
        self._silent_s += min(elapsed_s, LONGEST_TICK_S)
        if self._running_s is not None:
            self._running_s += elapsed_s
        limit_s = LOADING_LIMIT_S if is_loading or self._running_s is None else FROZEN_AFTER_S
        if self._silent_s > limit_s and not self._was_killed:
            self._was_killed = True
            return Action.KILL_WORKER
        return None

    def heard(self, status: Status | None = None) -> None:
        self._silent_s = 0.0
        if status is None or self.is_stopping or self.is_held:
            return
        self._running_s = self._running_s or 0.0
        if status.state == "reconnecting" and self._status.error is None and self._has_run:
            self.reconnections += 1
        self._has_run |= status.error is None
        self._status = status

    def worker_gone(self, cause: str) -> None:
        if (self._running_s or 0) > HEALTHY_AFTER_S:
            self._failures = 0
        self._silent_s = self._running_s = None
        if self.is_stopping or self.is_held:
            return
        cause = "The worker stopped answering." if self._was_killed else cause
        state = self._status.state
        if self._is_pipe:  # a second reader would begin in the middle of a frame
            self._status = Status("failed", self._status.error if state == "failed" else cause)
            return
        self._wait_s = RESTART_DELAYS_S[min(self._failures, len(RESTART_DELAYS_S) - 1)]
        self._failures += 1
        if state == "failed":
            self._wait_s = FAILED_DELAY_S
        elif not (self._has_run or self._is_live):
            self._status = Status("failed", cause)
        elif state != "ended":
            self._status = Status("reconnecting" if self._is_live else "starting", cause)

    def hurry(self) -> None:
        """A setting has changed, so the next worker may do better."""
        if self._wait_s is not None:
            self._wait_s = 0.0

    def hold(self) -> None:
        """The source is being changed, so the worker's going is no fault."""
        self.is_held, self._status, self._has_run = True, Status("starting"), False

    def begin_again(self, *, is_live: bool) -> None:
        self.is_held, self._is_live, self._is_pipe = False, is_live, False
        self._wait_s, self._failures, self._is_first = 0.0, 0, True

    def stop(self) -> None:
        self.is_stopping = True
        if self._status.state != "failed":
            self._status = Status("ended")

    def _start(self) -> Action:
        self.restarts += not self._is_first
        self._wait_s, self._silent_s = None, 0.0
        self._is_first = self._was_killed = False
        return Action.START_WORKER
