"""How well a stream and its detector keep up with the source."""

from __future__ import annotations

import bisect
import itertools
import logging
import time
from datetime import datetime

from heattrail_service.formats.messages import Json
from heattrail_service.protocol import StepReport

log = logging.getLogger(__name__)

DELAY_BOUNDS_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)
WINDOW_S = 5.0
BEHIND_SHARE, RECOVERED_SHARE = 0.1, 0.02  # of the frames in a window that were dropped
LEAST_DETECTED_FPS = 1.0  # at less, a walker can pass before it has a track
CRAWLING_FPS, CRAWLING_SHARE = (
    0.5,
    0.25,
)  # a camera crawls under both: the latter is of its own rate
CRAWLING = "The camera sends under one new picture in 2 s. Check its link and its load."
BEHIND = "Frames are being dropped. Lighten the load, or check the camera's link."
SLOW_DETECTOR = (
    "The detector is too slow: it looks at under one frame a second. "
    "Lighten the load, or choose a faster one."
)


class Pace:
    def __init__(self, stream_id: str) -> None:
        self._id = stream_id
        self.frames = self.dropped_frames = self.detector_runs = 0
        self.fps = self.detected_fps = self.delay_sum_s = 0.0
        self._is_behind = False
        self.detector_problem: str | None = None
        self._delays = [0] * (len(DELAY_BOUNDS_S) + 1)
        self._last_frame: int | None = None
        self._new_pictures = 0  # in this window
        self._window_s, self._counts_before, self._has_detected_throughout = 0.0, (0, 0, 0), False

    @property
    def problem(self) -> str | None:
        return BEHIND if self._is_behind else None

    def hear(self, step: StepReport) -> None:
        self.dropped_frames, self.detector_runs = step.dropped_frames, step.detector_runs
        self._new_pictures += step.is_new_picture

    def published(self, state: Json) -> None:
        if state["frame"] != self._last_frame and not state["stale"]:
            self._last_frame, self.frames = state["frame"], self.frames + 1
            delay_s = max(time.time() - datetime.fromisoformat(state["timestamp"]).timestamp(), 0)
            self._delays[bisect.bisect_left(DELAY_BOUNDS_S, delay_s)] += 1
            self.delay_sum_s += min(delay_s, 60)  # more can only be a step of the wall clock

    def delay_buckets(self) -> list[tuple[str, int]]:
        bounds = [*map(str, DELAY_BOUNDS_S), "+Inf"]
        return list(zip(bounds, itertools.accumulate(self._delays), strict=True))

    def tick(
        self, elapsed_s: float, *, is_hurried: bool, is_detecting: bool, camera_fps: float | None
    ) -> None:
        """A recording that `is_hurried` beyond its own pace is meant to skip frames."""
        self._window_s += elapsed_s
        self._has_detected_throughout &= is_detecting
        if self._window_s < WINDOW_S:
            return
        counts = self.frames, self.dropped_frames, self.detector_runs
        tracked, lost, runs = (n - b for n, b in zip(counts, self._counts_before, strict=True))
        self.fps, self.detected_fps = tracked / self._window_s, runs / self._window_s
        is_slow = self.detected_fps < min(LEAST_DETECTED_FPS, self.fps / 2)
        crawling_fps = min(CRAWLING_FPS, CRAWLING_SHARE * (camera_fps or 0))
        is_crawling, self._new_pictures = self._new_pictures < crawling_fps * self._window_s, 0
        problem = CRAWLING if is_crawling else SLOW_DETECTOR if is_slow else None
        self.detector_problem = problem if self._has_detected_throughout else None
        is_starting = not self._counts_before[0]  # frames piled up while the worker was loading
        self._window_s, self._counts_before, self._has_detected_throughout = 0, counts, is_detecting
        share = 0 if is_hurried or is_starting else lost / max(tracked + lost, 1)
        if share > BEHIND_SHARE and not self._is_behind:
            self._is_behind = True
            log.warning("%s is dropping %.0f%% of its frames.", self._id, 100 * share)
        elif share < RECOVERED_SHARE and self._is_behind:
            self._is_behind = False
            log.info("%s keeps up again.", self._id)
