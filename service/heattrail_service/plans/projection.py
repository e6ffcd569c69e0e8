"""What the console draws in metres, and the grid that it draws on a picture."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import count, pairwise

import numpy as np

from heattrail.arrays import Array
from heattrail.geometry import Point
from heattrail.ground import GroundView

GRID_GAP_PX = 5  # lines that lie closer in the picture would merge
GRID_LINES = 150  # to each side of the nearest ground
MAJOR_EVERY = 5
MAX_MAP_CELLS = 10_000


def round_length_m(least_m: float) -> float:
    """The next of 1, 2, 5, 10 and so on."""
    power = 10.0 ** math.floor(math.log10(least_m))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least_m)


def is_mirrored(view: GroundView) -> bool:
    """Whether, seen from above with x to the right, y runs down as it does in a picture."""
    return bool(np.linalg.det(view.matrix[:, :3]) < 0)


def grid(view: GroundView) -> tuple[float, list[list[float]], list[list[float]]]:
    """The step in metres; the minor and the major lines, each as x, y, x, y in pixels."""
    if not (corners := view.field_of_view()):
        return 1.0, [], []
    step_m = _grid_step_m(view)
    nearest = min(corners, key=lambda corner: _depth_m(view, corner))
    numbers = np.arange(-GRID_LINES, GRID_LINES + 1) + np.round(np.divide(nearest, step_m))[:, None]
    x_m, y_m = np.meshgrid(*numbers * step_m, indexing="ij")
    nodes = np.stack([x_m, y_m, np.ones_like(x_m)], axis=-1) @ view.matrix[:, [0, 1, 3]].T
    minor: list[list[float]] = []
    major: list[list[float]] = []
    for axis, lines in enumerate((nodes, nodes.swapaxes(0, 1))):
        for number, line in zip(numbers[axis], lines, strict=True):
            is_major = number % MAJOR_EVERY == 0
            farthest_m = _legible_depth_m(view, step_m * (MAJOR_EVERY if is_major else 1))
            shown = line[(line[:, 2] > step_m / 100) & (line[:, 2] <= farthest_m)]
            if len(shown) > 1:
                ends = shown[[0, -1], :2] / shown[[0, -1], 2:]
                (major if is_major else minor).append(ends.round(1).ravel().tolist())
    return step_m, minor, major


def outline_m(view: GroundView, points_px: Sequence[Point], *, is_closed: bool) -> list[Point]:
    """The part of a line or area that lies below the horizon."""
    outline: list[Point] = []
    for start, end in pairwise([*points_px, *points_px[:is_closed]]):
        places = [place for point in (start, end) if (place := view.to_ground(*point))]
        if len(places) == 1:
            along = np.linspace(start, end, 200).tolist()
            places = [place for point in along if (place := view.to_ground(*point))]
        outline += places[:1] + places[-1:]
    return list(dict.fromkeys(outline)) if is_closed else outline[:1] + outline[1::2]


def within_reach(view: GroundView, places: Iterable[Point], times: float = 1) -> list[Point]:
    """Drawn in towards the camera, since a view that takes in the horizon would dwarf the rest."""
    x0, y0, _ = view.camera_m
    reach_m = times * _legible_depth_m(view, 3 * _grid_step_m(view))
    shares = [(x, y, reach_m / max(math.hypot(x - x0, y - y0), reach_m)) for x, y in places]
    return [(x0 + share * (x - x0), y0 + share * (y - y0)) for x, y, share in shares]


def traffic_map(
    seen: Sequence[tuple[GroundView, Array]], least_cell_m: float
) -> tuple[float, list[list[float]]]:
    """From seconds in each picture's cells: a square's side, and squares as x_m, y_m, seconds."""
    samples = [_on_ground(view, seconds) for view, seconds in seen]
    for doublings in count():
        cell_m, squares = round_length_m(least_cell_m * 2**doublings), dict[complex, float]()
        for places, seconds in samples:
            keys, key_of = np.unique(np.floor(places / cell_m) @ [1, 1j], return_inverse=True)
            for key, total in zip(
                keys.tolist(), np.bincount(key_of, seconds).tolist(), strict=True
            ):
                # Two cameras that see one place see the same people there.
                squares[key] = max(total, squares.get(key, 0))
        if len(squares) <= MAX_MAP_CELLS:
            break
    return cell_m, [
        [round((key.real + 0.5) * cell_m, 3), round((key.imag + 0.5) * cell_m, 3), round(total, 3)]
        for key, total in squares.items()
    ]


def _on_ground(view: GroundView, seconds: Array) -> tuple[Array, Array]:
    """Each cell as 16 places, since a far one covers several squares."""
    rows, columns = seconds.nonzero()
    down, across = (np.indices((4, 4)).reshape(2, 1, -1) + 0.5) / 4
    x_px = (columns[:, None] + across).ravel() * view.size[0] / seconds.shape[1]
    y_px = (rows[:, None] + down).ravel() * view.size[1] / seconds.shape[0]
    x, y, nearness = np.linalg.inv(view.matrix[:, [0, 1, 3]]) @ [x_px, y_px, np.ones_like(x_px)]
    is_ground = nearness > 0
    shares = np.repeat(seconds[rows, columns] / 16, 16)
    return np.c_[x, y][is_ground] / nearness[is_ground, None], shares[is_ground]


def _depth_m(view: GroundView, place: Point) -> float:
    return float(view.matrix[2] @ (*place, 0, 1))


def _legible_depth_m(view: GroundView, step_m: float) -> float:
    """At depth d, a step away from a camera of height h spans about f h step / d² pixels."""
    focal_px = float(np.linalg.norm(np.cross(view.matrix[1, :3], view.matrix[2, :3])))
    return math.sqrt(focal_px * abs(view.camera_m[2]) * step_m / GRID_GAP_PX)


def _grid_step_m(view: GroundView) -> float:
    """A metre, unless that would be too fine for most of the picture."""
    nearest_m = min((_depth_m(view, corner) for corner in view.field_of_view()), default=0)
    return round_length_m(max((1.5 * nearest_m / _legible_depth_m(view, 1)) ** 2, 1))
