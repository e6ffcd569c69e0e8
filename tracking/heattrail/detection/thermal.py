"""`--detector thermal`: a network names what it can, and what else moves goes without a label."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from heattrail.arrays import Array
from heattrail.detection import Detection
from heattrail.detection.network.changes import Changes
from heattrail.detection.network.detector import Model, chosen_classes, to_detections
from heattrail.detection.network.picture import to_picture
from heattrail.detection.network.thermal_model import ThermalModel
from heattrail.detection.palettes import to_grey
from heattrail.detection.warm import WarmDetector
from heattrail.frame import Frame
from heattrail.matching import assign, box_array, iou_matrix, shared_areas

LOOK_INTERVAL_S = 0.055  # every second frame at 25 or 30 a second
NAMED_SCORE, MOST_SHARED = 0.25, 0.1  # a mover with more of its box in named ones is one of those
LEAST_MOVER_SCORE = 0.5
TRAVEL_WIDTHS = 0.1  # of the picture: further than a flag swings


class ThermalDetector:
    def __init__(
        self, model: Model, classes: Sequence[str] | None = None, every_frame: bool = False
    ) -> None:
        self._model, self._names = model, chosen_classes(model, classes)
        self._reports_unnamed = not classes
        self._interval_s = 0.0 if every_frame else LOOK_INTERVAL_S
        self.labels = tuple(self._names.values())
        self.reset()

    def reset(self) -> None:
        self._changes = Changes()
        self._movers: Movers | None = None
        self._looked_s = -math.inf

    def detect(self, frame: Frame) -> list[Detection] | None:
        if 0 < frame.time_s - self._looked_s < self._interval_s:
            return None
        self._looked_s = frame.time_s
        picture = to_picture(frame)
        grey = to_grey(picture)
        planes = self._changes.planes(grey, frame.time_s)
        if isinstance(self._model, ThermalModel):
            answer = self._model.find_in_planes(planes)
        else:
            answer = self._model.find(picture)
        named = to_detections(answer, frame, self._names)
        if not (self._reports_unnamed and self._changes.camera_is_fixed):
            self._movers = None
            return named
        self._movers = self._movers or Movers()
        plain = replace(frame, pixels=grey) if frame.is_color else frame
        return named + self._movers.besides(named, plain)


class Movers:
    """The bodies of `warm` that have come some way without a name."""

    def __init__(self) -> None:
        self._warm = WarmDetector()
        self._near: Array = np.empty((0, 4))  # around each body of the last look
        self._origins: Array = np.empty((0, 2))  # NaN once a body has left its own behind

    def besides(self, named: Sequence[Detection], frame: Frame) -> list[Detection]:
        bodies = [each for each in self._warm.detect(frame) if each.score >= LEAST_MOVER_SCORE]
        sure = box_array(each.box for each in named if each.score >= NAMED_SCORE)
        shared = shared_areas(box_array(each.box for each in bodies), sure).sum(axis=1)
        bodies = [
            b for b, area in zip(bodies, shared, strict=True) if area <= MOST_SHARED * b.box.area
        ]
        near = box_array(each.box.grown(each.box.w, each.box.h) for each in bodies)
        centres = near[:, :2] + near[:, 2:] / 2
        origins = centres.copy()
        for row, column in assign(iou_matrix(near, self._near), 0):
            origins[row] = self._origins[column]
        origins[np.hypot(*(centres - origins).T) > TRAVEL_WIDTHS * frame.width] = np.nan
        self._near, self._origins = near, origins
        return list(compress(bodies, np.isnan(origins[:, 0])))
