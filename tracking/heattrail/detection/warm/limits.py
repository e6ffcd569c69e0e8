"""What the user may say about the bodies to report."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from heattrail.detection.warm.grid import Polygon
from heattrail.errors import InputError
from heattrail.radiometry import ZERO_C_IN_K

FARTHEST_PX = 100_000  # beyond any picture, and within what OpenCV can draw


@dataclass(frozen=True, slots=True)
class DetectorLimits:
    """What a detector has been told to leave out."""

    sizes_px: tuple[float, float]
    temps_c: tuple[float, float]
    ignore: tuple[tuple[tuple[float, float], ...], ...]


def strictness(sensitivity: float) -> float:
    """The factor on the thresholds."""
    if not (_is_number(sensitivity) and 0 <= sensitivity <= 1):
        raise InputError(f"sensitivity is {sensitivity!r}. Give a number from 0 to 1.")
    return float(2 ** (1 - 2 * sensitivity))


def size_range(lowest: float | None, highest: float | None) -> tuple[float, float]:
    return checked_range("size_px", lowest, highest, 0.0)


def temperature_range(lowest: float | None, highest: float | None) -> tuple[float, float]:
    return checked_range("temp_c", lowest, highest, -ZERO_C_IN_K)


def polygons(ignore: Iterable[Polygon]) -> list[Polygon]:
    try:
        shapes = [np.array(polygon, float) for polygon in ignore]
    except (TypeError, ValueError):
        shapes = [np.empty(0)]
    for corners in shapes:
        if corners.shape[1:] != (2,) or len(corners) < 3 or not abs(corners).max() <= FARTHEST_PX:
            raise InputError(
                "ignore holds something that is not a polygon. Give a list of polygons, each of "
                f"three or more (x, y) points within {FARTHEST_PX:,} px of the picture's corner."
            )
    return [corners.tolist() for corners in shapes]


def checked_range(
    name: str, lowest: float | None, highest: float | None, least: float
) -> tuple[float, float]:
    for end, value in ("min", lowest), ("max", highest):
        if value is not None and not (_is_number(value) and least <= value < math.inf):
            raise InputError(f"{end}_{name} is {value!r}. Give a number from {least:g} up.")
    low, high = -math.inf if lowest is None else lowest, math.inf if highest is None else highest
    if low > high:
        raise InputError(f"min_{name} is {low:g}, above max_{name} of {high:g}. Swap them.")
    return low, high


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
