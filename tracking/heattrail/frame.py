"""One picture from a source."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from heattrail.arrays import Array, Region
from heattrail.errors import InputError
from heattrail.radiometry import Calibration

WHOLE: Region = (slice(None), slice(None))


@dataclass(frozen=True, slots=True)
class Moment:
    """What is said of a frame, without its pixels. The size is None if nobody has seen them."""

    index: int = 0
    time_s: float = 0.0
    recorded_at: datetime | None = None
    width: int | None = None
    height: int | None = None
    in_ffc: bool = False
    pixel_aspect: float = 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """A picture and its capture time. Nothing writes to `pixels` once the frame exists.

    `pixels` is uint8 grey (h, w), uint8 BGR (h, w, 3), uint16 counts (h, w), or float32 (h, w)
    with NaN where there is no reading. Without a `calibration` there are no temperatures.
    """

    pixels: Array
    index: int = 0
    time_s: float = 0.0
    calibration: Calibration | None = None
    recorded_at: datetime | None = None
    in_ffc: bool = False  # a flat-field correction has frozen the picture, or just moved its level
    background: Array | None = None  # the camera's own picture of the empty scene, like `pixels`
    pixel_aspect: float = 1.0  # a pixel's width over its height, as a player shows it

    def __post_init__(self) -> None:
        if not isinstance(self.pixels, np.ndarray):
            raise InputError(
                f"A {type(self.pixels).__name__} is no picture. Give a NumPy array, or a frame "
                "from heattrail_drivers.open_source(path)."
            )
        shape, dtype = self.pixels.shape, self.pixels.dtype
        plain = len(shape) == 2 and dtype in (np.uint8, np.uint16, np.float32)
        colour = len(shape) == 3 and shape[2] == 3 and dtype == np.uint8
        if not (plain or colour) or self.pixels.size == 0:
            raise InputError(
                f"A frame cannot hold {dtype} pixels of shape {shape}. "
                "Give uint8 grey (h, w), uint8 BGR (h, w, 3), uint16 counts or float32."
            )
        if self.calibration is not None and dtype != self.calibration.pixel_type:
            raise InputError(
                f"{type(self.calibration).__name__} converts "
                f"{np.dtype(self.calibration.pixel_type)} pixels, and these are {dtype}."
            )

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def moment(self) -> Moment:
        height, width = self.pixels.shape[:2]
        return Moment(
            self.index, self.time_s, self.recorded_at, width, height, self.in_ffc, self.pixel_aspect
        )

    @property
    def is_color(self) -> bool:
        return self.pixels.ndim == 3

    @property
    def is_raw(self) -> bool:
        """Whether the pixels are sensor readings, which no automatic contrast has stretched."""
        return bool(self.pixels.dtype != np.uint8)

    @property
    def highest_c(self) -> float | None:
        """The temperature at which the source saturates, if it does."""
        highest_c = self.calibration.range_c[1] if self.calibration else math.inf
        return highest_c if highest_c < math.inf else None

    def temperatures_c(self, region: Region = WHOLE) -> Array:
        """float32 °C, NaN where a pixel has none. Only `region` is converted."""
        if self.calibration is None:
            raise InputError("This frame has no calibration, so it has no temperatures.")
        return self.calibration.to_celsius(self.pixels[region])

    def levels(self, region: Region = WHOLE) -> Array:
        """One float32 a pixel, the best on offer: °C, else the raw value, else grey."""
        if self.calibration is not None:
            return self.temperatures_c(region)
        pixels = self.pixels[region]
        if self.is_color and pixels.size:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        return pixels.astype(np.float32)
