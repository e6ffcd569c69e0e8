"""Tells a sensor's bad pixels from small hot things, by the glow that a lens gives the latter."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail.arrays import Array

STUCK_K = 2.0  # on even ground, no lens lets one pixel stand out so far from all around it
PEAK_TO_GLOW = 3.0  # the sharpest lens passes a quarter of a point's heat to the next pixel
BEYOND_ANY_C = 1e9  # OpenCV's filters make no promise about NaN

_SQUARE, _WIDE_SQUARE = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
_NEIGHBOURS = np.pad(np.zeros((1, 1), np.uint8), 1, constant_values=1)
_NEXT_RING = np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)


def is_alone(celsius: Array, x: int, y: int) -> bool:
    """A quick look at one pixel. Unless it is alone or saturated, it is not stuck."""
    around = celsius[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].tolist()
    own_c = celsius.item(y, x)
    return sum(abs(near_c - own_c) < STUCK_K for row in around for near_c in row) < 2


def without_stuck_pixels(celsius: Array, is_saturated: Array) -> Array:
    """They become NaN. Only neighbours that have a reading count, and a pixel with none stays."""
    # Bad pixels also come as clusters and columns, which then do not vouch for each other.
    is_solid = cv2.morphologyEx(is_saturated.view(np.uint8), cv2.MORPH_OPEN, _SQUARE).view(bool)
    is_thin = is_saturated & ~is_solid
    witnesses = np.where(is_thin, np.float32(np.nan), celsius)
    is_stuck = _too_hot(celsius, witnesses, is_thin) | _too_hot(-celsius, -witnesses, is_thin)
    return np.where(is_stuck, np.float32(np.nan), celsius) if is_stuck.any() else celsius


def _too_hot(celsius: Array, witnesses: Array, is_thin: Array) -> Array:
    highs, lows = np.fmax(witnesses, -BEYOND_ANY_C), np.fmin(witnesses, BEYOND_ANY_C)
    hottest, coldest = cv2.dilate(highs, _NEIGHBOURS), cv2.erode(lows, _NEIGHBOURS)
    # The glow of a line runs along it, so it is measured against the ground beside it.
    ground = np.where(is_thin, cv2.erode(lows, _WIDE_SQUARE), cv2.dilate(highs, _NEXT_RING))
    allowed_k = np.maximum((hottest - coldest) / 2, PEAK_TO_GLOW * (hottest - ground))
    return np.asarray((celsius > hottest + np.maximum(allowed_k, STUCK_K)) & (hottest >= coldest))
