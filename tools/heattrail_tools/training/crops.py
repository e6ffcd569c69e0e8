"""Training examples: crops of the labelled pictures, moved, crowded and cluttered."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from heattrail import Box, Frame, InputError
from heattrail.arrays import Array
from heattrail.detection.network.picture import as_bgr, resized, to_picture
from heattrail.evaluation.detection import LabelledBox
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import LabelledPicture
from heattrail_tools.training.plan import Plan
from heattrail_tools.training.weather import another_day

Example = tuple[Array, list[LabelledBox]]  # a uint8 picture, and what is in it

CACHED_PIXELS = 100_000_000  # larger sets are decoded again as they are needed
ON_TARGET_SHARE = 0.6  # the other crops lie anywhere, and teach the background
AS_RECORDED_SHARE = 0.15
MOST_ZOOM, MOST_STRETCH, MOST_TILT_DEGREES = 1.3, 1.12, 5.0
LEAST_VISIBLE = 0.5  # of a target at the edge
MOST_COPIES, MOST_HIDDEN = 3, 0.35
FEATHER_PX = 3


def read_frame(labelled: LabelledPicture) -> Frame:
    with open_source(labelled.path) as source:
        frame = next(iter(source))
    if (frame.width, frame.height) != (labelled.width, labelled.height):
        raise InputError(
            f"{labelled.path} is {frame.width}×{frame.height}, but was labelled at "
            f"{labelled.width}×{labelled.height}. Label it at the sensor's size."
        )
    return frame


class Crops:
    def __init__(self, pictures: Sequence[LabelledPicture], plan: Plan, rng: Generator) -> None:
        self._pictures, self._plan, self._rng = pictures, plan, rng
        self._load = functools.lru_cache(CACHED_PIXELS // plan.area_px)(self._scaled)

    def draw(self) -> Example:
        rng = self._rng
        whole = self._load(int(rng.integers(len(self._pictures))))
        crop, labels = self._cut(*whole)
        if rng.random() < AS_RECORDED_SHARE:
            return crop, labels
        for _ in range(rng.integers(MOST_COPIES + 1)):
            self._add_clutter(crop, labels, whole)
        for _ in range(rng.integers(MOST_COPIES + 1) if whole[1] else 0):
            labels += self._add_copy(crop, labels, whole)
        return another_day(crop, rng), labels

    def _scaled(self, index: int) -> Example:
        labelled = self._pictures[index]
        picture = resized(to_picture(read_frame(labelled)), self._plan.area_px)
        height, width = picture.shape[:2]
        matrix = np.diag([width / labelled.width, height / labelled.height, 1])
        moved = [replace(each, box=_mapped(each.box, matrix)) for each in labelled.boxes]
        for each in moved:
            if each.crowd:  # neither one target nor background, so it is painted out
                picture[each.box.region(width, height)] = np.median(picture)
        inside = [replace(each, box=each.box.clipped(width, height)) for each in moved]
        return picture, [each for each in inside if not each.crowd and each.box.area >= 1]

    def _cut(self, picture: Array, labels: list[LabelledBox]) -> Example:
        rng, side = self._rng, self._plan.crop_px
        size = np.array(picture.shape[1::-1])
        centre = rng.uniform(0, size)
        if labels and rng.random() < ON_TARGET_SHARE:
            centre = labels[rng.integers(len(labels))].box.centre + rng.uniform(-0.4, 0.4, 2) * side
        zoom = MOST_ZOOM ** rng.uniform(-1, 1) * MOST_STRETCH ** rng.uniform(-1, 1, 2)
        margin = np.minimum(0.45 * side / zoom, size / 2)  # a crop may reach just past the edge
        centre = centre.clip(margin, size - margin)
        tilt = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * MOST_TILT_DEGREES, 1)
        linear = tilt[:, :2] * zoom * (rng.choice([-1, 1]), 1)
        matrix = np.column_stack([linear, side / 2 - linear @ centre])
        # OpenCV measures from the middle of the first pixel, and boxes from its corner.
        to_pixels = np.column_stack([linear, matrix @ (0.5, 0.5, 1) - 0.5])
        crop = cv2.warpAffine(picture, to_pixels, (side, side), borderValue=cv2.mean(picture))
        moved = [replace(each, box=_mapped(each.box, matrix)) for each in labels]
        return as_bgr(crop), [
            replace(each, box=each.box.clipped(side, side))
            for each in moved
            if each.box.share_inside(side, side) >= LEAST_VISIBLE
        ]

    def _add_copy(
        self, crop: Array, labels: list[LabelledBox], whole: Example
    ) -> list[LabelledBox]:
        """A target again, often beside another, since few pictures show groups."""
        rng, (picture, targets) = self._rng, whole
        target = targets[rng.integers(len(targets))]
        if sum(each.box.intersection(target.box).area > 0 for each in targets) > 1:
            return []  # part of a neighbour would come along without a label
        patch = as_bgr(picture[target.box.region(*picture.shape[1::-1])])
        centre = rng.uniform(0, self._plan.crop_px, 2)
        if labels and rng.random() < 0.5:
            beside = labels[rng.integers(len(labels))].box
            centre = beside.centre + rng.uniform(-1, 1, 2) * (beside.w, beside.h)
        gain = rng.uniform(0.5, 1.4)
        box = _paste(crop, patch[:, :: rng.choice([-1, 1])], centre, gain, labels, MOST_HIDDEN)
        return [LabelledBox(box, target.label)] if box else []

    def _add_clutter(self, crop: Array, labels: list[LabelledBox], whole: Example) -> None:
        """A piece of background made warm or cold, as by the sun. So pasting marks no target."""
        rng, (picture, targets) = self._rng, whole
        height, width = picture.shape[:2]
        sides = rng.uniform(*self._plan.target_px) * np.exp(rng.uniform(-1.2, 1, 2))
        piece = Box.around(*rng.uniform(0, (width, height)), *sides)
        if any(each.box.intersection(piece).area for each in targets):
            return
        patch = picture[piece.region(width, height)]
        if patch.size:
            centre, gain = rng.uniform(0, self._plan.crop_px, 2), rng.uniform(-3, 3)
            warmth = rng.uniform(-40, 150) if rng.random() < 0.5 else 0.0
            _paste(crop, as_bgr(patch), centre, gain, labels, most_hidden=0, warmth=warmth)


def _mapped(box: Box, matrix: Array) -> Box:
    x, y = matrix[:2] @ (*box.centre, 1)
    return Box.around(x, y, box.w * math.hypot(*matrix[:2, 0]), box.h * math.hypot(*matrix[:2, 1]))


def _paste(
    crop: Array,
    patch: Array,
    centre: Array,
    gain: float,
    labels: list[LabelledBox],
    most_hidden: float,
    warmth: float = 0.0,
) -> Box | None:
    """Blends `patch` into `crop` in place, unless it would stick out or hide a target."""
    (height, width), side = patch.shape[:2], len(crop)
    box = Box(round(centre[0] - width / 2), round(centre[1] - height / 2), width, height)
    if box.area == 0 or box.share_inside(side, side) < 1:
        return None
    for each in labels:
        if each.box.intersection(box).area > most_hidden * min(each.box.area, box.area):
            return None
    under = crop[box.region(side, side)]
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    levelled = (patch - np.median(rim)) * gain + np.median(under) + warmth
    rows, columns = (np.minimum(np.arange(1, n + 1), np.arange(n, 0, -1)) for n in (height, width))
    opacity = np.outer(rows.clip(0, FEATHER_PX), columns.clip(0, FEATHER_PX)) / FEATHER_PX**2
    under[:] = (under + (levelled - under) * opacity[..., None]).clip(0, 255)
    return box
