"""The reading of one pixel."""

import numpy as np

from heattrail import Frame, InputError
from heattrail_service.formats.messages import Json


def read_pixel(frame: Frame, x: float, y: float) -> Json:
    if not (0 <= x < frame.width and 0 <= y < frame.height):
        raise InputError(
            f"The pixel {x:g},{y:g} lies outside the picture. "
            f"Give X from 0 to {frame.width - 1}, and Y from 0 to {frame.height - 1}."
        )
    x, y = int(x), int(y)
    level = float(frame.levels((slice(y, y + 1), slice(x, x + 1)))[0, 0])
    known = frame.calibration is not None and np.isfinite(level)
    counts = int(frame.pixels[y, x]) if frame.pixels.dtype == np.uint16 else None
    return {"x": x, "y": y, "counts": counts, "temp_c": round(level, 4) if known else None}
