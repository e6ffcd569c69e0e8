"""What lines and zones know of a track: where it was really seen, and how far to trust that."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

from heattrail.geometry import Point
from heattrail.rules.kinds import Limits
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
# A height or speed is awaited for this long, and holds for as long once it is out of view.
UNKNOWN_S = 2.0
# Whole-pixel boxes would stand exactly on whole-pixel lines and corners, which have no side.
_NUDGE_X, _NUDGE_Y = math.pi * 1e-7, math.e * 1e-7


class _Measure:
    """A track's height or speed, which some sightings do not give."""

    __slots__ = ("_known", "_known_s", "greatest")

    def __init__(self) -> None:
        self._known: deque[float] = deque(maxlen=RECENT_SIGHTINGS)
        self._known_s: float | None = None  # when it was last known, or else first awaited
        self.greatest = -math.inf  # that it has been throughout the recent sightings

    def see(self, value: float | None, time_s: float) -> None:
        if value is not None:
            self._known.append(value)
            self._known_s = time_s
            if value > self.greatest and len(self._known) == RECENT_SIGHTINGS:
                self.greatest = max(self.greatest, min(self._known))
        elif self._known_s is None:
            self._known_s = time_s

    def is_within(self, lowest: float | None, highest: float | None, time_s: float) -> bool | None:
        """None while it is awaited. One that stays unknown passes, or an intruder might."""
        if (lowest is None and highest is None) or time_s - (self._known_s or 0.0) >= UNKNOWN_S:
            return True
        return _within(list(self._known), lowest, highest) if self._known else None


class Walker:
    __slots__ = ("_height", "_recent", "_speed", "foot", "lost_s", "margin_px", "seen_s", "track")

    def __init__(self, track: Track) -> None:
        self.track = track
        self.foot: Point = (0.0, 0.0)
        self.margin_px = 0.0
        self.seen_s = -math.inf
        self.lost_s: float | None = None
        self._recent: deque[Track] = deque(maxlen=RECENT_SIGHTINGS)
        self._height, self._speed = _Measure(), _Measure()

    def see(self, time_s: float) -> None:
        box = self.track.box
        self.foot = float(box.x + box.w / 2) + _NUDGE_X, float(box.y + box.h) + _NUDGE_Y
        wanted_px = max(MARGIN_SIDES * math.sqrt(box.w * box.h), MIN_MARGIN_PX)
        rate = min(abs(time_s - self.seen_s) / SIDE_SMOOTHING_S, 1.0)
        self.margin_px += rate * (wanted_px - self.margin_px)
        self.seen_s, self.lost_s = time_s, None
        self._recent.append(self.track)
        self._height.see(self.track.height_m, time_s)
        self._speed.see(self.track.speed_m_s, time_s)

    @property
    def was_cut(self) -> bool:
        """Whether the last box changed height at a stroke, which moves the foot without a step."""
        heights = [track.box.h for track in self._recent][-2:]
        return abs(heights[-1] - heights[0]) > self.margin_px

    def has_metres(self, limits: Limits) -> bool | None:
        """None while a height or speed is awaited. Nobody gets under a limit by crouching."""
        lowest_m = limits.min_height_m
        if lowest_m is not None and self._height.greatest >= lowest_m:
            lowest_m = None
        verdicts = (
            self._height.is_within(lowest_m, limits.max_height_m, self.seen_s),
            self._speed.is_within(limits.min_speed_m_s, limits.max_speed_m_s, self.seen_s),
        )
        return False if False in verdicts else None if None in verdicts else True

    def has_label(self, limits: Limits) -> bool:
        return not limits.labels or (self.track.label or "").casefold() in limits.labels

    def has_measures(self, limits: Limits, scale: float) -> bool:
        """`scale` is that of the frame over the picture that the limits refer to."""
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
