"""Tells a thing that has cooled from one that fog or a cover has dimmed with all around it."""

from __future__ import annotations

import math

import numpy as np

from heattrail.arrays import Array

LEAST_PATCHES = 32
FINEST_K = 0.002
STEADY = 4.0  # surroundings can show a veil only if their pattern is so much above its changes
CLEAR_SHARE, OPAQUE_SHARE = 0.85, 0.25  # of the usual contrast
MEMORY_S = 600.0


class Veil:
    """It is given coarse pictures in °C, with NaN in the rule's own area."""

    def __init__(self) -> None:
        self._twists_k: Array | None = None
        self._usual_k, self._learned_s = np.zeros(2), 0.0  # the contrast, and its change
        self._share, self._level_c = 1.0, 0.0

    def see(self, around_c: Array, elapsed_s: float, *, is_alarm_on: bool) -> None:
        before_k, twists_k = self._twists_k, np.diff(np.diff(around_c, axis=0), axis=1)
        self._twists_k = twists_k  # which levels and ramps do not have
        if before_k is None or (known := np.isfinite(twists_k + before_k)).sum() < LEAST_PATCHES:
            return
        # Medians, since the hot thing's own glow and passers-by change some patches.
        now_k = np.median(np.abs([twists_k[known], (twists_k - before_k)[known]]), axis=1)
        if not (is_alarm_on and self._learned_s):
            self._learned_s = min(self._learned_s + elapsed_s, MEMORY_S)
            self._usual_k += min(elapsed_s / self._learned_s, 1) * (now_k - self._usual_k)
        contrast_k, change_k = self._usual_k
        is_steady = contrast_k > STEADY * max(change_k, FINEST_K)
        self._share = float(now_k[0] / contrast_k) if is_steady else 1.0
        self._level_c = float(np.median(around_c[np.isfinite(around_c)]))

    def hottest_behind_c(self, reading_c: float) -> float:
        if self._share >= CLEAR_SHARE:
            return reading_c
        if self._share < OPAQUE_SHARE:
            return math.inf
        return self._level_c + (reading_c - self._level_c) / self._share
