"""Numbered sets of cells, all measured at once over one list."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.grid import square

OUTLINE_CELLS = 2  # each way
SAMPLE_CELLS = 250


@dataclass(frozen=True, eq=False)
class Patches:
    shape: tuple[int, ...]  # of the picture
    cells: Array  # flat indices, rising
    owners: Array  # the patch of each cell, from 0 to count − 1
    count: int

    @classmethod
    def connected(cls, mask: Array, bridged: Array | None = None) -> Patches:
        """Of a uint8 mask. Cells that touch in the wider mask `bridged` are of one patch."""
        count, labels = cv2.connectedComponents(mask if bridged is None else bridged)
        cells = np.flatnonzero(mask > 0)
        return cls(mask.shape, cells, labels.take(cells).astype(np.intp) - 1, count - 1)

    @cached_property
    def rows_and_columns(self) -> tuple[Array, Array]:
        rows = self.cells // self.shape[1]
        return rows, self.cells - rows * self.shape[1]

    def only(self, chosen: Array) -> Patches:
        """By a flag for each patch."""
        if chosen.all():
            return self
        kept, numbers = chosen[self.owners], np.cumsum(chosen) - 1
        return Patches(self.shape, self.cells[kept], numbers[self.owners[kept]], int(chosen.sum()))

    @cached_property
    def sampled(self) -> Patches:
        """With about `SAMPLE_CELLS` of each large patch: enough for a mean or a share."""
        if len(self.cells) < 8 * SAMPLE_CELLS:
            return self
        # Steps of the golden ratio, in 16 bits, line up with no row or column.
        spread = self.cells.astype(np.uint16) * np.uint16(40_503)
        kept = np.flatnonzero(spread < (65_536 * SAMPLE_CELLS // self.areas).take(self.owners))
        return Patches(self.shape, self.cells.take(kept), self.owners.take(kept), self.count)

    def of(self, plane: Array) -> Array:
        return np.asarray(plane.take(self.cells))

    def slopes(self, plane: Array) -> Array:
        """(2, n): across and down at each cell, over a span that takes in an outline's blur."""
        reach = OUTLINE_CELLS * np.array([[1], [self.shape[1]]])
        ahead, behind = (plane.take(self.cells + step, mode="clip") for step in (reach, -reach))
        return np.asarray(ahead - behind)

    @cached_property
    def areas(self) -> Array:
        return np.bincount(self.owners, None, self.count)

    def total(self, values: Array) -> Array:
        """Of a value for each cell."""
        return np.bincount(self.owners, values, self.count)

    def mean(self, values: Array) -> Array:
        return np.asarray(self.total(values) / self.areas)

    def peak(self, values: Array) -> Array:
        """Of values that are not negative."""
        peaks = np.zeros(self.count, values.dtype)
        np.maximum.at(peaks, self.owners, values)
        return peaks

    @cached_property
    def boxes(self) -> Array:
        """(count, 4) of x, y, w, h."""
        axes, far = self.rows_and_columns, max(self.shape)
        top, left = (far - self.peak(far - axis) for axis in axes)
        bottom, right = (self.peak(axis) + 1 for axis in axes)
        return np.array([left, top, right - left, bottom - top], float).T

    def mask(self, margin: int = 0) -> Array:
        mask = np.zeros(self.shape, np.uint8)
        mask.ravel()[self.cells] = 255
        return cv2.dilate(mask, square(margin))

    def rims(self, outside: Array) -> Patches:
        """The cells next to each patch, where the uint8 mask `outside` is clear."""
        width = self.shape[1]
        first, stop = max(self.cells[0] // width - 1, 0), self.cells[-1] // width + 2
        labels = np.zeros(outside[first:stop].shape, np.uint16)
        labels.ravel()[self.cells - first * width] = self.owners + 1
        grown = cv2.dilate(labels, square(1))
        cells = np.flatnonzero((grown != labels) & (outside[first:stop] == 0))
        owners = grown.take(cells).astype(np.intp) - 1
        return Patches(self.shape, cells + first * width, owners, self.count)
