"""Plane geometry on the screen, where y grows downwards."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from heattrail.arrays import Array
from heattrail.geometry import Point, Size

Points = tuple[Point, ...]
Edge = tuple[Point, Point]


def ring(points: Points) -> list[Edge]:
    return list(pairwise((*points, points[0])))


def length(edges: Sequence[Edge]) -> float:
    return sum(math.dist(*edge) for edge in edges)


def area(points: Points) -> float:
    return abs(_signed_area(points))


def _signed_area(points: Points) -> float:
    return sum(a[0] * b[1] - a[1] * b[0] for a, b in ring(points)) / 2


def rightness(start: Point, end: Point, point: Point) -> float:
    """Above 0 if `point` is on the right, looking from `start` to `end`."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


def run_opposite(one: Points, other: Points) -> bool:
    """Whether two lines run against each other. Two that nearly close are told by their turn."""
    lines = one, other
    if all(math.dist(line[0], line[-1]) < length(list(pairwise(line))) / 2 for line in lines):
        return _signed_area(one) * _signed_area(other) < 0
    (x0, y0), (x1, y1) = ((line[-1][0] - line[0][0], line[-1][1] - line[0][1]) for line in lines)
    return x0 * x1 + y0 * y1 < 0


def crossings(edges: Sequence[Edge], before: Point, after: Point) -> int:
    """How often a straight move crosses to the right, less how often to the left."""
    total = 0
    for start, end in edges:
        change = (rightness(start, end, after) > 0) - (rightness(start, end, before) > 0)
        if change and (rightness(before, after, start) > 0) != (rightness(before, after, end) > 0):
            total += change
    return total


def nearest(edges: Sequence[Edge], point: Point) -> tuple[float, int, float]:
    """The distance to the nearest edge, its index, and how far along it that is, from 0 to 1."""
    best = math.inf, 0, 0.0
    for index, ((x, y), (end_x, end_y)) in enumerate(edges):
        dx, dy, px, py = end_x - x, end_y - y, point[0] - x, point[1] - y
        along = (px * dx + py * dy) / (dx * dx + dy * dy)
        along = 0.0 if along < 0 else 1.0 if along > 1 else along
        distance = math.hypot(px - along * dx, py - along * dy)
        if distance < best[0]:
            best = distance, index, along
    return best


def encloses(edges: Sequence[Edge], point: Point) -> bool:
    """By the even-odd rule."""
    x, y = point
    inside = False
    for (x0, y0), (x1, y1) in edges:
        if (y0 > y) != (y1 > y) and x >= x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


def covered_pixels(points: Points, size: Size) -> Array:
    """A mask of the pixels whose centres the polygon encloses. OpenCV's would add its rim."""
    width, height = size
    centres = np.arange(height) + 0.5
    flips = np.zeros((height, width + 1), bool)
    for (x0, y0), (x1, y1) in ring(points):
        (rows,) = np.nonzero((centres < y0) != (centres < y1))
        xs = x0 + (centres[rows] - y0) * (x1 - x0) / (y1 - y0)
        flips[rows, np.ceil(xs - 0.5).clip(0, width).astype(int)] ^= True
    return np.asarray(np.logical_xor.accumulate(flips, axis=1)[:, :width])
