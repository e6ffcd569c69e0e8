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
        self._name, self._is_trusted = name, True
        self._lag_s, self._set_back_s = 0.0, -math.inf

    def step_s(self, before: Arrival, arrival: Arrival) -> float:
        waited_s = arrival.monotonic_s - before.monotonic_s
        if not self._is_trusted or arrival.grab.clock_s is None or before.grab.clock_s is None:
            return waited_s
        own_s = arrival.grab.clock_s - before.grab.clock_s
        step_s = own_s if 0 < own_s < waited_s + LEAP_S else waited_s
        self._lag_s = max(self._lag_s + SLOWEST_RATE * waited_s - step_s, 0)
        is_erratic = own_s < 0 and arrival.monotonic_s - self._set_back_s < SET_BACK_EVERY_S
        if own_s < 0:
            self._set_back_s = arrival.monotonic_s
        if is_erratic or self._lag_s > MOST_LAG_S:
            self._is_trusted = False
            fault = "jumps about" if is_erratic else "runs slow"
            log.warning("The clock of %s %s, so frames are timed by arrival.", self._name, fault)
        return step_s
