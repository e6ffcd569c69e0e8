"""The detector: its response to temperature, its blur, its noise and its drift."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator

from heattrail import FlirCalibration
from heattrail.arrays import Array
from heattrail.radiometry import ZERO_C_IN_K
from heattrail_drivers.sim.camera import HEIGHT, WIDTH

FPS = 30.0
MAX_COUNTS = 2**14 - 1
# 0.024 K a count at 20 °C, and full scale at 177 °C.
CALIBRATION = FlirCalibration(
    planck_r1=16_000.0,
    planck_r2=0.04,
    planck_b=1500.0,
    planck_f=1.0,
    planck_o=-1500.0,
    max_count=MAX_COUNTS,
)
COUNTS_PER_K = 42.0  # at 20 °C
TEMPORAL_NOISE_K = 0.04
PIXEL_PATTERN_K = 0.02
COLUMN_PATTERN_K = 0.025
BLUR_SIGMA_PX = 0.75
BLUR_REACH_PX = 2

_BLUR = cv2.getGaussianKernel(2 * BLUR_REACH_PX + 1, BLUR_SIGMA_PX, cv2.CV_32F)
_PIXELS = WIDTH * HEIGHT
WANDER_K, WANDER_S = 1.5, 600.0  # the whole picture's slow swing, and its period
SAG_K = 2.0  # the most that the level falls or rises between corrections
CORNERS_K = 0.5  # how much further the corners go, as the housing warms
COLUMNS_K = 0.08  # σ of the stripes that each correction leaves


def to_counts(celsius: Array) -> Array:
    """Counts are linear in radiance, so surfaces are blended and blurred in counts."""
    return CALIBRATION.counts(celsius).astype(np.float32)


def to_celsius(counts: Array) -> Array:
    return CALIBRATION.kelvin(counts.astype(np.float64)) - ZERO_C_IN_K


def warmer_counts(jump_k: float) -> Array:
    """An int16 table from each count to the one that reads `jump_k` higher."""
    celsius = np.arange(-100.0, 200.0, 0.25)
    table = np.interp(np.arange(MAX_COUNTS + 1), to_counts(celsius), to_counts(celsius + jump_k))
    return np.asarray(np.rint(table), np.int16)


def blur_in_place(plane: Array) -> None:
    cv2.sepFilter2D(plane, -1, _BLUR, _BLUR, dst=plane, borderType=cv2.BORDER_REPLICATE)


class Sensor:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])  # a stream apart from the scene's
        pattern_k = rng.standard_normal((HEIGHT, WIDTH), np.float32) * PIXEL_PATTERN_K
        pattern_k += rng.standard_normal(WIDTH, np.float32) * COLUMN_PATTERN_K
        self._pattern = np.rint(pattern_k * COUNTS_PER_K).astype(np.int16)
        # Fresh noise would cost more than the rest of a frame, so frames take slices of a bank.
        bank_k = rng.standard_normal(3 * _PIXELS, np.float32) * TEMPORAL_NOISE_K
        self._bank = np.rint(bank_k * COUNTS_PER_K).astype(np.int16)

    def read(self, signal: Array, index: int) -> Array:
        """uint16 counts from the clean int16 `signal`, whose memory they take over."""
        # Squaring keeps the grain from drifting steadily. Odd and even frames start in different
        # parts of the bank, so that neighbours never share a slice.
        start = index**2 * 2_654_435_761 % 4_294_967_291 % _PIXELS + index % 2 * _PIXELS
        signal += self._bank[start : start + _PIXELS].reshape(HEIGHT, WIDTH)
        signal += self._pattern
        np.clip(signal, np.int16(0), np.int16(MAX_COUNTS), out=signal)
        return signal.view(np.uint16)


class Drift:
    """An uncooled camera's slow error, and the flat-field corrections that reset it."""

    def __init__(self, rng: Generator) -> None:
        self._period = round(rng.uniform(40, 60) * FPS)
        self._frozen = round(rng.uniform(0.5, 3.0) * FPS)  # the last frames of each period
        self._seed = int(rng.integers(2**32))
        down, across = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
        self._corners = ((down**2 + across**2) / 2 * CORNERS_K * COUNTS_PER_K).astype(np.float32)

    def shown(self, index: int) -> int:
        """The frame whose picture shows at `index`."""
        return index - max(index % self._period - (self._period - self._frozen), 0)

    def error_counts(self, index: int) -> Array:
        """int16, to add to the picture."""
        corrections, since = divmod(index, self._period)
        rng, share = np.random.default_rng([self._seed, corrections]), since / self._period
        level_k = WANDER_K * math.sin(math.tau * index / FPS / WANDER_S)
        level_k += share * SAG_K * rng.uniform(0.5, 1) * float(rng.choice([-1, 1]))
        error = share * self._corners
        error += (level_k + COLUMNS_K * rng.standard_normal(WIDTH, np.float32)) * COUNTS_PER_K
        return np.asarray(np.rint(error, out=error), np.int16)
