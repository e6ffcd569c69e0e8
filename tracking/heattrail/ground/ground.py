"""The ground as the user states it. One that cannot be right is refused when it is made."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from heattrail.errors import InputError
from heattrail.geometry import Size
from heattrail.ground.points import (
    MAX_POINTS,
    MIN_POINTS,
    GroundPoints,
    PointError,
    check_points,
    fit_matrix,
)
from heattrail.ground.view import GroundView, mast_matrix

FARTHEST_M = 1e8  # beyond any map's coordinates
LEAST_SPREAD_M = 0.1
_MAST = {  # each field's range, and what to give
    "height_m": (0.1, 10_000, "the camera's height above the ground"),
    "tilt_deg": (-45, 90, "how far it looks down from level"),
    "hfov_deg": (1, 150, "the field of view from left to right"),
    "roll_deg": (-45, 45, "how far the horizon is turned clockwise"),
}


@dataclass(frozen=True, kw_only=True)
class Ground:
    """From `points` (x_px, y_px, x_m, y_m) in a picture of `size`, or from the camera's mounting.

    With the mounting, the origin lies under the camera, y runs ahead and x to the right.
    """

    size: Size | None = None
    points: GroundPoints | None = None
    height_m: float | None = None
    tilt_deg: float | None = None
    hfov_deg: float | None = None
    roll_deg: float | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            if np.shape(self.size) != (2,) or not all(_is_in(s, 1, 100_000) for s in self.size):
                raise InputError(f"The ground's size is {self.size}. Give [width, height] in px.")
            object.__setattr__(self, "size", tuple(self.size))
        if self.points is None:
            self._check_mounting()
        else:
            self._check_points(self.points)

    def view(self, size: Size, pixel_aspect: float = 1.0) -> GroundView:
        """For pictures of this size, which show the same scene as those of `self.size`."""
        stated = self.size or size
        square = stated if pixel_aspect == 1 else (round(size[0] * pixel_aspect), size[1])
        if self.points is not None:
            across, down = square[0] / stated[0], square[1] / stated[1]
            points = tuple((x * across, y * down, x_m, y_m) for x, y, x_m, y_m in self.points)
            matrix = fit_matrix(points, square)
        else:
            matrix = mast_matrix(square, *(getattr(self, name) or 0.0 for name in _MAST))
        return GroundView(matrix * [[size[0] / square[0]], [size[1] / square[1]], [1]], size)

    def _check_mounting(self) -> None:
        if lacking := [n for n in _MAST if n != "roll_deg" and getattr(self, n) is None]:
            raise InputError(
                f"The ground lacks {' and '.join(lacking)}. Give size and points, or height_m, "
                "tilt_deg and hfov_deg."
            )
        check_mounting(**{name: getattr(self, name) for name in _MAST})
        width, height = self.size or (640, 480)
        if self.view((width, height)).to_ground(width / 2, height) is None:
            raise InputError(
                f"With a tilt_deg of {self.tilt_deg:g} the camera sees only sky. A camera that "
                "looks down has a tilt above 0."
            )

    def _check_points(self, given: GroundPoints) -> None:
        if mounting := [name for name in _MAST if getattr(self, name) is not None]:
            raise InputError(
                f"The ground has both points and {mounting[0]}. Give one or the other."
            )
        if not MIN_POINTS <= len(given) <= MAX_POINTS:
            raise InputError(
                f"The ground has {len(given)} points. Give {MIN_POINTS} to {MAX_POINTS}."
            )
        try:
            points = tuple((float(a), float(b), float(c), float(d)) for a, b, c, d in given)
        except (TypeError, ValueError):
            raise InputError(
                "Give each of the ground's points as [x_px, y_px, x_m, y_m]."
            ) from None
        if self.size is None:
            raise InputError(
                "The ground lacks size. Give the [width, height] of the picture that its points "
                "refer to."
            )
        width, height = self.size
        for index, (x_px, y_px, x_m, y_m) in enumerate(points):
            is_in_picture = _is_in(x_px, -1, width + 1) and _is_in(y_px, -1, height + 1)
            if not (is_in_picture and math.hypot(x_m, y_m) <= FARTHEST_M):
                raise PointError(
                    points,
                    index,
                    f"lies outside the picture of {width}x{height} px, or on no map. Give x_px, "
                    "y_px, x_m and y_m, in that order",
                )
        if 0 < np.ptp(points, axis=0)[2:].max() < LEAST_SPREAD_M:
            raise InputError(
                f"The ground's points lie within {LEAST_SPREAD_M:g} m of one another. Give their "
                "places in metres, not as latitude and longitude."
            )
        object.__setattr__(self, "points", points)
        check_points(points, self.size)


def ground_from_fields(fields: Mapping[str, Any]) -> Ground:
    """From a `[ground]` table, whose `plan` is the console's concern."""
    fields = {key: value for key, value in fields.items() if key != "plan"}
    own = [field.name for field in dataclasses.fields(Ground)]
    if foreign := [key for key in fields if key not in own]:
        raise InputError(f"The ground has no {foreign[0]}. It takes {', '.join(own)}.")
    return Ground(**fields)


def check_mounting(**fields: float | None) -> None:
    for name, value in fields.items():
        low, high, meaning = _MAST[name]
        if value is not None and not _is_in(value, low, high):
            raise InputError(f"{name} is {value!r}. Give {meaning}, from {low:g} to {high:g}.")


def _is_in(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high
