"""What targets look like: histograms of temperature, counts, grey or colour."""

from __future__ import annotations

from typing import Protocol

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame

# Each box is sampled on this grid, with a ring around it that shows the background.
COLUMNS, ROWS, RING = 14, 32, 4
BIN_K = 0.5
GREY_LEVELS_PER_BIN = 8
COUNT_BINS_OVER_FIRST_TARGET = 24
LEVEL_BINS = 128  # they wrap around, so that no target is too hot or too cold for them
COLOR_BINS = 8**3

# Clothes are mostly dull, and RGB bins are too coarse near grey to tell them apart.
CHROMA_STEP = 5
_CHROMA = ((np.arange(256) - 128) / CHROMA_STEP + 3.5).clip(0, 7)
_YCC_LEVELS = np.dstack([np.arange(256) // 32, _CHROMA, _CHROMA]).astype(np.uint8)

_SPARSE = slice(None, None, 16), slice(None, None, 16)
_ACROSS = (np.arange(-RING, COLUMNS + RING) + 0.5) / COLUMNS
_DOWN = (np.arange(-RING, ROWS + RING) + 0.5) / ROWS
_INSIDE = np.outer((_DOWN > 0) & (_DOWN < 1), (_ACROSS > 0) & (_ACROSS < 1))
# Parts 0 and 1 are the upper and lower half of the box, since coat and trousers differ.
_PART = np.where(_INSIDE, (_DOWN > 0.5)[:, None], 2)
_WEIGHT = np.where(_INSIDE, 1 - (2 * _ACROSS - 1) ** 2, 1.0)


class Appearance(Protocol):
    """A measure by which targets are told apart. A target keeps a running mean of its rows."""

    def describe(self, frame: Frame, boxes: Array) -> Array:
        """A row of numbers for each of the (n, 4) boxes of x, y, w, h."""

    def distances(self, first: Array, second: Array) -> Array:
        """Between each row of one and each row of the other, from 0 for alike to 1."""


class Histograms:
    """Those of a box's upper and lower half, less what is as common around it.

    With `plain` it is the whole box's, background and all, and colour is RGB.
    """

    def __init__(self, *, plain: bool = False) -> None:
        self._plain = plain
        self._counts_per_bin: float | None = None

    def distances(self, first: Array, second: Array) -> Array:
        """Hellinger's: √(1 − ρ)."""
        return np.asarray(np.sqrt((1 - np.sqrt(first) @ np.sqrt(second).T).clip(0, 1)))

    def describe(self, frame: Frame, boxes: Array) -> Array:
        x, y, w, h = boxes.T[:, :, None]
        columns = (x + w * _ACROSS).clip(0, frame.width - 1).astype(np.intp)
        rows = (y + h * _DOWN).clip(0, frame.height - 1).astype(np.intp)
        places = rows[:, :, None] * frame.width + columns[:, None, :]
        pixels = frame.pixels.reshape(-1, *frame.pixels.shape[2:]).take(places, axis=0)
        bins, size = self._bins(frame, pixels)
        slots = (np.arange(len(boxes))[:, None, None] * 3 + _PART) * size + bins
        weights = None if self._plain else np.broadcast_to(_WEIGHT, slots.shape).ravel()
        counts: Array = np.bincount(slots.ravel(), weights, len(boxes) * 3 * size).astype(
            np.float32
        )
        if not frame.is_color:  # a level near a bin's edge must not count as another level
            counts = cv2.blur(counts.reshape(-1, size), (3, 1))
        parts = _shares(counts.reshape(len(boxes), 3, size))
        own, around = parts[:, :2], parts[:, 2:]
        if self._plain:
            return _shares(own.sum(axis=1))
        return _shares(own * own / (own + around + 1e-9)).reshape(len(boxes), -1) / 2

    def _bins(self, frame: Frame, pixels: Array) -> tuple[Array, int]:
        if frame.is_color:
            if self._plain:
                levels: Array = pixels >> 5
            else:
                ycc = cv2.cvtColor(pixels.reshape(-1, _ACROSS.size, 3), cv2.COLOR_BGR2YCrCb)
                levels = cv2.LUT(ycc, _YCC_LEVELS).reshape(pixels.shape)
            return levels.astype(np.intp) @ np.array([64, 8, 1]), COLOR_BINS
        if not frame.is_raw:
            return pixels // GREY_LEVELS_PER_BIN, LEVEL_BINS
        values = pixels if frame.calibration is None else frame.calibration.to_celsius(pixels)
        # From the scene's own level, since a flat-field correction moves every pixel alike.
        scene = frame.levels(_SPARSE)
        scene = scene[np.isfinite(scene)]
        level = np.median(scene) if scene.size else 0.0
        values = np.nan_to_num(values.astype(np.float32) - level, posinf=0, neginf=0)
        if frame.calibration is not None:
            width = BIN_K
        else:
            spread = float(np.ptp(values[0])) or 1.0
            self._counts_per_bin = self._counts_per_bin or spread / COUNT_BINS_OVER_FIRST_TARGET
            width = self._counts_per_bin
        return (values // width % LEVEL_BINS).astype(np.intp), LEVEL_BINS


def _shares(counts: Array) -> Array:
    return np.asarray(counts / (counts.sum(axis=-1, keepdims=True) + 1e-9))
