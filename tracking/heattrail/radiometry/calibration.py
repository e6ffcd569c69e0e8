"""What every calibration offers, and those that need no physics."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.errors import InputError

ZERO_C_IN_K = 273.15
COUNT_LEVELS = 65_536
MAX_14_BIT_COUNT = 2**14 - 1
# Where that count means less, it lies among everyday readings, and is no 14-bit camera's limit.
_LOWEST_14_BIT_LIMIT_C = 100.0


class Calibration(ABC):
    """Subclasses are frozen dataclasses, so equal calibrations share their cached tables."""

    pixel_type: ClassVar[type[np.generic]]

    @abstractmethod
    def to_celsius(self, pixels: Array) -> Array:
        """float32 °C of the same shape, NaN where a pixel has no temperature."""

    @property
    def range_c(self) -> tuple[float, float]:
        """The lowest and highest temperature that it can give."""
        return -ZERO_C_IN_K, math.inf

    def is_saturated(self, pixels: Array) -> Array:
        """Which pixels are at the top of the range. Their temperature means "at least"."""
        return np.zeros(pixels.shape, bool)


@dataclass(frozen=True, kw_only=True)
class CountCalibration(Calibration):
    """Converts 16-bit counts through one table."""

    max_count: int | None = None  # where the camera saturates, if that is known
    no_data_count: int | None = None  # marks the pixels that have no reading
    pixel_type = np.uint16

    @abstractmethod
    def kelvin(self, counts: Array) -> Array:
        """The formula itself, on float64 counts; NaN where it has no answer."""

    def to_celsius(self, pixels: Array) -> Array:
        table = _celsius_table(self)
        is_picture = pixels.ndim == 2 and pixels.dtype == np.uint16 and pixels.size
        return np.asarray(cv2.LUT(pixels, table) if is_picture else table.take(pixels))

    @property
    def range_c(self) -> tuple[float, float]:
        return _range_c(self)

    def is_saturated(self, pixels: Array) -> Array:
        top = self.max_count or COUNT_LEVELS - 1
        # Files seldom say that their 16-bit pixels hold 14-bit counts.
        may_be_14_bit = self.max_count is None and pixels.max(initial=0) == MAX_14_BIT_COUNT
        if may_be_14_bit and _celsius_table(self)[MAX_14_BIT_COUNT] > _LOWEST_14_BIT_LIMIT_C:
            top = MAX_14_BIT_COUNT
        saturated = np.asarray(pixels >= top)
        if self.no_data_count is not None:
            saturated &= pixels != self.no_data_count
        return saturated


@lru_cache(maxsize=16)
def _celsius_table(calibration: CountCalibration) -> Array:
    with np.errstate(all="ignore"):
        kelvin = calibration.kelvin(np.arange(COUNT_LEVELS, dtype=np.float64))
        table = (kelvin - ZERO_C_IN_K).astype(np.float32)
        table[~(np.isfinite(table) & (kelvin > 0))] = np.nan
    if calibration.no_data_count is not None:
        table[calibration.no_data_count] = np.nan
    return table


@lru_cache(maxsize=16)
def _range_c(calibration: CountCalibration) -> tuple[float, float]:
    table = _celsius_table(calibration)[: (calibration.max_count or COUNT_LEVELS) + 1]
    return round(float(np.fmin.reduce(table)), 2), round(float(np.fmax.reduce(table)), 2)


@dataclass(frozen=True)
class LinearCalibration(CountCalibration):
    """For cameras that work out temperatures themselves: °C = count × scale + offset."""

    kelvin_per_count: float
    offset_c: float = -ZERO_C_IN_K  # the temperature of count 0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.kelvin_per_count) and 0 < self.kelvin_per_count <= 1):
            raise InputError(
                f"scale is {self.kelvin_per_count:g}. Give kelvin per count, above 0 and "
                "at most 1, such as 0.01 or 0.04."
            )

    def kelvin(self, counts: Array) -> Array:
        return counts * self.kelvin_per_count + (self.offset_c + ZERO_C_IN_K)


_HOTTEST_READING_C = 5000.0
# celsius = (value − zero) × step
_UNITS = {"celsius": (0.0, 1.0), "kelvin": (ZERO_C_IN_K, 1.0), "fahrenheit": (32.0, 5 / 9)}


@dataclass(frozen=True)
class UnitCalibration(Calibration):
    """For float pictures, which hold temperatures already."""

    unit: str
    pixel_type = np.float32

    def __post_init__(self) -> None:
        if self.unit not in _UNITS:
            raise InputError(f"unit is {self.unit!r}. Choose from {', '.join(_UNITS)}.")

    def to_celsius(self, pixels: Array) -> Array:
        zero, step = _UNITS[self.unit]
        return _only_readings((pixels - np.float32(zero)) * np.float32(step))


@dataclass(frozen=True)
class WideCalibration(Calibration):
    """As `LinearCalibration`, for signed or wider counts, which frames hold as floats."""

    kelvin_per_count: float
    offset_c: float = -ZERO_C_IN_K
    pixel_type = np.float32

    def to_celsius(self, pixels: Array) -> Array:
        step, offset_c = np.float32(self.kelvin_per_count), np.float32(self.offset_c)
        return _only_readings(pixels * step + offset_c)


def _only_readings(celsius: Array) -> Array:
    """Mosaics mark missing data with values such as −9999 or 3.4e38, which are no temperature."""
    real = (celsius > -ZERO_C_IN_K) & (celsius < _HOTTEST_READING_C)
    return np.where(real, celsius, np.float32(np.nan))
