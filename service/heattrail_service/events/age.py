"""The clock by which events grow old. Setting the wall clock does not move it."""

from __future__ import annotations

import logging
import time

log = logging.getLogger(__name__)

# Time spent switched off counts too, unless it is so long that one of the dates must be wrong.
LONGEST_REST_S = 180 * 86_400
CLOCK_STEP_S = 2.0


class AgeClock:
    def __init__(self, saved: tuple[float, float] | None) -> None:
        """`saved` is what `reading` gave when the service last ran."""
        age_s, wall_s = saved or (0.0, time.time())
        rest_s = time.time() - wall_s
        self._origin_s = time.monotonic() - age_s - (rest_s if 0 < rest_s < LONGEST_REST_S else 0)
        self._wall_lead_s = time.time() - time.monotonic()

    @property
    def now_s(self) -> float:
        return time.monotonic() - self._origin_s

    def reading(self) -> tuple[float, float]:
        return self.now_s, time.time()

    def log_any_step(self) -> None:
        lead_s = time.time() - time.monotonic()
        if abs(step_s := lead_s - self._wall_lead_s) > CLOCK_STEP_S:
            log.warning("The wall clock stepped by %+.0f s. Only timestamps follow it.", step_s)
        self._wall_lead_s = lead_s
