"""`--detector thermal`: a network names what it can, and what else moves goes without a label."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from heattrail.detection import Detection
from heattrail.detection.network.changes import Changes
from heattrail.detection.network.detector import Model, chosen_classes, to_detections
from heattrail.detection.network.palettes import to_grey
from heattrail.detection.network.picture import to_picture
from heattrail.detection.network.thermal_model import ThermalModel
from heattrail.detection.warm import WarmDetector
from heattrail.frame import Frame
from heattrail.matching import box_array, shared_areas

LOOK_INTERVAL_S = 0.055  # every second frame at 25 or 30 a second
NAMED_SCORE = 0.25
LEAST_MOVER_SCORE, MOST_SHARED = 0.7, 0.1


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
        self._movers: WarmDetector | None = None
        self._looked_s = -math.inf

    def detect(self, frame: Frame) -> list[Detection] | None:
        if 0 < frame.time_s - self._looked_s < self._interval_s:
            return None
        self._looked_s = frame.time_s
        picture = to_picture(frame)
        planes = self._changes.planes(to_grey(picture), frame.time_s)
        if isinstance(self._model, ThermalModel):
            answer = self._model.find_in_planes(planes)
        else:
            answer = self._model.find(picture)
        named = to_detections(answer, frame, self._names)
        if not (self._reports_unnamed and self._changes.camera_is_fixed):
            self._movers = None
            return named
        self._movers = self._movers or WarmDetector()
        return named + _unnamed(self._movers.detect(frame), named)


def _unnamed(movers: Sequence[Detection], named: Sequence[Detection]) -> list[Detection]:
    sure = box_array(each.box for each in named if each.score >= NAMED_SCORE)
    shared = shared_areas(box_array(each.box for each in movers), sure).sum(axis=1)
    return [
        replace(each, label=None)
        for each, area in zip(movers, shared, strict=True)
        if each.score >= LEAST_MOVER_SCORE and area <= MOST_SHARED * each.box.area
    ]
