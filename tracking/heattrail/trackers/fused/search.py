"""Proposes places where a missing target may be."""

from __future__ import annotations

import math
from collections import deque

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.fused.sampling import Sampler

SAMPLES_PER_SIDE = 5
MAX_SAMPLES = 40_000
RARITY = 5.0  # how much a bin's share of the whole frame counts against it
# The best places are tried one a frame, and then the round starts again.
PLACES_PER_ROUND = 6
# A place is a known look-alike if it already had this share of its present likelihood while
# the target was seen elsewhere.
LOOK_ALIKE_SHARE = 0.7

PICTURE_SAMPLES, NEARBY_SAMPLES = 10, 26  # across the target, and to each side of it
NEARBY_PER_ROUND = 3

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class FrameSearch:
    """Anywhere in the frame, by the target's `own` histogram."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._tried: list[Box] = []
        self._look_alikes: Array | None = None
        self._drift_px = (0.0, 0.0)  # of the background since they were noted

    def camera_moved(self, dx: float, dy: float) -> None:
        self._drift_px = (self._drift_px[0] + dx, self._drift_px[1] + dy)

    def note_look_alikes(self, frame: Frame, own: Array, target: Box) -> None:
        """What looks like the target while that is in sight, such as a warm rock, is not it."""
        others = self._look_alikes = self._likelihoods(frame, own, target)
        others[_cells(target.grown(target.w / 2, target.h / 4), frame, others)] = 0
        self._drift_px = (0.0, 0.0)
        self._tried.clear()

    def is_look_alike(self, frame: Frame, own: Array, box: Box) -> bool:
        now = self._likelihoods(frame, own, box)
        cells = _cells(box, frame, now)
        return float(self._known(frame, now)[cells].sum()) > LOOK_ALIKE_SHARE * float(
            now[cells].sum()
        )

    def propose(self, frame: Frame, own: Array, last: Box) -> tuple[float, float]:
        """The untried centre at which a box like `last` holds most that is new and target-like."""
        now = self._likelihoods(frame, own, last)
        # What has moved on is forgotten, since the target may come that way.
        known = np.minimum(self._known(frame, now), cv2.dilate(now, _NEIGHBOURS))
        if math.hypot(*self._drift_px) < 1:
            self._look_alikes = known
        now -= LOOK_ALIKE_SHARE * known
        height, width = now.shape
        step_x, step_y = frame.width / width, frame.height / height
        size = (max(round(last.w / step_x), 1), max(round(last.h / step_y), 1))
        wide = (2 * size[0] + 1, 2 * size[1] + 1)
        fit: Array = cv2.blur(now, size, borderType=cv2.BORDER_CONSTANT)
        fit -= cv2.blur(now, wide, borderType=cv2.BORDER_CONSTANT)
        if len(self._tried) >= PLACES_PER_ROUND:
            self._tried.clear()
        for tried in self._tried:
            fit[_cells(tried.grown(tried.w / 2, tried.h / 2), frame, fit)] = -1
        row, column = divmod(int(fit.argmax()), width)
        self._tried.append(
            Box.around((column + 0.5) * step_x, (row + 0.5) * step_y, last.w, last.h)
        )
        return self._tried[-1].centre

    def _likelihoods(self, frame: Frame, own: Array, box: Box) -> Array:
        """A coarse map, high where a pixel is common in the target and rare in the frame."""
        step_px = max(
            math.sqrt(box.area) / SAMPLES_PER_SIDE,
            math.sqrt(frame.width * frame.height / MAX_SAMPLES),
            1.0,
        )
        size = (math.ceil(frame.width / step_px), math.ceil(frame.height / step_px))
        bins = self._sampler.convert(frame, cv2.resize(frame.pixels, size)).bins
        everywhere = cv2.calcHist([bins], [0], None, [len(own)], [0, len(own)]).ravel() / bins.size
        return np.asarray((own / (own + RARITY * everywhere + 0.01)).take(bins))

    def _known(self, frame: Frame, like: Array) -> Array:
        """The look-alikes where they lie now, on the grid of `like`."""
        if self._look_alikes is None:
            return np.zeros_like(like)
        height, width = like.shape
        dx, dy = self._drift_px[0] * width / frame.width, self._drift_px[1] * height / frame.height
        known = cv2.resize(self._look_alikes, (width, height))
        return cv2.warpAffine(known, np.array([[1, 0, dx], [0, 1, dy]]), (width, height))


class NearbySearch:
    """By the target's picture, for where its histogram is no different from much else."""

    def __init__(self, sampler: Sampler, frame: Frame, target: Box) -> None:
        self._sampler = sampler
        self._tried: deque[Box] = deque(maxlen=NEARBY_PER_ROUND - 1)
        self.learn(frame, target)

    def learn(self, frame: Frame, target: Box) -> None:
        aspect = min(max(math.sqrt(target.w / target.h), 0.5), 2.0)
        columns, rows = round(PICTURE_SAMPLES * aspect), round(PICTURE_SAMPLES / aspect)
        self._picture = self._sampler.levels(frame, target, columns, rows)

    def propose(self, frame: Frame, expected: Box, taken: Box | None) -> Box:
        """The place around `expected` that correlates best, other than those just tried."""
        rows, columns = self._picture.shape
        step_x, step_y, reach = expected.w / columns, expected.h / rows, NEARBY_SAMPLES
        area = expected.grown(reach * step_x, reach * step_y)
        levels = self._sampler.levels(frame, area, columns + 2 * reach, rows + 2 * reach)
        fit = cv2.matchTemplate(levels, self._picture, cv2.TM_CCOEFF_NORMED)
        for box in filter(None, (*self._tried, taken)):
            (x, y), (left, top) = box.centre, expected.centre
            x, y = reach + 0.5 + (x - left) / step_x, reach + 0.5 + (y - top) / step_y
            fit[Box.around(x, y, columns, rows).region(*fit.shape)] = -1
        column, row = cv2.minMaxLoc(fit)[3]
        self._tried.append(expected.moved((column - reach) * step_x, (row - reach) * step_y))
        return self._tried[-1]


def _cells(box: Box, frame: Frame, grid: Array) -> tuple[slice, slice]:
    height, width = grid.shape
    zoom_x, zoom_y = width / frame.width, height / frame.height
    on_grid = Box(box.x * zoom_x, box.y * zoom_y, box.w * zoom_x, box.h * zoom_y)
    return on_grid.grown(0.5, 0.5).region(width, height)
