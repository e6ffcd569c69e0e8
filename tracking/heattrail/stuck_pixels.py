"""Tells a sensor's bad pixels from small hot things, by the glow that a lens gives the latter."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail.arrays import Array

STUCK_K = 2.0  # on even ground, no lens lets one pixel stand out so far from all around it
PEAK_TO_GLOW = 3.0  # a sharp lens passes a quarter of a point's heat to the next pixel
LIMIT_TO_GLOW = 10.0  # for a cluster, since a real one at the limit must not be missed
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
    is_stuck = _stands_out(celsius) | _stands_out(-celsius) | _is_bad_cluster(celsius, is_saturated)
    return np.where(is_stuck, np.float32(np.nan), celsius) if is_stuck.any() else celsius


def _stands_out(celsius: Array) -> Array:
    highs, lows = np.fmax(celsius, -BEYOND_ANY_C), np.fmin(celsius, BEYOND_ANY_C)
    hottest, coldest = cv2.dilate(highs, _NEIGHBOURS), cv2.erode(lows, _NEIGHBOURS)
    glow_k = hottest - cv2.dilate(highs, _NEXT_RING)
    allowed_k = np.maximum(np.maximum((hottest - coldest) / 2, PEAK_TO_GLOW * glow_k), STUCK_K)
    return np.asarray((celsius > hottest + allowed_k) & (hottest >= coldest))


def _is_bad_cluster(celsius: Array, is_saturated: Array) -> Array:
    """A pair, speck or column at the sensor's limit, which hardly warms what lies beside it."""
    is_solid = cv2.morphologyEx(is_saturated.view(np.uint8), cv2.MORPH_OPEN, _SQUARE).view(bool)
    is_thin = is_saturated & ~is_solid
    others = np.where(is_thin, np.float32(np.nan), celsius)
    beside = cv2.dilate(np.fmax(others, -BEYOND_ANY_C), _NEIGHBOURS)
    glow_k = beside - cv2.erode(np.fmin(others, BEYOND_ANY_C), _WIDE_SQUARE)
    allowed_k = np.maximum(LIMIT_TO_GLOW * glow_k, STUCK_K)
    return np.asarray(is_thin & (glow_k >= 0) & (celsius > beside + allowed_k))
