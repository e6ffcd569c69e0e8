"""A stream's being armed or disarmed for a time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from heattrail_service.events import Store
from heattrail_service.events.age import CLOCK_STEP_S
from heattrail_service.formats.messages import rfc3339


@dataclass(frozen=True, slots=True)
class _Return:
    armed: bool
    due_s: float  # on the store's clock, which runs on through a restart and cannot be set
    configured: bool | None = None  # what the configuration said of arming, if there is one


class ArmingTimer:
    def __init__(self, stream_id: str, store: Store, configured: bool | None) -> None:
        self._id, self._clock = stream_id, store.log.age
        self._saved = store.saved("arming", _Return)
        self._return = self._saved.get(stream_id)
        self._configured, self._until_s = configured, 0.0
        if self._return and self._return.configured not in (None, configured):
            self.cancel()  # as the change that it would have ended is dropped

    @property
    def until(self) -> str | None:
        """When the time is up, by the wall clock as it is now set."""
        if self._return is None:
            return None
        until_s = time.time() + self._return.due_s - self._clock.now_s
        if abs(until_s - self._until_s) > CLOCK_STEP_S:  # or no two replies would agree
            self._until_s = until_s
        return rfc3339(datetime.fromtimestamp(self._until_s, UTC))

    @property
    def due(self) -> bool | None:
        """Once the time is up, whether the stream is to be armed."""
        is_up = self._return is not None and self._clock.now_s >= self._return.due_s
        return self._return.armed if self._return and is_up else None

    def start(self, for_s: float, *, then_armed: bool) -> None:
        self._return = _Return(then_armed, self._clock.now_s + for_s, self._configured)
        self._until_s = 0.0
        self._saved.set(self._id, self._return)

    def cancel(self) -> None:
        self._return = None
        self._saved.set(self._id, None)
