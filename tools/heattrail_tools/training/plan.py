"""The scale of the pictures and the length of the training, which follow from the labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heattrail.detection.network.card import MIN_AREA_PX
from heattrail_drivers.labels.coco import LabelledPicture

# Sizes are √(w·h). Smaller targets fall between the network's cells; larger ones waste time.
SMALL_TARGET_PX = (16.0, 32.0)
MOST_ENLARGEMENT = 2.0  # more adds no detail
MOST_AREA_PX = 1920 * 1080
# Training sees crops, so that a step costs the same however large the pictures are.
CROP_PX, CROP_PER_TARGET = (128, 384), 2.0
LEAST_STEPS, STEPS_PER_ROOT_BOX = 1000, 100  # each further label teaches less


@dataclass(frozen=True, slots=True)
class Plan:
    area_px: int
    crop_px: int
    target_px: tuple[float, float]  # small and large, after scaling
    steps: int


def plan_training(pictures: Sequence[LabelledPicture]) -> Plan:
    usual_area_px = float(np.median([each.width * each.height for each in pictures]))
    sides = np.array(
        [
            np.array([label.box.w, label.box.h])
            * math.sqrt(usual_area_px / (each.width * each.height))
            for each in pictures
            for label in each.boxes
            if not label.crowd
        ]
    )
    small, large = np.percentile(np.sqrt(sides.prod(axis=1)), [10, 95])
    scale = min(np.clip(small, *SMALL_TARGET_PX) / small, MOST_ENLARGEMENT)
    area_px = int(np.clip(round(usual_area_px * scale**2), MIN_AREA_PX, MOST_AREA_PX))
    scale = math.sqrt(area_px / usual_area_px)
    long_side = np.percentile(sides.max(axis=1), 95) * scale
    return Plan(
        area_px=area_px,
        crop_px=int(np.clip(32 * math.ceil(CROP_PER_TARGET * long_side / 32), *CROP_PX)),
        target_px=(float(small * scale), float(large * scale)),
        steps=max(LEAST_STEPS, round(STEPS_PER_ROOT_BOX * math.sqrt(len(sides)))),
    )
