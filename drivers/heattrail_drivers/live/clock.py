"""A camera's time: by its own clock, which no network jitters, for as long as that is sane."""

from __future__ import annotations

import logging
import math

from heattrail_drivers.live.frame_queue import Arrival

log = logging.getLogger("heattrail_drivers")

LEAP_S = 5.0  # a clock that gains this much in one frame was set
MOST_LAG_S = 5.0  # frames that a link holds back for longer count as an outage
SLOWEST_RATE = 0.95  # of a sound clock, generously
SET_BACK_EVERY_S = 30.0  # nobody sets a clock more often


class CameraClock:
    def __init__(self, name: str) -> None:
        self._name, self._is_erratic, self._has_warned = name, False, False
        self._lag_s, self._set_back_s = 0.0, -math.inf

    def step_s(self, before: Arrival, arrival: Arrival) -> float:
        waited_s = arrival.monotonic_s - before.monotonic_s
        if arrival.grab.clock_s is None or before.grab.clock_s is None:
            return waited_s
        if (own_s := arrival.grab.clock_s - before.grab.clock_s) < 0:
            self._is_erratic |= arrival.monotonic_s - self._set_back_s < SET_BACK_EVERY_S
            self._set_back_s = arrival.monotonic_s
        step_s = own_s if 0 < own_s < waited_s + LEAP_S else waited_s
        # A congested link catches up again, and a slow clock does not.
        self._lag_s = max(self._lag_s + SLOWEST_RATE * waited_s - step_s, 0)
        if not self._is_erratic and self._lag_s <= MOST_LAG_S:
            return step_s
        if not self._has_warned:
            self._has_warned, fault = True, "jumps about" if self._is_erratic else "lags"
            log.warning("The clock of %s %s, so frames are timed by arrival.", self._name, fault)
        return waited_s
