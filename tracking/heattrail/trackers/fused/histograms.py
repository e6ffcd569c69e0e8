"""Which temperatures or colours are the target's, and which its surround's."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.geometry import Box
from heattrail.trackers.fused.sampling import Sampler

CORE_SHARE = 0.65  # of each side; the middle of a box is surer to be target, and counts again
CORE_WEIGHT = 2.0
SURROUND_SIDES = 1.0
SURROUND_SPEEDUP = 2.0  # the surround changes faster than the target

# From the counts in the core, in the box, and in the box with its surround.
_INSIDE_AND_AROUND = np.array([[CORE_WEIGHT, 1, 0], [0, -1, 1]], np.float32)


@dataclass(frozen=True, slots=True)
class Histograms:
    """Of one place. Each sums to 1, or to 0 if it is empty."""

    inside: Array
    around: Array
    own: Array  # what the box has more of than its surround: the target without its background


def measure(sampler: Sampler, bins: Array, box: Box, picture: Box) -> Histograms:
    """`box` and the `picture`'s outline are in the coordinates of `bins`."""
    rows, columns = picture.region(len(bins), len(bins))
    seen, bin_count = bins[rows, columns], sampler.bin_count
    left, top, right, bottom = box.moved(-columns.start - 0.5, -rows.start - 0.5).xyxy
    inset, margin = (1 - CORE_SHARE) / 2, SURROUND_SIDES * math.sqrt(box.area)
    counts = np.zeros((3, bin_count), np.float32)
    for row, (x, y) in enumerate(((-inset * box.w, -inset * box.h), (0, 0), (margin, margin))):
        x0, y0, x1, y1 = (max(math.ceil(n), 0) for n in (left - x, top - y, right + x, bottom + y))
        if (part := seen[y0:y1, x0:x1]).size:
            counts[row] = cv2.calcHist([part], [0], None, [bin_count], [0, bin_count]).ravel()
    both: Array = _INSIDE_AND_AROUND @ counts
    if sampler.has_ordered_bins:  # so that a level on the edge of two bins does not flicker
        both = cv2.GaussianBlur(both, (3, 1), 0, borderType=cv2.BORDER_CONSTANT)
    both /= both.sum(axis=1, keepdims=True) + 1e-6
    inside, around = both
    excess = np.maximum(inside - around, 0)
    return Histograms(inside, around, excess * (1 / max(float(excess.sum()), 1e-6)))


class HistogramModel:
    def __init__(self, seed: Histograms) -> None:
        self._inside, self._around, self.own = seed.inside, seed.around, seed.own
        self._seed_own = seed.own
        self.learn(seed, 0.0)

    def learn(self, seen: Histograms, rate: float) -> None:
        self._inside = self._inside + rate * (seen.inside - self._inside)
        self._around = self._around + SURROUND_SPEEDUP * rate * (seen.around - self._around)
        self.own = self.own + rate * (seen.own - self.own)
        # For each bin, the chance that a pixel in it is the target's.
        self.likelihood: Array = self._inside / (self._inside + self._around + 1e-4)
        self._roots = np.sqrt([self.own, self._seed_own])

    def spill(self, seen: Histograms) -> float:
        """How much the surround looks like the target: near 0 where the target stands out."""
        return float(seen.around @ self.likelihood) / (float(self.own @ self.likelihood) + 1e-6)

    def similarity(self, seen: Histograms) -> float:
        """The Bhattacharyya coefficient with the recent target or the seed: the higher."""
        return float((self._roots @ np.sqrt(seen.own)).max())
