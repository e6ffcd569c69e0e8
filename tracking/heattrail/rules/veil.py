"""Tells a thing that has cooled from one that fog or a cover has dimmed with all around it."""

from __future__ import annotations

import math

import numpy as np

from heattrail.arrays import Array

LEAST_CONTRAST_K = 0.1  # of surroundings that can show a veil at all
LEAST_PATCHES = 32
CLEAR_SHARE, OPAQUE_SHARE = 0.85, 0.25  # of the usual contrast
MEMORY_S = 600.0  # so a scene that has itself grown dull holds an alarm for minutes, not for ever


class Veil:
    """It is given coarse pictures in °C, with NaN in the rule's own area."""

    def __init__(self) -> None:
        self._usual_k: float | None = None
        self._share, self._level_c = 1.0, 0.0

    def see(self, around_c: Array, elapsed_s: float) -> None:
        twists_k = np.abs(np.diff(np.diff(around_c, axis=0), axis=1))  # no ramp has any
        twists_k = twists_k[np.isfinite(twists_k)]
        if len(twists_k) < LEAST_PATCHES:
            return
        # The median, since the hot thing's own glow and passers-by change some of them.
        contrast_k, self._level_c = float(np.median(twists_k)), float(np.nanmedian(around_c))
        usual_k = contrast_k if self._usual_k is None else self._usual_k
        self._share = contrast_k / usual_k if usual_k > LEAST_CONTRAST_K else 1.0
        self._usual_k = usual_k + (contrast_k - usual_k) * min(elapsed_s / MEMORY_S, 1)

    def hottest_behind_c(self, reading_c: float) -> float:
        if self._share >= CLEAR_SHARE:
            return reading_c
        if self._share < OPAQUE_SHARE:
            return math.inf
        return self._level_c + (reading_c - self._level_c) / self._share
