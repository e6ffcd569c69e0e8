"""Between the pixels of one picture size and metres on the ground."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from heattrail.arrays import Array
from heattrail.geometry import Point, Size

PERSON_M = 1.7
HORIZON_PX = 1.0  # nearer to the horizon, one pixel spans any distance
SMALLEST_PERSON_PX = 4.0  # where the field of view is cut off
# Seen from more steeply above (73°), a box shows a body's length and not its height.
MIN_UPRIGHTNESS = 0.3


class GroundView:
    """`matrix` (3, 4) takes [x_m, y_m, z_m, 1] to [x_px, y_px, 1] times the depth in metres."""

    def __init__(self, matrix: Array, size: Size) -> None:
        self.matrix, self.size = matrix, size
        # Plain floats: a NumPy call would cost more than the arithmetic for a track.
        self._inverse: list[list[float]] = np.linalg.inv(matrix[:, [0, 1, 3]]).tolist()
        self._up_y, self._up_depth = float(matrix[1, 2]), float(matrix[2, 2])
        self._focal_px = float(np.linalg.norm(np.cross(matrix[1, :3], matrix[2, :3])))
        self._least_nearness = HORIZON_PX * math.hypot(*self._inverse[2][:2])

    @property
    def camera_m(self) -> tuple[float, float, float]:
        """Where the camera stands, and how high."""
        x, y, z = np.linalg.lstsq(self.matrix[:, :3], -self.matrix[:, 3])[0].tolist()
        return x, y, z

    def to_ground(self, x_px: float, y_px: float) -> Point | None:
        """None at the horizon and above it."""
        nearness = self._nearness(x_px, y_px)
        if nearness <= self._least_nearness:
            return None
        (a, b, c), (d, e, f), _ = self._inverse
        return (a * x_px + b * y_px + c) / nearness, (d * x_px + e * y_px + f) / nearness

    def to_picture(self, x_m: float, y_m: float, z_m: float = 0.0) -> Point | None:
        """None behind the camera."""
        x, y, depth_m = (self.matrix @ (x_m, y_m, z_m, 1.0)).tolist()
        return (x / depth_m, y / depth_m) if depth_m > 0 else None

    def height_m(self, x_px: float, foot_px: float, top_px: float) -> float | None:
        """Of something upright whose foot is at (x_px, foot_px), and whose top is in row top_px."""
        # top = (foot depth + height up_y) / (depth + height up_depth)
        nearness, rise = self._nearness(x_px, foot_px), top_px * self._up_depth - self._up_y
        if nearness <= self._least_nearness or rise < MIN_UPRIGHTNESS * self._focal_px:
            return None
        return (foot_px - top_px) / (nearness * rise)

    def field_of_view(self) -> list[Point]:
        """The ground that the picture shows, as far as a person can be made out on it."""
        least = max(2 * self._least_nearness, SMALLEST_PERSON_PX / (PERSON_M * self._focal_px))
        width, height = self.size
        outline: list[Point] = []
        for start, end in pairwise([(0, 0), (width, 0), (width, height), (0, height), (0, 0)]):
            before, after = self._nearness(*start) - least, self._nearness(*end) - least
            if before >= 0:
                outline.append(start)
            if before * after < 0:
                share = before / (before - after)
                x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
                outline.append((x, y))
        return [place for corner in outline if (place := self.to_ground(*corner))]

    def _nearness(self, x_px: float, y_px: float) -> float:
        """1 over the depth of the ground at a pixel, and negative in the sky."""
        a, b, c = self._inverse[2]
        return a * x_px + b * y_px + c


def lens_matrix(size: Size, hfov_deg: float) -> Array:
    """A pinhole with square pixels, whose axis meets the middle of the picture."""
    width, height = size
    focal_px = width / 2 / math.tan(math.radians(hfov_deg) / 2)
    return np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])


def mast_matrix(
    size: Size, height_m: float, tilt_deg: float, hfov_deg: float, roll_deg: float
) -> Array:
    """For a camera above the origin that looks along y, with x to its right."""
    tilt, roll = math.radians(tilt_deg), math.radians(roll_deg)
    sin, cos = math.sin(tilt), math.cos(tilt)
    pose = np.array([[1, 0, 0, 0], [0, -sin, -cos, height_m * cos], [0, cos, -sin, height_m * sin]])
    sin, cos = math.sin(roll), math.cos(roll)
    return np.asarray(
        lens_matrix(size, hfov_deg) @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]] @ pose
    )
