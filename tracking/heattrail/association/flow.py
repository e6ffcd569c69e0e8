"""How the camera and the targets moved between two frames."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.association.target import BOX_NOISE, Target
from heattrail.frame import Frame
from heattrail.matching import box_array

WORKING_PIXELS = 100_000  # larger pictures are shrunk by a whole factor
MEAN_DETAIL = 12  # grey steps
LONGEST_STEP_S = 0.25  # over more, a body changes too much for its pixels to be followed
# The camera has moved only if this many places, and this share of all that can be followed,
# moved alike. A lone target on a blank ground moves one or two.
MIN_AGREEING, MIN_AGREEING_SHARE = 6, 0.25
STILL_PX = 0.1
STILL_CHANGE = 0.25 * MEAN_DETAIL  # a picture that changes less needs no search
WINDOW_PX, MOST_MISMATCH = 11, 2.4 * MEAN_DETAIL

_GRID = np.array([(x, y) for x in np.linspace(0.07, 0.93, 8) for y in np.linspace(0.08, 0.92, 6)])
_BODY = np.array([(0.5, 0.2), (0.35, 0.4), (0.65, 0.4), (0.5, 0.5), (0.5, 0.65)])  # no limbs
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class OpticalFlow:
    """Lucas–Kanade on a grid for the camera, and on five points of each target."""

    def __init__(self) -> None:
        self._detail: Array | None = None
        self._time_s = 0.0

    def step(self, frame: Frame, time_s: float, targets: Sequence[Target], *, follow: bool) -> None:
        """Move `targets` with the camera and, with `follow`, tell those in sight their velocity."""
        shrink = math.ceil(math.sqrt(frame.width * frame.height / WORKING_PIXELS))
        before, detail, dt_s = self._detail, _detail(frame, shrink), time_s - self._time_s
        if before is not None and np.array_equal(before, detail):  # a repeated picture
            return
        self._detail, self._time_s = detail, time_s
        if before is None or before.shape != detail.shape or not targets or dt_s <= 0:
            return
        in_sight = [target for target in targets if not target.misses]
        boxes = box_array(target.box for target in in_sight) / shrink
        camera = _camera_motion(before, detail, boxes)
        if follow and in_sight and dt_s <= LONGEST_STEP_S:
            starts = (boxes[:, None, :2] + boxes[:, None, 2:] * _BODY).reshape(-1, 2)
            still = starts if camera is None else starts @ camera[:, :2].T + camera[:, 2]
            steps = np.array([target.centre.velocity for target in in_sight]) * dt_s / shrink
            ends = _flow(before, detail, starts, still + steps.repeat(len(_BODY), axis=0), 1)
            # Points would follow whoever passes in front, whose feet are lower.
            feet = boxes[:, 1] + boxes[:, 3]
            is_in_front = feet > feet.repeat(len(_BODY))[:, None]
            ends[(_lie_in(starts, boxes) & is_in_front).any(axis=1)] = np.nan
            velocities = ((ends - still) * shrink / dt_s).reshape(-1, len(_BODY), 2).tolist()
            for target, points in zip(in_sight, velocities, strict=True):
                found = [point for point in points if not math.isnan(point[0])]
                if 2 * len(found) > len(points):
                    vx, vy = map(statistics.median, zip(*found, strict=True))
                    target.follow(vx, vy, dt_s)
        if camera is not None:
            (a, b, dx), (c, d, dy) = camera.tolist()
            for target in targets:
                x, y = target.centre.position
                target.move(a * x + b * y + dx * shrink - x, c * x + d * y + dy * shrink - y)


def _detail(frame: Frame, shrink: int) -> Array:
    """The picture's fine detail in 8 bits, which no level or contrast changes."""
    pixels = cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY) if frame.is_color else frame.pixels
    if shrink > 1:
        size = max(frame.width // shrink, 1), max(frame.height // shrink, 1)
        pixels = cv2.resize(pixels, size)
    levels = pixels.astype(np.float32)
    if pixels.dtype == np.float32:
        levels[~np.isfinite(levels)] = 0
    detail = levels - cv2.blur(levels, (15, 15))
    gain = MEAN_DETAIL * detail.size / (cv2.norm(detail, cv2.NORM_L1) + 1e-6)
    return cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)


def _flow(before: Array, after: Array, starts: Array, guesses: Array, levels: int) -> Array:
    """Where each of `starts` went, or NaN."""
    ends, found, mismatch = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        starts.astype(np.float32),
        guesses.astype(np.float32),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.where((found > 0) & (mismatch < MOST_MISMATCH), ends, np.nan)


def _lie_in(points: Array, boxes: Array) -> Array:
    """(n, m): whether the window around each point takes in much of each box."""
    offsets, reach = points[:, None] - boxes[:, :2], WINDOW_PX / 3
    return np.asarray(((offsets > -reach) & (offsets < boxes[:, 2:] + reach)).all(axis=2))


def _camera_motion(before: Array, after: Array, movers: Array) -> Array | None:
    """The (2, 3) matrix of a pan, turn and zoom, or None for a camera that seems still."""
    if cv2.norm(before, after, cv2.NORM_L1) < STILL_CHANGE * before.size:
        return None
    starts = _GRID * before.shape[::-1]
    starts = starts[~_lie_in(starts, movers).any(axis=1)]
    if len(starts) < MIN_AGREEING:
        return None
    ends = _flow(before, after, starts, starts, 3)
    found = ~np.isnan(ends[:, 0])
    starts, ends = starts[found].astype(np.float32), ends[found]
    if len(starts) < MIN_AGREEING or np.median(np.hypot(*(ends - starts).T)) < STILL_PX:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=1.0, maxIters=50
    )
    if matrix is None or agreeing.sum() < max(MIN_AGREEING, MIN_AGREEING_SHARE * len(starts)):
        return None
    return np.asarray(matrix)


class CommonError:
    """The camera's motion where there is no picture: what all the targets are off by alike."""

    MIN_WITNESSES = 3
    MEMORY_S = 2.0
    CHANCE_SHARE = 0.4  # errors of targets before a fixed camera may agree this much by chance

    def __init__(self) -> None:
        self._common, self._total = np.zeros(2), np.zeros(2)  # running means, in px²

    def shift_px(self, targets: Sequence[Target], boxes: Array, dt_s: float) -> tuple[float, float]:
        """`targets` are predicted, and were found in `boxes`."""
        if len(targets) < self.MIN_WITNESSES:
            return 0.0, 0.0
        state = np.array([(*t.centre.position, t.centre.sigma_px, t.side_px) for t in targets])
        sigmas = np.hypot(state[:, 2:3], BOX_NOISE * state[:, 3:])
        weights = sigmas**-2 / (sigmas**-2).sum()
        errors = boxes[:, :2] + boxes[:, 2:] / 2 - state[:, :2]
        middle = np.sort(errors, axis=0)[len(errors) // 2]
        parts = weights * errors.clip(middle - 1.5 * sigmas, middle + 1.5 * sigmas)
        mean = parts.sum(axis=0)
        # The mean product of two different targets' errors, to which their own noise adds nothing.
        common = (mean**2 - (parts**2).sum(axis=0)) / (1 - (weights**2).sum() + 1e-9)
        rate = 1 - math.exp(-dt_s / self.MEMORY_S)
        self._common += rate * (common - self._common)
        self._total += rate * (mean**2 - self._total)
        share = (self._common / (self._total + 1e-9)).clip(self.CHANCE_SHARE, 1)
        dx, dy = (mean * (share - self.CHANCE_SHARE) / (1 - self.CHANCE_SHARE)).tolist()
        return dx, dy
