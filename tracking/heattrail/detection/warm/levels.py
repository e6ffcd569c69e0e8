"""How the whole picture's levels relate to the background's: drift, jumps and contrast changes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from heattrail.arrays import Array

SAMPLES = 1500  # enough for the noise to within 5%
MAD_TO_SIGMA = 1.4826
MOST_REUSES, STILL_FITS = 3, 1.15  # a fit serves so many more frames, within so much of its noise
RAW_GAINS = 0.8, 1.25  # a flat-field correction bends raw counts by a few percent
STRETCHED_GAINS = 0.2, 20.0
BANDS = 16  # of grey, each with its own offset, as equalisation is no straight line
LEAST_BAND_SAMPLES = 8
MOST_BEND = 30  # grey levels; a sample further from the line is a body, or where one was
STRETCHED_NOISE = 0.6  # grey levels; a video codec hides the noise, and then moves in steps
COUNT_NOISE = 0.5
FLOAT_NOISE = 1e-3  # of the background's σ, for pictures that have no noise at all
TINY = 1e-12  # keeps squares within float32


def median(values: Array) -> float:
    """A tenth of the cost of `np.median` on a small array."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


@dataclass(frozen=True, slots=True, eq=False)
class ToneCurve:
    """From the background's levels to a picture's."""

    gain: float
    offset: float
    bend: Array | None = None  # added to the line, by grey level

    def __call__(self, plane: Array) -> Array:
        mapped: Array = cv2.addWeighted(plane, self.gain, plane, 0, self.offset)
        if self.bend is not None:
            mapped += cv2.LUT(cv2.convertScaleAbs(plane), self.bend)
        return mapped


class Levels:
    """`curve` and `noise`, which is a σ, belong to the last picture."""

    def __init__(self, first: Array, pixel_type: np.dtype[np.generic], cell_px: int) -> None:
        self.is_stretched = pixel_type == np.uint8
        self._least_noise = (
            STRETCHED_NOISE / math.sqrt(cell_px) if self.is_stretched else COUNT_NOISE
        )
        if pixel_type == np.float32:
            self._least_noise = max(FLOAT_NOISE * float(first.std()), TINY)
        # Steps of the golden ratio spread evenly, and line up with no row or column.
        spread = np.arange(SAMPLES) * (math.sqrt(5) - 1) / 2 % 1
        self.samples = np.unique((spread * first.size).astype(np.intp))
        self.curve, self.noise = ToneCurve(1.0, 0.0), self._least_noise
        self._reuses = MOST_REUSES

    def change(
        self, picture: Array, background: Array, occupied: Array, *, afresh: bool = False
    ) -> Array:
        """What is left of picture − background after the best fit, outside the `occupied` mask."""
        samples = self.samples[occupied.take(self.samples) == 0]
        if len(samples) < len(self.samples) / 10:
            samples = self.samples
        known, seen = background.take(samples), picture.take(samples)
        if (
            self.is_stretched
            and np.count_nonzero(unclipped := (seen > 0) & (seen < 255)) > len(seen) / 10
        ):
            known, seen = known[unclipped], seen[unclipped]
        self._reuses += 1
        if (
            afresh
            or self._reuses > MOST_REUSES
            or self._misfit(known, seen) > STILL_FITS * self.noise
        ):
            gain, offset = self._line(known, seen)
            bend = _bend(known, seen - gain * known - offset) if self.is_stretched else None
            self.curve, self._reuses = ToneCurve(gain, offset, bend), 0
            self.noise = self._misfit(known, seen)
        expected = self.curve(background)
        if self.is_stretched:
            expected.clip(0, 255, out=expected)
        return np.asarray(np.subtract(picture, expected, out=expected))

    def _misfit(self, known: Array, seen: Array) -> float:
        sigma = MAD_TO_SIGMA * median(np.abs(seen - self.curve(known[None])[0]))
        return max(sigma, self._least_noise)

    def _line(self, known: Array, seen: Array) -> tuple[float, float]:
        """The gain and offset of a straight line, refitted to the samples that lie near it."""
        lowest, highest = STRETCHED_GAINS if self.is_stretched else RAW_GAINS
        gain = 1.0
        for _ in range(5):
            error = seen - gain * known
            error = np.abs(error - median(error))
            sigma = max(MAD_TO_SIGMA * median(error), self._least_noise)
            near = error <= 3 * sigma
            x, y = known[near], seen[near]
            mean_x, mean_y = float(x.sum()) / len(x), float(y.sum()) / len(y)
            x, y = x - mean_x, y - mean_y
            # A scene with no more contrast than noise says nothing of the gain, which stays at 1.
            prior = len(x) * min(sigma, 2 * self.noise) ** 2
            slope = (float(x @ y) + prior) / (float(x @ x) + prior)
            before, gain = gain, min(max(slope, lowest), highest)
            if abs(gain / before - 1) < 0.01:
                break
        return gain, mean_y - gain * mean_x


def _bend(known: Array, error: Array) -> Array | None:
    """A float32 table of the median `error` at each grey level of the background."""
    near = np.abs(error) < MOST_BEND
    known, error = known[near], error[near]
    bands = (known.clip(0, 255) * (BANDS / 256)).astype(np.uint8)
    counts = np.bincount(bands)
    full = counts >= LEAST_BAND_SAMPLES
    if not full.any():
        return None
    middles = (np.cumsum(counts) - (counts + 1) // 2)[full]
    # One sort serves all bands, once they are set further apart than any error.
    errors = np.sort(bands * 1e3 + error)[middles] - np.flatnonzero(full) * 1e3
    greys = np.sort(known)[middles]
    return np.asarray(np.interp(np.arange(256), greys, errors), np.float32)
