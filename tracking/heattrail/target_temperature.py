"""The temperature of a target itself, without the background that shares its box."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from heattrail.arrays import Array, Region
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.stuck_pixels import is_alone, without_stuck_pixels

SURROUND_SIDES = 0.35  # the width of the ring that shows what the background is like
BINS = 32
FINEST_BIN_K = 0.15  # a few times a sensor's noise
# A temperature belongs to the target if it is this much more common in the box than around it.
TARGET_ODDS = 3.0
# Lens blur mixes background into the outline, so the mean leaves it out if enough remains.
BLURRED_RIM_PX = 2
MIN_CORE_SHARE = 0.2
LEVEL_SAMPLES_A_SIDE = 12
LEARN_EVERY_S = 0.5
SAME_K = 0.5  # a pixel within this of the empty scene shows the scene
# A target is itself part of the scene if less of it differs: at first sight, or later for so long.
FIRST_NEW_SHARE, LATER_NEW_SHARE, SCENERY_S = 0.5, 0.2, 2.0
UNKNOWN_C = -1000.0  # OpenCV's filters make no promise about NaN

_SQUARE = np.ones((3, 3), np.uint8)

Ends = tuple[float, float, Sequence[int], Sequence[int]]  # the coldest, the hottest, and their x, y


class TargetTemperature(NamedTuple):
    mean_c: float
    max_c: float
    hot_px: tuple[int, int]
    saturated: bool
    box_c: Array
    is_body: Array  # the pixels of `box_c` that `mean_c` is the mean of


class Thermometer:
    """Remembers the scene behind the tracks, so that a lamp which a box passes over is left out."""

    def __init__(self) -> None:
        self._scene_c: Array = np.empty(0)
        self._learned_s = -math.inf
        self._stood_out_s: dict[int, float] = {}  # when each track last differed from the scene

    def learn(self, frame: Frame, tracks: Mapping[int, Box], detected: Iterable[Box] = ()) -> None:
        if frame.calibration is None or 0 <= frame.time_s - self._learned_s < LEARN_EVERY_S:
            return
        scene_c = cv2.patchNaNs(frame.temperatures_c(), UNKNOWN_C)
        is_known = scene_c.shape == self._scene_c.shape
        for box in [*tracks.values(), *detected]:
            if is_known:
                region = _with_surround(box, frame)
                scene_c[region] = self._scene_c[region]
            else:
                scene_c[box.region(frame.width, frame.height)] = UNKNOWN_C
        self._scene_c, self._learned_s = scene_c, frame.time_s
        self._stood_out_s = {key: s for key, s in self._stood_out_s.items() if key in tracks}

    def read(self, frame: Frame, track_id: int, box: Box) -> TargetTemperature | None:
        """None if there are no temperatures in the box, or if it shows only the empty scene."""
        if frame.calibration is None:
            return None
        region = rows, columns = _with_surround(box, frame)
        window = frame.temperatures_c(region)
        inside = box.moved(-columns.start, -rows.start).region(window.shape[1], window.shape[0])
        known, ends = _known_and_ends(window[inside])
        is_saturated = frame.calibration.is_saturated(frame.pixels[region])
        if ends and (np.count_nonzero(is_saturated) or _may_hold_stuck_pixel(window, inside, ends)):
            window = without_stuck_pixels(window, is_saturated)
            known, ends = _known_and_ends(window[inside])
        if ends is None:
            return None
        own = _own_pixels(window, inside, *ends[:2]) & known
        if not np.count_nonzero(own):  # the box lies within the target, or the target blends in
            own = known
        if self._scene_c.shape == frame.pixels.shape:
            scene_c = self._scene_c[region]
            new = _differs(window, scene_c, inside) & known
            share = np.count_nonzero(own_and_new := own & new) / np.count_nonzero(own)
            if self._is_part_of_scene(track_id, share, frame.time_s):
                scene_c[inside] = UNKNOWN_C
            elif not np.count_nonzero(own := own_and_new if share else new):
                return None
        box_c, core = window[inside], _core(own, known)
        _, max_c, _, (x, y) = cv2.minMaxLoc(box_c, own.view(np.uint8))
        saturated = bool(is_saturated[inside][y, x])
        x, y = columns.start + inside[1].start + x, rows.start + inside[0].start + y
        mean_c = cv2.mean(box_c, core.view(np.uint8))[0]
        return TargetTemperature(mean_c, max_c, (x, y), saturated, box_c, core)

    def _is_part_of_scene(self, track_id: int, new_share: float, time_s: float) -> bool:
        """Whether the target itself stood here when the scene was learned."""
        last_s = self._stood_out_s.get(track_id)
        if new_share > (FIRST_NEW_SHARE if last_s is None else LATER_NEW_SHARE):
            self._stood_out_s[track_id] = time_s
            return False
        return last_s is None or time_s - last_s > SCENERY_S


def _with_surround(box: Box, frame: Frame) -> Region:
    margin_px = max(SURROUND_SIDES * math.sqrt(box.area), 2.0)
    return box.grown(margin_px, margin_px).region(frame.width, frame.height)


def _known_and_ends(celsius: Array) -> tuple[Array, Ends | None]:
    known = np.isfinite(celsius)
    return known, cv2.minMaxLoc(celsius, known.view(np.uint8)) if np.count_nonzero(known) else None


def _may_hold_stuck_pixel(window: Array, inside: Region, ends: Ends) -> bool:
    """By the box's two extremes, since any other pixel changes little."""
    rows, columns = inside
    return any(is_alone(window, x + columns.start, y + rows.start) for x, y in ends[2:])


