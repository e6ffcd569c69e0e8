"""What lines and zones know of a track: where it was really seen, and how far to trust that."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

from heattrail.rules.kinds import Limits
from heattrail.rules.shapes import Point
from heattrail.tracks import Track

# A gait swings the foot of a box by less than this share of its mean side, √(w h).
MARGIN_SIDES = 0.25
MIN_MARGIN_PX = 4.0  # more than the smallest boxes jitter
SIDE_SMOOTHING_S = 1.0  # a stride
HOLD_S = 0.2  # a box that is cut short or merged for a moment is back by then
REST_S, REST_MARGINS = 2.0, 1 / 3  # one that stops inside the margin counts after a while
# As long as a detected track is remembered. A seeded one may be searched for without end.
FORGET_S = 10.0
RECENT_SIGHTINGS = 5  # limits apply to their median, which two bad frames cannot move
# Whole-pixel boxes would stand exactly on whole-pixel lines and corners, which have no side.
_NUDGE_X, _NUDGE_Y = math.pi * 1e-7, math.e * 1e-7


class Walker:
    __slots__ = ("_recent", "foot", "lost_s", "margin_px", "seen_s", "track")

    def __init__(self, track: Track) -> None:
        self.track = track
        self.foot: Point = (0.0, 0.0)
        self.margin_px = 0.0
        self.seen_s = -math.inf
        self.lost_s: float | None = None
        self._recent: deque[Track] = deque(maxlen=RECENT_SIGHTINGS)

    def see(self, time_s: float) -> None:
        box = self.track.box
        self.foot = float(box.x + box.w / 2) + _NUDGE_X, float(box.y + box.h) + _NUDGE_Y
        wanted_px = max(MARGIN_SIDES * math.sqrt(box.w * box.h), MIN_MARGIN_PX)
        rate = min(abs(time_s - self.seen_s) / SIDE_SMOOTHING_S, 1.0)
        self.margin_px += rate * (wanted_px - self.margin_px)
        self.seen_s, self.lost_s = time_s, None
        self._recent.append(self.track)

    @property
    def was_cut(self) -> bool:
        """Whether the last box changed height at a stroke, which moves the foot without a step."""
        heights = [track.box.h for track in self._recent][-2:]
        return abs(heights[-1] - heights[0]) > self.margin_px

    def passes(self, limits: Limits, scale: float) -> bool:
        """`scale` is that of the frame over the picture that the limits refer to."""
        return self.has_label(limits) and self.has_measures(limits, scale)

    def has_label(self, limits: Limits) -> bool:
        return not limits.labels or (self.track.label or "").casefold() in limits.labels

    def has_measures(self, limits: Limits, scale: float) -> bool:
        sizes_px = [max(track.box.w, track.box.h) / scale for track in self._recent]
        temps_c = [track.temp_max_c for track in self._recent if track.temp_max_c is not None]
        return _within(sizes_px, limits.min_size_px, limits.max_size_px) and _within(
            temps_c, limits.min_temp_c, limits.max_temp_c
        )


@dataclass(slots=True)
class Debounce:
    """A track is seen on the far side of a boundary, and may yet prove to be swaying."""

    since_s: float
    depth_px: float = 0.0
    sightings: int = 0
    deep_sightings: int = 0
    resting_s: float | None = None

    def is_over(self, depth_px: float, margin_px: float, time_s: float) -> bool:
        self.depth_px = depth_px
        self.sightings += 1
        self.deep_sightings = self.deep_sightings + 1 if depth_px > margin_px else 0
        if self.deep_sightings > 1 and time_s - self.since_s >= HOLD_S:
            return True
        if depth_px <= resting_margin_px(margin_px):
            self.resting_s = None
            return False
        if self.resting_s is None:
            self.resting_s = time_s
        return time_s - self.resting_s >= REST_S


def resting_margin_px(margin_px: float) -> float:
    return min(max(REST_MARGINS * margin_px, MIN_MARGIN_PX), margin_px)


def _within(values: list[float], lowest: float | None, highest: float | None) -> bool:
    if lowest is None and highest is None:
        return True
    if not values:
        return False
    middle = median(values)
    return (lowest is None or middle >= lowest) and (highest is None or middle <= highest)
