"""Cuts patches of a fixed size out of frames, in units that are set by the seed."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.contrast import stretch_limits
from heattrail.frame import Frame
from heattrail.geometry import Box

LEVEL_BINS = 128
BINS_OVER_CONTRAST = 32
# Fine enough to tell two people 2 K apart, and no finer than a sensor's noise.
FINEST_BIN_K, WIDEST_BIN_K = 0.1, 0.6
# The least contrast that is stretched to 1, so that noise alone never looks like structure.
LEAST_CONTRAST_K, LEAST_CONTRAST_STEPS = 1.0, 16.0
COLOR_LEVELS = 16
CHROMA_SCALE = 1 / 64
# Beyond this many pixels for each sample, single samples would flicker, so four are averaged.
ALIASING_AREA = 2.5
# Levels fold back a margin, in contrasts, past the level that this share of the target lies within.
FOLD_SHARE, FOLD_MARGIN = 0.98, 0.1
LEVEL_LIMIT = 1000.0  # in contrasts; keeps squares finite

_COLOR_STEP = (np.arange(256) // (256 // COLOR_LEVELS)).astype(np.uint8)
_COLOR_STRIDES = np.array([[COLOR_LEVELS**2, COLOR_LEVELS, 1]], np.float32)
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True, slots=True)
class Patch:
    levels: Array  # float32; 0 is the seed's level, and 1 its contrast with its surround
    bins: Array  # uint16
    chroma: tuple[Array, ...] = ()  # two float32 planes, for colour


class Sampler:
    """`level_offset` is what the sensor's level has risen by since the seed."""

    def __init__(self, seed: Frame, box: Box, feature: str) -> None:
        self._feature = feature
        self.level_offset = 0.0
        self._fold: float | None = None
        # Grey video is often stored as colour, and would get only COLOR_LEVELS bins.
        self._is_color = feature == "color" and bool(
            np.ptp(seed.pixels[::7, ::7], axis=2).max() > 8
        )
        self.bin_count = COLOR_LEVELS**3 if self._is_color else LEVEL_BINS
        self.has_ordered_bins = not self._is_color
        self.is_absolute = feature in ("temperature", "counts")  # no light or contrast moves it

        low, self._ground, high = self._percentiles(
            seed, box.grown(box.w / 2, box.h / 2), 1, 50, 99
        )
        core_low, core_high = self._percentiles(seed, box.grown(-box.w / 6, -box.h / 6), 2, 98)
        low, high = min(low, core_low), max(high, core_high)
        self._middle = (core_low + core_high) / 2
        if feature == "temperature":
            self._contrast = max(high - low, LEAST_CONTRAST_K)
            width = min(max(self._contrast / BINS_OVER_CONTRAST, FINEST_BIN_K), WIDEST_BIN_K)
        elif feature == "counts" and seed.pixels.dtype == np.float32:
            self._contrast = max(high - low, 1e-4 * (1 + abs(high)))
            width = self._contrast / BINS_OVER_CONTRAST
        else:
            self._contrast = max(high - low, LEAST_CONTRAST_STEPS)
            width = max(self._contrast / BINS_OVER_CONTRAST, 2.0)
        self._bins_per_contrast = self._contrast / max(
            width, 2 * (core_high - core_low) / LEVEL_BINS
        )

    def fold_beyond(self, own: Array) -> None:
        """Make whatever is even hotter than the target, whose histogram is `own`, look cooler.

        A warm head before a hot tanker then keeps the outline that it had before a cold wall.
        For a target that is colder than its ground, it is the other way round.
        """
        if not self.is_absolute:
            return
        below = own.cumsum()
        is_warm = self._ground < self._middle
        edge = int(below.searchsorted(FOLD_SHARE if is_warm else 1 - FOLD_SHARE))
        self._fold = None
        if 0 < edge < LEVEL_BINS - 1:
            level = (edge - LEVEL_BINS / 2) / self._bins_per_contrast
            self._fold = level + (FOLD_MARGIN if is_warm else -FOLD_MARGIN)

    def cut(self, frame: Frame, area: Box, samples: int) -> Patch:
        """`area` as `samples` × `samples`. Beyond the picture, its edge is repeated."""
        return self.convert(frame, _resampled(frame, area, samples, samples))

    def levels(self, frame: Frame, area: Box, columns: int, rows: int) -> Array:
        """Like a cut's levels, but never folded."""
        return self._scaled(frame, _resampled(frame, area, columns, rows))

    def _scaled(self, frame: Frame, pixels: Array) -> Array:
        levels = self._levels(frame, pixels)
        levels -= self._middle + self.level_offset
        levels *= 1 / self._contrast
        if frame.is_raw:
            # A pixel without a reading passes for background.
            cv2.patchNaNs(levels, (self._ground - self._middle) / self._contrast)
            levels.clip(-LEVEL_LIMIT, LEVEL_LIMIT, out=levels)
        return levels

    def convert(self, frame: Frame, pixels: Array) -> Patch:
        """`pixels` are some of `frame`'s."""
        levels = self._scaled(frame, pixels)
        if not self._is_color:
            # OpenCV's conversion saturates at 0, so only the top needs a limit.
            bins = cv2.addWeighted(
                levels, self._bins_per_contrast, levels, 0, LEVEL_BINS / 2, dtype=cv2.CV_16U
            )
            return Patch(self._folded(levels), np.minimum(bins, LEVEL_BINS - 1, out=bins))
        bins = cv2.transform(cv2.LUT(pixels, _COLOR_STEP).astype(np.uint16), _COLOR_STRIDES)
        _, *chroma = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb))
        return Patch(levels, bins, tuple(plane * np.float32(CHROMA_SCALE) for plane in chroma))

    def _folded(self, levels: Array) -> Array:
        if self._fold is None:
            return levels
        ground = (self._ground - self._middle) / self._contrast
        nearer, farther = (np.minimum, np.maximum) if ground < 0 else (np.maximum, np.minimum)
        return np.asarray(nearer(levels, farther(2 * self._fold - levels, ground)))

    def _levels(self, frame: Frame, pixels: Array) -> Array:
        """A new float32 plane, in the feature's own units."""
        if self._feature == "temperature" and frame.calibration is not None:
            return frame.calibration.to_celsius(pixels)
        if frame.is_color:
            return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
        levels = pixels.astype(np.float32)
        if self._feature == "brightness" and frame.is_raw:
            black, white = stretch_limits(frame)
            return np.asarray(((levels - black) * (255 / (white - black))).clip(0, 255))
        return levels

    def _percentiles(self, frame: Frame, box: Box, *shares: float) -> list[float]:
        levels = self._levels(frame, frame.pixels[box.region(frame.width, frame.height)])
        return [float(value) for value in np.percentile(levels[np.isfinite(levels)], shares)]


def _resampled(frame: Frame, area: Box, columns: int, rows: int) -> Array:
    fine = 2 if area.area > ALIASING_AREA * columns * rows else 1
    size = (fine * columns, fine * rows)
    step_x, step_y = area.w / size[0], area.h / size[1]
    to_frame = np.array(
        [[step_x, 0, area.x + (step_x - 1) / 2], [0, step_y, area.y + (step_y - 1) / 2]]
    )
    pixels = cv2.warpAffine(frame.pixels, to_frame, size, None, _WARP, cv2.BORDER_REPLICATE)
    return cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA) if fine > 1 else pixels