def _differs(window: Array, scene: Array, inside: Region) -> Array:
    """Which pixels of the box are unlike the scene, allowing for a step in level and for shake."""
    stride = max(min(window.shape) // LEVEL_SAMPLES_A_SIDE, 1)
    changes = window[::stride, ::stride] - scene[::stride, ::stride]
    changes = np.sort(changes[changes < -UNKNOWN_C / 2])  # neither unknown nor NaN
    level = window[inside] - (changes[len(changes) // 2] if len(changes) else 0)
    scene = np.ascontiguousarray(scene[inside])
    hottest, coldest = cv2.dilate(scene, _SQUARE), cv2.erode(scene, _SQUARE)
    return np.asarray(~((level <= hottest + SAME_K) & (level >= coldest - SAME_K)))


def _core(own: Array, known: Array) -> Array:
    """A pixel without a reading is no background, and so makes no rim around it."""
    least, solid = MIN_CORE_SHARE * np.count_nonzero(own), (own | ~known).view(np.uint8)
    for rim_px in range(BLURRED_RIM_PX, 0, -1):
        inner = cv2.erode(solid, _SQUARE, None, (-1, -1), rim_px, cv2.BORDER_CONSTANT, (0,))
        if np.count_nonzero(core := own & inner.view(bool)) >= least:
            return np.asarray(core)
    return own


def _own_pixels(window: Array, inside: Region, coldest_c: float, hottest_c: float) -> Array:
    """Which pixels of the box have a temperature that is rare around it."""
    bin_k = max((hottest_c - coldest_c) / BINS, FINEST_BIN_K)
    # Bin 1 starts at the coldest pixel, once rounded. Bin 0 takes what is colder, and NaN.
    above = np.fmax(window - coldest_c, -bin_k / 2)
    bins = cv2.convertScaleAbs(above, alpha=1 / bin_k, beta=0.5001)
    in_box, in_all = (cv2.calcHist([b], [0], None, [256], [0, 256]) for b in (bins[inside], bins))
    box_pixels = bins[inside].size
    is_target = in_box * (bins.size - box_pixels) > (in_all - in_box) * (TARGET_ODDS * box_pixels)
    return np.asarray(cv2.LUT(bins[inside], is_target.view(np.uint8)).view(bool))
