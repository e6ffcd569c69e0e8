"""Raw frames in false colour, with a contrast that does not pump."""

from __future__ import annotations

import math
from functools import cache

import cv2
import numpy as np

from heattrail import Frame
from heattrail.arrays import Array, Region
from heattrail.radiometry.calibration import COUNT_LEVELS

DEFAULT_PALETTE = "auto"  # inferno for a sensor's readings, and an 8-bit picture as it is
PALETTES = ("auto", "inferno", "white-hot", "black-hot", "rainbow")

SAMPLES = 10_000
MIN_SPAN_K = 2.0  # less would only show noise
MIN_SPAN_COUNTS = 20.0
# A fire or the sky may leave the scale, or people would fade whenever one came into view.
REACH_ABOVE_K, REACH_BELOW_K = 28.0, 15.0
SETTLE_S = 4.0
DEAD_BAND = 0.08  # of the span: smaller changes leave the scale alone
GREY_TINT = 12  # between a pixel's channels; a codec tints grey by less
MAX_COLOURED_SHARE = 0.05  # a camera's own logo or crosshair does not make a colour picture

_ALL_COUNTS = np.arange(COUNT_LEVELS, dtype=np.uint16)


@cache
def colours(palette: str) -> Array:
    """(256, 1, 3) BGR, from cold to hot."""
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    if palette in ("white-hot", "black-hot"):
        return cv2.cvtColor(ramp if palette == "white-hot" else 255 - ramp, cv2.COLOR_GRAY2BGR)
    kind = cv2.COLORMAP_TURBO if palette == "rainbow" else cv2.COLORMAP_INFERNO
    return cv2.applyColorMap(ramp, kind)


def has_colour(frame: Frame) -> bool:
    """Most codecs store grey video in three channels, so the format does not tell."""
    if not frame.is_color:
        return False
    tints = np.ptp(frame.pixels[_sparse(frame)], axis=2)
    return bool((tints > GREY_TINT).mean() > MAX_COLOURED_SHARE)


class SteadyContrast:
    """The levels (°C, else raw values) at the two ends of the palette."""

    def __init__(self) -> None:
        self.low, self.high = 0.0, 1.0
        self._time_s = -math.inf

    def follow(self, frame: Frame) -> None:
        wanted = _wanted_range(frame)
        if wanted is None:
            return
        rate = 1 - math.exp(-abs(frame.time_s - self._time_s) / SETTLE_S)
        self._time_s = frame.time_s
        low, high = wanted
        slack = DEAD_BAND * (high - low)
        if rate == 1 or max(abs(low - self.low), abs(high - self.high)) > slack:
            self.low += rate * (low - self.low)
            self.high += rate * (high - self.high)

    def to_grey(self, frame: Frame) -> Array:
        if frame.pixels.dtype != np.uint16:
            return self._stretch(frame.levels())
        table = Frame(_ALL_COUNTS[None], calibration=frame.calibration).levels()[0]
        return np.asarray(self._stretch(table).take(frame.pixels))

    def _stretch(self, levels: Array) -> Array:
        grey = (levels - self.low) * (255 / (self.high - self.low))
        return np.asarray(np.fmax(grey.clip(0, 255), 0).astype(np.uint8))  # fmax blacks out NaN


def _sparse(frame: Frame) -> Region:
    step = slice(None, None, max(1, round(math.sqrt(frame.pixels.size / SAMPLES))))
    return step, step


def _wanted_range(frame: Frame) -> tuple[float, float] | None:
    levels = frame.levels(_sparse(frame))
    levels = np.sort(levels[np.isfinite(levels)])
    if levels.size == 0:
        return None
    low, quartile, median, high = (
        float(levels[int(share * levels.size)]) for share in (0.005, 0.25, 0.5, 0.9995)
    )
    if frame.calibration is not None:
        low = max(low, median - max(REACH_BELOW_K, 2 * (median - quartile)))
        high = min(high, median + max(REACH_ABOVE_K, 2 * (median - quartile)))
        min_span = MIN_SPAN_K
    else:
        min_span = MIN_SPAN_COUNTS if frame.pixels.dtype == np.uint16 else 1e-3 * (1 + abs(median))
    missing = max(min_span - (high - low), 0) / 2
    return low - missing, high + missing
