"""Tells whether a box holds only what was there while the target was elsewhere."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2

from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.fused.sampling import Sampler

SAMPLES = 16
SLACK = 1  # samples by which the camera's measured shift may be off
MOST_DRIFT = 0.4  # of the level, in contrasts; more is a plain body before a plain wall
VIEWS, VIEWS_APART_S, MOVED_BELOW_IOU = 3, 0.7, 0.3
MOST_COVERED = 0.2  # of a box, by the target in an earlier view
# A box is background if it has changed by less than this share of what the target usually changes.
UNCHANGED_SHARE = 0.4
SEED_CHANGE = 0.6  # of the seed's own spread; the usual change until one is measured
MEMORY_RATE = 0.1


@dataclass(frozen=True, slots=True)
class View:
    frame: Frame
    time_s: float
    target: Box
    pan_px: tuple[float, float]


class Background:
    """A few earlier frames, which need no upkeep, stand in for a model of the scene.

    If the camera's motion is more than a shift, nothing matches them, and nothing is ruled out.
    """

    def __init__(self, sampler: Sampler, frame: Frame, box: Box) -> None:
        self._sampler = sampler
        self._pan_px = (0.0, 0.0)
        self._views = deque([self._view(frame, frame.time_s, box)], VIEWS)
        self._usual_change = SEED_CHANGE * float(sampler.levels(frame, box, SAMPLES, SAMPLES).std())

    def camera_moved(self, dx: float, dy: float) -> None:
        self._pan_px = (self._pan_px[0] + dx, self._pan_px[1] + dy)

    def change(self, frame: Frame, box: Box) -> float | None:
        """The root mean square of what is new in the box, if a view shows the place."""
        for view in reversed(self._views):
            then = self._in(view, box)
            if then.intersection(view.target).area <= MOST_COVERED * box.area:
                break
        else:
            return None
        wider = then.grown(SLACK * box.w / SAMPLES, SLACK * box.h / SAMPLES)
        before = self._sampler.levels(view.frame, wider, *[SAMPLES + 2 * SLACK] * 2)
        now = self._sampler.levels(frame, box, SAMPLES, SAMPLES)
        drift = cv2.mean(before[SLACK:-SLACK, SLACK:-SLACK])[0] - cv2.mean(now)[0]
        now += min(max(drift, -MOST_DRIFT), MOST_DRIFT)
        least = cv2.minMaxLoc(cv2.matchTemplate(before, now, cv2.TM_SQDIFF))[0]
        return math.sqrt(max(least, 0.0)) / SAMPLES

    def explains(self, change: float | None) -> bool:
        return change is not None and change < UNCHANGED_SHARE * self._usual_change

    def fills(self, frame: Frame, box: Box) -> bool:
        return self.explains(self.change(frame, box))

    def learn(self, frame: Frame, time_s: float, target: Box, change: float | None) -> None:
        if change is not None:
            self._usual_change += MEMORY_RATE * (change - self._usual_change)
        last = self._views[-1]
        has_moved = self._in(last, target).iou(last.target) < MOVED_BELOW_IOU
        if has_moved and time_s - last.time_s >= VIEWS_APART_S:
            self._views.append(self._view(frame, time_s, target))

    def _view(self, frame: Frame, time_s: float, target: Box) -> View:
        # A copy: if the caller reused its buffer, every place would seem unchanged.
        return View(replace(frame, pixels=frame.pixels.copy()), time_s, target, self._pan_px)

    def _in(self, view: View, box: Box) -> Box:
        return box.moved(view.pan_px[0] - self._pan_px[0], view.pan_px[1] - self._pan_px[1])
