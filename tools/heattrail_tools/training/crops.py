"""Training examples: crops of the labelled pictures, moved, crowded and cluttered."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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

CACHED_PIXELS = 100_000_000  # larger sets are decoded again as they are needed
ON_TARGET_SHARE = 0.6  # the other crops lie anywhere, and teach the background
AS_RECORDED_SHARE = 0.15
MOST_ZOOM, MOST_STRETCH, MOST_TILT_DEGREES = 1.3, 1.15, 8.0
SMOOTHED_BELOW_ZOOM = 0.7
LEAST_VISIBLE, LEAST_SIDE_PX = 0.35, 7  # less of a target than that teaches nothing
MOST_COPIES, MOST_HIDDEN = 3, 0.35
FEATHER_PX = 3


@dataclass(frozen=True, slots=True)
class Example:
    picture: Array  # uint8
    labels: list[LabelledBox]  # a crowd is neither a target nor background
    unlabelled: frozenset[str] = frozenset()  # classes that may be in view without a box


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
        aim = None
        if whole.labels and rng.random() < ON_TARGET_SHARE:
            aim = whole.labels[rng.integers(len(whole.labels))].box
        part = cut(whole, aim, MOST_ZOOM ** rng.uniform(-1, 1), self._plan.crop_px, rng)
        crop, labels = as_bgr(part.picture), part.labels
        if rng.random() < AS_RECORDED_SHARE:
            return Example(crop, labels)
        for _ in range(rng.integers(MOST_COPIES + 1)):
            self._add_clutter(crop, labels, whole)
        for _ in range(rng.integers(MOST_COPIES + 1) if whole.labels else 0):
            labels += self._add_copy(crop, labels, whole)
        return Example(another_day(crop, rng), labels)

    def _scaled(self, index: int) -> Example:
        labelled = self._pictures[index]
        whole = Example(to_picture(read_frame(labelled)), list(labelled.boxes))
        return scaled(whole, self._plan.area_px)

    def _add_copy(
        self, crop: Array, labels: list[LabelledBox], whole: Example
    ) -> list[LabelledBox]:
        """A target again, often beside another, since few pictures show groups."""
        rng, picture, targets = self._rng, whole.picture, whole.labels
        target = targets[rng.integers(len(targets))]
        if target.crowd or sum(each.box.intersection(target.box).area > 0 for each in targets) > 1:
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
        rng, picture, targets = self._rng, whole.picture, whole.labels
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


def scaled(whole: Example, area_px: int) -> Example:
    picture = resized(whole.picture, area_px)
    matrix = np.diag([*np.divide(picture.shape[1::-1], whole.picture.shape[1::-1]), 1])
    moved = [replace(each, box=_mapped(each.box, matrix)) for each in whole.labels]
    return Example(picture, moved, whole.unlabelled)


def cut(whole: Example, aim: Box | None, zoom: float, side_px: int, rng: Generator) -> Example:
    """A square near `aim`, or anywhere: zoomed, stretched, tilted and perhaps mirrored."""
    size = np.array(whole.picture.shape[1::-1])
    centre = rng.uniform(0, size)
    if aim is not None:
        play = np.maximum(side_px / zoom - 0.7 * np.array([aim.w, aim.h]), 0) / 2
        centre = aim.centre + rng.uniform(-1, 1, 2) * play
    zooms = zoom * MOST_STRETCH ** rng.uniform(-1, 1, 2)
    margin = np.minimum(0.5 * side_px / zooms, size / 2)
    centre = centre.clip(margin, size - margin)
    tilt = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) ** 3 * MOST_TILT_DEGREES, 1)
    linear = tilt[:, :2] * zooms * (rng.choice([-1, 1]), 1)
    matrix = np.column_stack([linear, side_px / 2 - linear @ centre])
    # OpenCV measures from the middle of the first pixel, and boxes from its corner.
    to_pixels = np.column_stack([linear, matrix @ (0.5, 0.5, 1) - 0.5])
    picture = whole.picture
    if zoom < SMOOTHED_BELOW_ZOOM:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom)
    crop = cv2.warpAffine(picture, to_pixels, (side_px, side_px), borderValue=cv2.mean(picture))
    labels = []
    for each in whole.labels:
        box = _mapped(each.box.clipped(*size), matrix)
        if (seen := box.clipped(side_px, side_px)).area >= 1:
            is_scrap = seen.area < LEAST_VISIBLE * box.area or max(seen.w, seen.h) < LEAST_SIDE_PX
            labels.append(LabelledBox(seen, each.label, each.crowd or is_scrap))
    return Example(crop, labels, whole.unlabelled)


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
