"""The reading of one pixel."""

import numpy as np
from typing_extensions import TypedDict

from heattrail import Frame, InputError


class PixelJson(TypedDict):
    x: int
    y: int
    counts: int | None
    temp_c: float | None
    saturated: bool  # the truth may be above temp_c


def read_pixel(frame: Frame, x: float, y: float) -> PixelJson:
    if not (0 <= x < frame.width and 0 <= y < frame.height):
        raise InputError(
            f"The pixel {x:g},{y:g} lies outside the picture. "
            f"Give X from 0 to {frame.width - 1}, and Y from 0 to {frame.height - 1}."
        )
    x, y = int(x), int(y)
    region = slice(y, y + 1), slice(x, x + 1)
    level = float(frame.levels(region)[0, 0])
    known = frame.calibration is not None and np.isfinite(level)
    return {
        "x": x,
        "y": y,
        "counts": int(frame.pixels[y, x]) if frame.pixels.dtype == np.uint16 else None,
        "temp_c": round(level, 4) if known else None,
        "saturated": bool(
            frame.calibration and frame.calibration.is_saturated(frame.pixels[region])[0, 0]
        ),
    }
