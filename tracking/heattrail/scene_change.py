"""What happened to the whole picture between two frames: a pan or a jump in level."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box

THUMBNAIL_PIXELS = 6000
GRID_COLUMNS, GRID_ROWS = 6, 4
FLOW_WINDOW_PX = 9
# The camera has moved only if this many places, and this share of all that can be followed,
# moved alike. A lone target on a blank ground moves one or two.
MIN_AGREEING, MIN_AGREEING_SHARE = 7, 0.4
LEAST_SHIFT = 0.06  # of a thumbnail's pixel; less is noise, which would add up to a false pan
# Once the camera has stood for this long, the whole picture is read only now and then.
SETTLED_S, REST_S = 0.3, 0.15
MEAN_DETAIL = 20  # grey steps
STILL_CHANGE = 3  # a mean change of detail below this is a still camera, and needs no optical flow
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)


@dataclass(frozen=True, slots=True)
class SceneChange:
    shift_px: tuple[float, float] = (0.0, 0.0)  # how far the background moved
    level_step: float = 0.0  # what every raw pixel rose by, as after a flat-field correction


class SceneWatcher:
    def __init__(self, frame: Frame) -> None:
        shrink = max(math.sqrt(frame.width * frame.height / THUMBNAIL_PIXELS), 1.0)
        self._size = (max(round(frame.width / shrink), 1), max(round(frame.height / shrink), 1))
        self._px_per_step = np.array([frame.width, frame.height]) / self._size
        across, down = np.linspace(0.1, 0.9, GRID_COLUMNS), np.linspace(0.12, 0.88, GRID_ROWS)
        self._grid = [(x * frame.width, y * frame.height) for y in down for x in across]
        self._levels, self._detail = _planes(self._shrunk(frame))
        self._still_s = self._rested_s = 0.0

    def step(self, frame: Frame, dt_s: float, mover: Box, *, is_urgent: bool) -> SceneChange:
        """The `mover` is left out of the search for the camera's motion."""
        self._still_s += dt_s
        self._rested_s += dt_s
        if self._still_s > SETTLED_S and self._rested_s < REST_S and not is_urgent:
            return SceneChange()
        levels, detail = _planes(self._shrunk(frame))
        shift = self._camera_shift(detail, mover)
        step = self._level_step(levels, shift) if frame.is_raw else 0.0
        self._levels, self._detail = levels, detail
        # The target has already been followed through the frames that were skipped.
        dx, dy = shift * self._px_per_step * (dt_s / self._rested_s)
        self._rested_s = 0.0
        if dx or dy:
            self._still_s = 0.0
        return SceneChange((float(dx), float(dy)), step)

    def _shrunk(self, frame: Frame) -> Frame:
        width, height = self._size
        small = cv2.resize(frame.pixels, (2 * width, 2 * height))
        if frame.is_color:
            small = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(small, self._size, interpolation=cv2.INTER_AREA)
        return Frame(small, calibration=frame.calibration)

    def _camera_shift(self, detail: Array, mover: Box) -> Array:
        still = np.zeros(2)
        if cv2.norm(detail, self._detail, cv2.NORM_L1) < STILL_CHANGE * detail.size:
            return still
        reach_px = FLOW_WINDOW_PX / 2 * float(self._px_per_step[0])
        left, top, w, h = mover.grown(reach_px, reach_px)
        places = [(x, y) for x, y in self._grid if not (0 < x - left < w and 0 < y - top < h)]
        if len(places) < MIN_AGREEING:
            return still
        starts = (places / self._px_per_step).astype(np.float32)
        window = (FLOW_WINDOW_PX, FLOW_WINDOW_PX)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            self._detail, detail, starts, starts.copy(), None, None, window, 2, _FLOW_STOP
        )
        flows = (ends - starts)[found[:, 0] > 0]
        if len(flows) < MIN_AGREEING:
            return still
        middle = np.sort(flows, axis=0)[len(flows) // 2]
        agreeing = flows[abs(flows - middle).max(axis=1) < 0.2 + 0.1 * abs(middle).max()]
        if len(agreeing) < max(MIN_AGREEING, MIN_AGREEING_SHARE * len(flows)):
            return still
        return np.asarray(agreeing.mean(axis=0)) if abs(middle).max() >= LEAST_SHIFT else still

    def _level_step(self, levels: Array, shift: Array) -> float:
        """From the change of each place, since the frame's median moves when sky comes in."""
        before = self._levels
        if shift.any():
            move = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
            before = cv2.warpAffine(before, move, self._size, borderMode=cv2.BORDER_REPLICATE)
        step, spread = _middle_and_spread(levels - before)
        if abs(step) <= spread:
            return 0.0
        # A covered lens moves the level too, but takes the scene's structure with it.
        fainter, stronger = sorted((float(levels.std()), float(before.std())))
        return step if stronger < 2 * fainter else 0.0


def _planes(thumbnail: Frame) -> tuple[Array, Array]:
    """float32 levels, and their fine detail in 8 bits, which no level or contrast changes."""
    levels = thumbnail.levels()
    if thumbnail.is_raw:
        levels[~np.isfinite(levels)] = 0
    detail = levels - cv2.blur(levels, (7, 7))
    gain = MEAN_DETAIL * detail.size / (cv2.norm(detail, cv2.NORM_L1) + 1e-6)
    return levels, cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)


def _middle_and_spread(picture: Array) -> tuple[float, float]:
    """The median and the interquartile range."""
    values = np.sort(picture[::4, ::4], axis=None)
    low, middle, high = (float(values[len(values) * quarter // 4]) for quarter in (1, 2, 3))
    return middle, high - low
