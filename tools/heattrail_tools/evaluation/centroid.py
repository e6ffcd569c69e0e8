"""The rival to mean-shift in Kulkarni and Vargantwar: a Kalman filter on detected centroids."""

from __future__ import annotations

import math

from heattrail.detection import Detector
from heattrail.evaluation.runs import FPS
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.motion import PointFilter
from heattrail.tracks import Estimate, State

NOISE_VARIANCE = 0.5  # the paper's, in pixels and frames; here for measurement and motion alike
LEAST_SCORE = 0.5  # more likely a target than not
_SIGMA_PX = math.sqrt(NOISE_VARIANCE)
_WANDER_PX_S = math.sqrt(NOISE_VARIANCE * FPS**3)


class CentroidKalman:
    """Takes the detection nearest to its prediction. The box has the last one's size."""

    def __init__(self, detector: Detector, frame: Frame, box: Box) -> None:
        self._detector, self._time_s, self._size = detector, frame.time_s, (box.w, box.h)
        self._filter = PointFilter(
            *box.centre, sigma_px=_SIGMA_PX, speed_sigma_px_s=_WANDER_PX_S, wander_px_s=_WANDER_PX_S
        )

    def update(self, frame: Frame) -> Estimate:
        self._filter.predict(frame.time_s - self._time_s)
        self._time_s = frame.time_s
        expected = self._filter.position
        reach_px = max(self._size) / 2 + 3 * self._filter.sigma_px  # it grows while coasting
        candidates = [
            d
            for d in self._detector.detect(frame) or ()
            if d.score >= LEAST_SCORE and math.dist(d.box.centre, expected) <= reach_px
        ]
        if not candidates:
            return self._estimate(State.COASTING, 0.0)
        nearest = min(candidates, key=lambda d: math.dist(d.box.centre, expected))
        self._filter.correct(*nearest.box.centre, _SIGMA_PX)
        self._size = nearest.box.w, nearest.box.h
        return self._estimate(State.TRACKING, nearest.score)

    def _estimate(self, state: State, score: float) -> Estimate:
        box = Box.around(*self._filter.position, *self._size)
        return Estimate(box, state, score, self._filter.velocity)
