"""FLIR's formula: Planck's law, less what the air, a window and reflections add."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass

import numpy as np

from heattrail.arrays import Array
from heattrail.errors import InputError
from heattrail.radiometry.calibration import ZERO_C_IN_K, CountCalibration


@dataclass(frozen=True, kw_only=True)
class FlirCalibration(CountCalibration):
    """A camera's constants and the scene's settings. The defaults describe an ideal scene."""

    planck_r1: float
    planck_r2: float
    planck_b: float
    planck_f: float
    planck_o: float
    emissivity: float = 1.0
    distance_m: float = 0.0
    reflected_c: float = 20.0
    air_c: float = 20.0
    humidity: float = 0.5  # 0 to 1
    window_c: float = 20.0
    window_transmission: float = 1.0
    air_alpha1: float = 0.006569
    air_alpha2: float = 0.01262
    air_beta1: float = -0.002276
    air_beta2: float = -0.00667
    air_x: float = 1.9

    def __post_init__(self) -> None:
        if not all(value is None or math.isfinite(value) for value in astuple(self)):
            raise InputError("The calibration holds a value that is not a number.")
        for name in ("planck_r1", "planck_r2", "planck_b", "emissivity", "window_transmission"):
            if getattr(self, name) <= 0:
                raise InputError(f"{name} is {getattr(self, name):g}, and must be above 0.")
        for name in ("distance_m", "humidity"):
            if getattr(self, name) < 0:
                raise InputError(f"{name} is {getattr(self, name):g}, and cannot be negative.")
        if not 0 < self.air_transmission < math.inf:
            raise InputError(
                f"FLIR's air model lets no radiation through at distance_m {self.distance_m:g}, "
                f"air_c {self.air_c:g} and humidity {self.humidity:g}. Set lower values."
            )

    @property
    def air_transmission(self) -> float:
        """Over one path of the full distance, which is what matches FLIR's own exports."""
        root_m = math.sqrt(self.distance_m)
        with np.errstate(all="ignore"):
            saturation = np.exp(np.polyval([6.8455e-7, -0.00027816, 0.06939, 1.5587], self.air_c))
            root_water = np.sqrt(self.humidity * saturation)
            first = np.exp(-root_m * (self.air_alpha1 + self.air_beta1 * root_water))
            second = np.exp(-root_m * (self.air_alpha2 + self.air_beta2 * root_water))
            return float(self.air_x * first + (1 - self.air_x) * second)

    def kelvin(self, counts: Array) -> Array:
        gain, stray = self._path()
        signal = (counts - stray) / gain + self.planck_o
        argument = self.planck_r1 / (self.planck_r2 * signal) + self.planck_f
        return np.where((signal > 0) & (argument > 1), self.planck_b / np.log(argument), np.nan)

    def counts(self, celsius: Array) -> Array:
        """The inverse of `kelvin`: what the camera reads off a surface, as floats."""
        gain, stray = self._path()
        return np.asarray(self._blackbody_counts(celsius) * gain + stray)

    def _blackbody_counts(self, celsius: Array | float) -> Array:
        growth = np.exp(np.divide(self.planck_b, celsius + ZERO_C_IN_K)) - self.planck_f
        return np.asarray(self.planck_r1 / (self.planck_r2 * growth) - self.planck_o)

    def _path(self) -> tuple[float, float]:
        """counts = gain × the object's blackbody counts + stray."""
        air, window = self.air_transmission, self.window_transmission
        stray = (
            window * (1 - air) * self._blackbody_counts(self.air_c)
            + (1 - window) * self._blackbody_counts(self.window_c)
            + window * air * (1 - self.emissivity) * self._blackbody_counts(self.reflected_c)
        )
        return window * air * self.emissivity, float(stray)
