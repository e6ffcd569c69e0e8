"""A target that someone has drawn a box around."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.target_temperature import Thermometer
from heattrail.trackers import start_tracker
from heattrail.trackers.base import seed_box
from heattrail.tracks import Estimate, State


def timed_from(seed_s: float, frame: Frame) -> Frame:
    """Rounded, or the last bits of a stream's clock would decide when an interval has passed."""
    return replace(frame, time_s=round(frame.time_s - seed_s, 9))


class SeededTarget:
    """It has a clock and a thermometer of its own, so nothing before the seed changes its track."""

    def __init__(self, tracker: str, frame: Frame, box: Box, **options: Any) -> None:
        self._seed_s, self._thermometer = frame.time_s, Thermometer()
        frame = timed_from(self._seed_s, frame)
        self._tracker = start_tracker(tracker, frame, box, **options)
        self._take(frame, Estimate(seed_box(box, frame.width, frame.height), State.TRACKING, 1.0))

    def update(self, frame: Frame) -> None:
        frame = timed_from(self._seed_s, frame)
        self._take(frame, self._tracker.update(frame))

    def _take(self, frame: Frame, estimate: Estimate) -> None:
        self.estimate, is_seen = estimate, estimate.state is State.TRACKING
        self.temperature = self._thermometer.read(frame, 0, estimate.box) if is_seen else None
        self._thermometer.learn(frame, {0: estimate.box})
