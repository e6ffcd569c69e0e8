"""Whether the lens is covered or fogged.

A blind camera still shows noise, stripes and smooth shading, which automatic contrast can stretch
over the whole scale. What it lacks is detail, so detail is measured, in units of the noise.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame

LOOK_EVERY_S = 0.5
SAMPLE_ROWS = 48  # some 3,000 samples, whatever the size
GRAIN_PX = 2  # neighbours share noise after a camera's filters
DETAIL_PX = 6  # at least; further apart than noise is shared
# For |x| of a unit normal: the mean of the lowest 3/4, and of the highest 1/200.
ORDINARY_SHARE, ORDINARY_OF_NOISE = 3 / 4, 0.515
STRONGEST_SHARE, STRONGEST_OF_NOISE = 1 / 200, 3.1
ROUNDING_COUNTS = 0.5
CODEC_SHARE = 0.04  # of an 8-bit picture's spread: compression removes grain and leaves steps

NO_DETAIL = 1.8  # noise gives 1, and 1.7 once a camera has smoothed it
USABLE_DETAIL = 4.0  # a view with more is never blind, however much it has lost
COLLAPSE = 6.0  # a loss by this factor within minutes is no change of weather or of contrast
MEMORY_S = 120.0  # longer than fog takes, far shorter than a night
BLIND_AFTER_S = 4.0  # outlasts a shutter
CLEAR_AFTER_S = 2.0
CLEAR_MARGIN = 1.3  # so that a view at the limit gives one change
LONGEST_STEP_S = 1.0  # time without frames shows nothing


@dataclass(frozen=True, slots=True)
class Detail:
    """As multiples of what noise alone would give."""

    ordinary: float  # over most of the picture, so people coming and going hardly change it
    strongest: float


class BlindWatcher:
    def __init__(self, *, blind: bool = False, usual: Detail | None = None) -> None:
        """`usual` is what an earlier watcher had learned of this view."""
        self.is_blind = blind
        self.usual = usual or Detail(0.0, 0.0)
        self._size: tuple[int, int] | None = None
        self._looked_at_s, self._is_look_due = 0.0, False
        self._disputed_s: float | None = None  # how long the view has contradicted `is_blind`
        self._learned_s = MEMORY_S if usual else 0.0

    @property
    def sees(self) -> bool:
        """False from the first look that lacks detail, which is seconds before `is_blind`."""
        return not self.is_blind and self._disputed_s is None

    def look_again(self) -> None:
        """At the next frame, so that `sees` is then not up to half a second old."""
        self._is_look_due = True

    def step(self, frame: Frame) -> bool:
        """Whether the lens is covered or fogged, as of this frame's capture time."""
        elapsed_s = frame.time_s - self._looked_at_s
        if self._size != (frame.width, frame.height):
            if self._size is not None:
                self.usual, self._learned_s = Detail(0.0, 0.0), 0.0
            self._size = (frame.width, frame.height)
        elif 0 <= elapsed_s < LOOK_EVERY_S and not self._is_look_due:
            return self.is_blind
        self._looked_at_s, self._is_look_due = frame.time_s, False
        if detail := _measure(frame):
            self._judge(detail, min(max(elapsed_s, LOOK_EVERY_S), LONGEST_STEP_S))
        return self.is_blind

    def _judge(self, detail: Detail, step_s: float) -> None:
        collapsed = min(self.usual.ordinary, self.usual.strongest / COLLAPSE, USABLE_DETAIL)
        needed = max(NO_DETAIL, collapsed) * (CLEAR_MARGIN if self.is_blind else 1)
        looks_blind = detail.strongest < needed
        if looks_blind == self.is_blind:
            self._disputed_s = None
        else:
            self._disputed_s = 0.0 if self._disputed_s is None else self._disputed_s + step_s
            if self._disputed_s >= (BLIND_AFTER_S if looks_blind else CLEAR_AFTER_S):
                self.is_blind, self._disputed_s = looks_blind, None
        if not (looks_blind or self.is_blind):
            self._learn(detail, step_s)

    def _learn(self, detail: Detail, step_s: float) -> None:
        self._learned_s = min(self._learned_s + step_s, MEMORY_S)
        usual, rate = self.usual, step_s / self._learned_s
        self.usual = Detail(
            usual.ordinary + rate * (detail.ordinary - usual.ordinary),
            usual.strongest + rate * (detail.strongest - usual.strongest),
        )


def _measure(frame: Frame) -> Detail | None:
    """None if the picture is too small, or has too few readings, to tell."""
    step_px = max(1, min(frame.width, frame.height) // SAMPLE_ROWS)

    def sample(top: int, left: int) -> Array:
        rows = slice(top, top - GRAIN_PX or None, step_px)
        pixels = frame.pixels[rows, slice(left, left - GRAIN_PX or None, step_px)]
        if frame.is_color and pixels.size:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        return pixels.astype(np.float32)

    grid, apart = sample(0, 0), max(2, DETAIL_PX // step_px)
    near, far = slice(None, -apart), slice(apart, None)
    coarse = _twists(grid[near, near], grid[near, far], grid[far, near], grid[far, far])
    fine = _twists(grid, sample(0, GRAIN_PX), sample(GRAIN_PX, 0), sample(GRAIN_PX, GRAIN_PX))
    strongest_count = int(coarse.size * STRONGEST_SHARE)
    if strongest_count == 0 or fine.size < 2:
        return None
    least_noise = ROUNDING_COUNTS if frame.pixels.dtype.kind == "u" else 1e-6
    if not frame.is_raw:
        least_noise = max(least_noise, CODEC_SHARE * float(grid.std()))
    noise = max(_ordinary(fine), least_noise)
    strongest = float(coarse[-strongest_count:].mean()) / STRONGEST_OF_NOISE
    return Detail(_ordinary(coarse) / noise, strongest / noise)


def _twists(top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array) -> Array:
    """Sorted |d²/dxdy| over squares. Levels, ramps, stripes and round vignetting all cancel."""
    with np.errstate(invalid="ignore", over="ignore"):
        twists = np.abs(top_left - top_right - bottom_left + bottom_right)
    return np.sort(twists[np.isfinite(twists)])


def _ordinary(twists: Array) -> float:
    return float(twists[: int(twists.size * ORDINARY_SHARE)].mean()) / ORDINARY_OF_NOISE
