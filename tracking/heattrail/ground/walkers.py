"""A camera's mounting, estimated from the people who walk through its picture.

How their boxes grow towards the camera gives its height and its horizon. The field of view is the
one under which they walk as fast away from the camera as across its view.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from heattrail.arrays import Array
from heattrail.errors import InputError
from heattrail.geometry import Box, Size
from heattrail.ground.ground import Ground, check_mounting
from heattrail.ground.meter import EDGE_PX
from heattrail.ground.view import PERSON_M, GroundView, mast_matrix

Sighting = tuple[int, float, Box, str | None]  # a track's ID, the time, its box and its label

STRIDE_S = 2.0  # over less, the boxes' jitter would pass for speed
MIN_STRIDES, MAX_STRIDES = 8, 1000
UPRIGHT = (1.4, 6.0)  # a person's height over their width
# Of its height. A walk away from the camera moves a box little, and a warm post not at all.
MIN_SHIFT = 0.08
MIN_GROWTH = 1.25  # from a far walker's box to a near one's
HEIGHT_SPREAD = 0.08  # of people and their boxes; one that is further off counts for less
MAX_HEIGHT_MISS = 0.15  # of the median walker
PACE_SPREAD = 0.15
ROLL_SPREAD_DEG = 3.0  # installers level their cameras
FIELDS_DEG = np.geomspace(8, 120, 40)
WALK_M_S = (0.4, 2.5)
_NO_FIT = (
    "These walkers fit no fixed camera over level ground at this frame rate. Check the rate, or "
    "calibrate from points."
)


def ground_from_walkers(
    sightings: Iterable[Sighting],
    size: Size,
    hfov_deg: float | None = None,
    pixel_aspect: float = 1.0,
) -> Ground:
    """Takes people to be 1.7 m tall. Give each track's sightings in the order of their times."""
    check_mounting(hfov_deg=hfov_deg)
    size = round(size[0] * pixel_aspect), size[1]
    strides = _strides(sightings, size, pixel_aspect)
    if len(strides) < MIN_STRIDES:
        raise InputError(
            f"People were seen walking, from head to foot, for {len(strides) * STRIDE_S:g} s. The "
            f"estimate needs {MIN_STRIDES * STRIDE_S:g} s or more."
        )
    far_px, near_px = np.percentile(strides[:, 2], [5, 95])
    if near_px < MIN_GROWTH * far_px:
        raise InputError("People walked at one distance only. Walk both near the camera and far.")
    fields_deg = FIELDS_DEG if hfov_deg is None else [hfov_deg]
    mountings = [_fit_heights(strides, size, field_deg) for field_deg in fields_deg]
    velocities = [_velocities_m_s(strides, mast_matrix(size, *one)) for one in mountings]
    best = int(np.argmin([_unevenness(one) for one in velocities]))
    if hfov_deg is None and (best in (0, len(fields_deg) - 1) or _is_one_way(velocities[best])):
        raise InputError(
            "These walks do not tell the field of view. Give the lens's hfov_deg, or walk both "
            "across the picture and away from the camera."
        )
    view = GroundView(mast_matrix(size, *mountings[best]), size)
    heights_m = np.array([view.height_m(x, y, y - h) or 0 for x, y, h in strides[:, :3].tolist()])
    is_walking_pace = WALK_M_S[0] < np.median(np.hypot(*velocities[best])) < WALK_M_S[1]
    if not is_walking_pace or np.median(np.abs(heights_m / PERSON_M - 1)) > MAX_HEIGHT_MISS:
        raise InputError(_NO_FIT)
    height_m, tilt_deg, hfov_deg, roll_deg = (round(float(value), 2) for value in mountings[best])
    try:
        return Ground(
            size=size, height_m=height_m, tilt_deg=tilt_deg, hfov_deg=hfov_deg, roll_deg=roll_deg
        )
    except InputError:
        raise InputError(_NO_FIT) from None


def _strides(sightings: Iterable[Sighting], size: Size, pixel_aspect: float) -> Array:
    """Rows of a foot's x and y, the box's height, the foot's later x and y, and the time."""
    starts: dict[int, tuple[float, Box]] = {}
    rows = []
    for track_id, time_s, stored, label in sightings:
        box = Box(stored.x * pixel_aspect, stored.y, stored.w * pixel_aspect, stored.h)
        is_person = (label or "person").casefold() == "person"
        is_whole = EDGE_PX <= box.y <= size[1] - EDGE_PX - box.h
        if not (is_person and is_whole and UPRIGHT[0] * box.w < box.h < UPRIGHT[1] * box.w):
            continue
        since_s, first = starts.setdefault(track_id, (time_s, box))
        if 0 <= (span_s := time_s - since_s) < STRIDE_S - 1e-6:
            continue
        starts[track_id] = time_s, box
        x, y = first.centre[0], first.y + first.h
        dx, dy = box.centre[0] - x, box.y + box.h - y
        if 0 < span_s < 2 * STRIDE_S and np.hypot(dx, dy) > MIN_SHIFT * first.h:
            rows.append((x, y, first.h, x + dx, y + dy, span_s))
    return np.array(rows[:: len(rows) // MAX_STRIDES + 1])


def _fit_heights(strides: Array, size: Size, hfov_deg: float) -> tuple[float, float, float, float]:
    """Gauss-Newton with Cauchy's weights. Gives the arguments of `mast_matrix`."""
    x, foot, height = strides[:, :3].T

    def misses(guess: Array) -> Array:
        """Of the boxes' heights, in spreads, by the formula of `GroundView.height_m`."""
        per_m, tilt_deg, roll_deg = guess
        matrix = mast_matrix(size, 1.0, tilt_deg, hfov_deg, roll_deg)
        a, b, c = np.linalg.inv(matrix[:, [0, 1, 3]])[2] * per_m
        rise = (foot - height) * matrix[2, 2] - matrix[1, 2]
        shares = PERSON_M * (a * x + b * foot + c) * rise / height - 1
        return np.append(shares / HEIGHT_SPREAD, roll_deg / ROLL_SPREAD_DEG)

    guess = np.array([0.2, hfov_deg / 3, 0.0])
    for rounds in range(12):
        now = misses(guess)
        slopes = np.transpose([(misses(guess + step) - now) / 1e-5 for step in np.eye(3) * 1e-5])
        weights = 1 / np.sqrt(1 + now**2) if rounds > 2 else np.ones(len(now))
        change = np.linalg.lstsq(slopes * weights[:, None], now * weights)[0]
        guess -= change / max(1.0, np.abs(change).max() / 15)
    return 1 / guess[0], guess[1], hfov_deg, guess[2]


def _velocities_m_s(strides: Array, matrix: Array) -> Array:
    inverse = np.linalg.inv(matrix[:, [0, 1, 3]])
    start, end = (inverse[:, :2] @ strides[:, n : n + 2].T + inverse[:, 2:] for n in (0, 3))
    return np.asarray((end[:2] / end[2] - start[:2] / start[2]) / strides[:, 5])


def _unevenness(velocities: Array) -> float:
    logs = np.log(np.hypot(*velocities))
    return float(np.log1p(((logs - np.median(logs)) / PACE_SPREAD) ** 2).mean())


def _is_one_way(velocities: Array) -> bool:
    """Whether nearly all make about the same angle with the line of sight."""
    least, most = np.percentile(velocities[1] ** 2 / np.square(velocities).sum(axis=0), [15, 85])
    return bool(most - least < 0.4)
