"""How well a stream keeps up with its source."""

from __future__ import annotations

import bisect
import itertools
import logging
import time
from datetime import datetime

from heattrail_service.messages import Json

log = logging.getLogger(__name__)

DELAY_BOUNDS_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)
WINDOW_S = 5.0
BEHIND_SHARE, RECOVERED_SHARE = 0.1, 0.02  # of the frames in a window that were dropped


class Pace:
    def __init__(self, name: str) -> None:
        self._name = name
        self.frames, self.fps, self.delay_sum_s = 0, 0.0, 0.0
        self.is_behind = False
        self._delays = [0] * (len(DELAY_BOUNDS_S) + 1)
        self._last_frame: int | None = None
        self._window = time.monotonic(), 0, 0  # its start, and the two counts then

    def published(self, state: Json) -> None:
        if state["frame"] != self._last_frame and not state["stale"]:
            self._last_frame, self.frames = state["frame"], self.frames + 1
            delay_s = max(time.time() - datetime.fromisoformat(state["timestamp"]).timestamp(), 0)
            self._delays[bisect.bisect_left(DELAY_BOUNDS_S, delay_s)] += 1
            self.delay_sum_s += min(delay_s, 60)  # more can only be a step of the wall clock

    def delay_buckets(self) -> list[tuple[str, int]]:
        bounds = [*map(str, DELAY_BOUNDS_S), "+Inf"]
        return list(zip(bounds, itertools.accumulate(self._delays), strict=True))

    def tick(self, dropped: int, *, is_hurried: bool) -> None:
        """A recording that `is_hurried` beyond its own pace is meant to skip frames."""
        start_s, frames_before, dropped_before = self._window
        if (now_s := time.monotonic()) - start_s < WINDOW_S:
            return
        self._window = now_s, self.frames, dropped
        tracked, lost = self.frames - frames_before, dropped - dropped_before
        self.fps = tracked / (now_s - start_s)
        share = 0 if is_hurried else lost / max(tracked + lost, 1)
        if share > BEHIND_SHARE and not self.is_behind:
            self.is_behind = True
            log.warning(
                "%s is dropping %.0f%% of its frames. Lighten the load, or check its link.",
                self._name,
                100 * share,
            )
        elif share < RECOVERED_SHARE and self.is_behind:
            self.is_behind = False
            log.info("%s keeps up again.", self._name)
