"""A camera's matrix from points on the ground, and what can be wrong with them.

A homography gives positions. It says nothing of what stands up, so the direction "up" comes from
the pinhole camera that fits the same points best.
"""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import combinations

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.errors import InputError
from heattrail.geometry import Size
from heattrail.ground.view import lens_matrix

GroundPoints = tuple[tuple[float, float, float, float], ...]  # x_px, y_px, x_m, y_m

MIN_POINTS, MAX_POINTS = 4, 64
# As shares of the picture's diagonal, which leave room for the distortion of a 90° lens.
MAX_MISS, MAX_PINHOLE_MISS = 0.02, 0.03
# A smaller miss is refused too if, without one point, the rest agree this many times as well.
# A lens's distortion is spread over them all.
MAX_LONE_MISS, LONE_GAIN = 0.01, 6.0
MIN_BREADTH = 0.01  # points whose spread across is a smaller share of that along lie on a line
HFOV_RANGE_DEG = (2.0, 140.0)


class PointError(InputError):
    """`point` is the index of the one that is most likely wrong."""

    def __init__(self, points: GroundPoints, point: int, fault: str) -> None:
        values = ", ".join(f"{value:.10g}" for value in points[point])
        super().__init__(f"Point {point + 1} [{values}] {fault}.")
        self.point = point


@lru_cache(maxsize=64)
def check_points(points: GroundPoints, size: Size) -> None:
    """Raises PointError for points that cannot all be right."""
    _check_spread(points)
    table, _ = _centred(points)
    misses = _misses_px(_homography(table), table)
    _check_agreement(points, table, size, misses, _pinhole(table, size)[1])


@lru_cache(maxsize=64)
def fit_matrix(points: GroundPoints, size: Size) -> Array:
    """As `GroundView` takes it, from checked points in square pixels."""
    table, middle = _centred(points)
    pinhole, _ = _pinhole(table, size)
    matrix = np.insert(_homography(table) * pinhole[2, 3], 2, pinhole[:, 2], axis=1)
    matrix[:, 3] -= matrix[:, :2] @ middle
    return matrix


def _centred(points: GroundPoints) -> tuple[Array, Array]:
    """The points around their middle, and that middle: a map's coordinates run into millions."""
    table = np.array(points)
    middle = table[:, 2:].mean(axis=0)
    table[:, 2:] -= middle
    return table, middle


def _check_spread(points: GroundPoints) -> None:
    """Any four points with no three on a line fix a homography."""
    table = np.array(points)
    for where, places in ("in the picture", table[:, :2]), ("on the ground", table[:, 2:]):
        for first, second in combinations(range(len(places)), 2):
            if (places[first] == places[second]).all():
                fault = f"is at the same place {where} as point {first + 1}. Correct or remove it"
                raise PointError(points, second, fault)
        for others in combinations(range(len(places)), len(places) - 1):
            centred = places[list(others)] - places[list(others)].mean(axis=0)
            along, across = np.linalg.svd(centred, compute_uv=False)
            if across <= MIN_BREADTH * along:
                inner = others[np.hypot(*centred.T).argmin()]
                rest = ", ".join(str(index + 1) for index in others if index != inner)
                fault = f"lies on one line {where} with points {rest}. Spread the points out"
                raise PointError(points, inner, fault)


def _homography(table: Array) -> Array:
    """From metres to pixels, with a depth of 1 at the origin."""
    homography, _ = cv2.findHomography(table[:, 2:], table[:, :2])
    return np.zeros((3, 3)) if homography is None else np.asarray(homography)


def _misses_px(homography: Array, table: Array) -> Array:
    """Infinite for a point behind the camera."""
    x, y, depth = homography[:, :2] @ table[:, 2:].T + homography[:, 2:]
    misses = np.hypot(x - table[:, 0] * depth, y - table[:, 1] * depth)
    return np.asarray(np.divide(misses, depth, out=np.full(len(table), np.inf), where=depth > 0))


def _pinhole(table: Array, size: Size) -> tuple[Array, Array]:
    """Its (3, 4) matrix, and its misses. The field of view is searched ever more finely."""
    low, high = HFOV_RANGE_DEG
    for _ in range(3):
        fields_deg = np.geomspace(low, high, 9)
        fits = [_pose(table, lens_matrix(size, hfov_deg)) for hfov_deg in fields_deg]
        best = int(np.argmin([np.square(misses).sum() for _, misses in fits]))
        low, high = fields_deg[max(best - 1, 0)], fields_deg[min(best + 1, 8)]
    return fits[best]


def _pose(table: Array, lens: Array) -> tuple[Array, Array]:
    places, pixels = np.c_[table[:, 2:], np.zeros(len(table))], table[:, :2].copy()
    plain = np.zeros(4)  # no distortion
    _, turns, shifts, _ = cv2.solvePnPGeneric(places, pixels, lens, plain, flags=cv2.SOLVEPNP_IPPE)
    fits = [(np.zeros((3, 4)), np.full(len(table), np.inf))]
    for turn, shift in zip(turns, shifts, strict=True):
        turn, shift = cv2.solvePnPRefineLM(places, pixels, lens, plain, turn, shift)
        rotation = cv2.Rodrigues(turn)[0].astype(float)
        # Up is towards the camera, whichever way round the user's x and y run.
        rotation[:, 2] *= -np.sign(rotation[:, 2] @ shift)
        matrix = lens @ np.c_[rotation, shift]
        fits.append((matrix, _misses_px(matrix[:, [0, 1, 3]], table)))

    def cost(fit: tuple[Array, Array]) -> float:
        """Through a long lens, a ceiling fits as well as the ground does."""
        matrix, misses = fit
        is_upside_down = matrix[1, 2] * matrix[2, 3] > matrix[1, 3] * matrix[2, 2]
        return float((np.square(misses).sum() + 1) * (4 if is_upside_down else 1))

    return min(fits, key=cost)


def _check_agreement(
    points: GroundPoints, table: Array, size: Size, misses: Array, pinhole_misses: Array
) -> None:
    """The worst point is the one without which the others agree best."""
    worst_miss, worst_pinhole_miss = (m.max() / math.hypot(*size) for m in (misses, pinhole_misses))
    disagree = worst_miss > MAX_MISS or worst_pinhole_miss > MAX_PINHOLE_MISS
    if disagree and len(points) == MIN_POINTS:
        fault = (
            "fits worst, but the four disagree and any may be wrong. Check their order and their "
            "metres, or add a fifth to single one out"
        )
        raise PointError(points, int(pinhole_misses.argmax()), fault)
    if len(points) == MIN_POINTS or not (disagree or worst_pinhole_miss > MAX_LONE_MISS):
        return
    others = [np.delete(table, index, axis=0) for index in range(len(points))]
    if len(points) > 7:  # enough for a homography, which is far quicker, to show a miss
        costs = [np.linalg.norm(_misses_px(_homography(rest), rest)) for rest in others]
    else:
        costs, misses = [np.linalg.norm(_pinhole(rest, size)[1]) for rest in others], pinhole_misses
    if disagree or np.linalg.norm(misses) > LONE_GAIN * np.min(costs):
        fault = "disagrees most with the others. Check it, and that all of them lie on level ground"
        raise PointError(points, int(np.argmin(costs)), fault)
