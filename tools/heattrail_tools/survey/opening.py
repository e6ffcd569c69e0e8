"""The empty scene behind an animal that is there as a recording begins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from heattrail import Frame
from heattrail.arrays import Array

SWAY = 0.03  # of the picture's width: how far a plant may lean
MISFITS = 9.0  # times the median misfit between two pictures, which is 6 σ of noise
LEAST_PIXELS = 4  # fewer are noise
RIM_SHARE = 0.5  # of a warm spot's longer side: the cooler parts and the blur of its body


def emptied(first: Frame, later: Sequence[Frame]) -> Frame | None:
    """`first`, with each warm spot that later leaves painted over. None if there is no such spot.

    A swaying plant does not count, since it never leaves its neighbourhood.
    """
    if len(later) < 2 or np.isnan(first.pixels).any():
        return None
    plane = _plane(first.pixels)
    pictures = [_levelled(frame.pixels, first.pixels) for frame in later]
    reach = np.ones((2 * max(round(SWAY * first.width), 1) + 1,) * 2, np.uint8)
    nearby = np.array([cv2.dilate(_plane(picture), reach) for picture in pictures])
    misfit = np.median([np.median(np.abs(_plane(picture) - plane)) for picture in pictures])
    step = 0 if first.pixels.dtype == np.float32 else 1  # of the pixels' own rounding
    # The second least, so that one odd picture decides nothing.
    gone = plane > np.sort(nearby, axis=0)[1] + MISFITS * max(float(misfit), step)
    spots = cv2.connectedComponentsWithStats(gone.astype(np.uint8))[2][1:]
    pixels = first.pixels.copy()
    for x, y, w, h, area in spots.tolist():
        if area >= LEAST_PIXELS:
            rim = 2 + round(RIM_SHARE * max(w, h))
            region = np.s_[max(y - rim, 0) : y + h + rim, max(x - rim, 0) : x + w + rim]
            order = np.argsort([picture[region].mean() for picture in pictures])
            pixels[region] = pictures[order[1]][region]
    return None if np.array_equal(pixels, first.pixels) else replace(first, pixels=pixels)


def _plane(pixels: Array) -> Array:
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels
    return grey.astype(np.float32)


def _levelled(pixels: Array, model: Array) -> Array:
    """At the level of `model` and, where automatic contrast may have acted, with its spread."""
    own, wanted = (np.percentile(p[::2, ::2], (25, 50, 75)) for p in (pixels, model))
    gain = (np.ptp(wanted) + 1) / (np.ptp(own) + 1) if model.dtype == np.uint8 else 1.0
    levelled = (pixels - own[1]) * gain + wanted[1]
    if model.dtype != np.float32:
        levelled = levelled.round().clip(0, np.iinfo(model.dtype).max)
    return np.asarray(levelled, model.dtype)
