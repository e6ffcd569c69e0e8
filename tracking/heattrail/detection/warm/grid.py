"""The coarser picture on which the detector works. Its pixels are called cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.palettes import find_palette, without_palette
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box

WHOLE_PIXELS = 115_000  # 384×288 stays whole; binning costs a quarter, and lowers the noise
MOST_CELLS = 330_000  # 1280×1024 is only halved, so that a body of 4 px still covers four cells
LEAST_SIDE = 8  # cells; fewer leave no background around a body
LARGEST_READING = 1e8  # a larger float is a mark for no reading, and its powers would overflow

Polygon = Sequence[tuple[float, float]]


class Grid:
    def __init__(self, frame: Frame) -> None:
        self._format = frame.pixels.shape, frame.pixels.dtype
        # Chosen once, since another choice would change every cell.
        self._palette = find_palette(frame.pixels) if frame.is_color else None
        pixels = frame.width * frame.height
        self.cell_px = max(math.ceil(math.sqrt(pixels / MOST_CELLS)), 1 + (pixels > WHOLE_PIXELS))
        self.shape = frame.height // self.cell_px, frame.width // self.cell_px
        if min(self.shape) < LEAST_SIDE:
            raise InputError(
                f"A picture of {frame.width}×{frame.height} is too small for the warm detector. "
                f"Give one of at least {LEAST_SIDE * self.cell_px} px each way."
            )

    def fits(self, frame: Frame) -> bool:
        return self._format == (frame.pixels.shape, frame.pixels.dtype)

    def picture(self, pixels: Array) -> Array:
        """A new float32 picture, in the frame's own units. NaN marks a cell without a reading."""
        rows, columns = self.shape
        pixels = pixels[: rows * self.cell_px, : columns * self.cell_px]
        if self._palette is not None:
            pixels = without_palette(pixels, self._palette)
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        if pixels.ndim == 3:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        if pixels.dtype == np.float32:
            return np.where(np.abs(pixels) < LARGEST_READING, pixels, np.float32("nan"))
        return pixels.astype(np.float32)

    def outside(self, polygons: Sequence[Polygon]) -> Array:
        """A uint8 mask of the cells that no polygon covers."""
        mask = np.full(self.shape, 255, np.uint8)
        for polygon in polygons:  # one at a time, or their overlaps would cancel
            corners = np.rint(np.array(polygon) / self.cell_px - 0.5).astype(np.int32)
            cv2.fillPoly(mask, [corners], 0)
        return mask

    def in_pixels(self, box: Array) -> Box:
        return Box(*(box * self.cell_px).tolist())


@cache
def square(reach: int) -> Array:
    """A kernel for dilation or erosion by `reach` cells."""
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
