"""A target that someone has drawn a box around."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.target_temperature import TargetTemperature, Thermometer
from heattrail.trackers import start_tracker
from heattrail.trackers.base import seed_box
from heattrail.tracks import Estimate, State


def timed_from(seed_s: float, frame: Frame) -> Frame:
    """Rounded, or the last bits of a stream's clock would decide when an interval has passed."""
    return replace(frame, time_s=round(frame.time_s - seed_s, 9))


class SeededThermometer:
    """For one target, from its seed on."""

    def __init__(self, seed_s: float) -> None:
        self._seed_s, self._thermometer = seed_s, Thermometer()

    def step(self, frame: Frame, box: Box, state: State) -> TargetTemperature | None:
        frame = timed_from(self._seed_s, frame)
        reading = self._thermometer.read(frame, 0, box) if state is State.TRACKING else None
        self._thermometer.learn(frame, {0: box})
        return reading


class SeededTarget:
    """It has a clock and a thermometer of its own, so nothing before the seed changes its track."""

    def __init__(self, tracker: str, frame: Frame, box: Box, **options: Any) -> None:
        self._seed_s, self._thermometer = frame.time_s, SeededThermometer(frame.time_s)
        self._tracker = start_tracker(tracker, timed_from(self._seed_s, frame), box, **options)
        self._take(frame, Estimate(seed_box(box, frame.width, frame.height), State.TRACKING, 1.0))

    def update(self, frame: Frame) -> None:
        self._take(frame, self._tracker.update(timed_from(self._seed_s, frame)))

    def _take(self, frame: Frame, estimate: Estimate) -> None:
        self.estimate = estimate
        self.temperature = self._thermometer.step(frame, estimate.box, estimate.state)
