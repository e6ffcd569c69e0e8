"""Each track's position, speed and height."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from dataclasses import replace

from heattrail.errors import InputError
from heattrail.frame import Moment
from heattrail.geometry import Box
from heattrail.ground.ground import Ground
from heattrail.ground.view import GroundView
from heattrail.tracks import State, Track

Metres = tuple[float | None, float | None, float | None, float | None]  # x, y, speed and height
UNKNOWN: Metres = (None, None, None, None)

SPEED_OVER_S = 1.0  # a stride, over which the feet's swing cancels
MIN_SPEED_OVER_S = 0.25
LONGEST_GAP_S = 3.0  # where a track was before a longer gap says nothing of its speed
EDGE_PX = 1.5  # a box that ends this near the picture's edge was cut off by it


class GroundMeter:
    """Where `fps_is_assumed`, the frames' times are a guess, and no speed is known."""

    def __init__(self, ground: Ground | None = None, *, fps_is_assumed: bool = False) -> None:
        self.ground, self.fps_is_assumed = ground, fps_is_assumed
        self._view: GroundView | None = None
        self._paths: dict[int, deque[tuple[float, float, float]]] = defaultdict(deque)

    def measure(self, track_id: int, moment: Moment, box: Box) -> Metres:
        """For a box that was seen, not predicted."""
        if self.ground is None:
            return UNKNOWN
        view, x_px, foot_px = self._view_of(self.ground, moment), box.x + box.w / 2, box.y + box.h
        if foot_px > view.size[1] - EDGE_PX or (place := view.to_ground(x_px, foot_px)) is None:
            return UNKNOWN
        height_m = view.height_m(x_px, foot_px, box.y) if box.y >= EDGE_PX else None
        # The middle of a box that the picture's side cuts off moves at half the body's pace.
        if self.fps_is_assumed or not EDGE_PX <= box.x <= view.size[0] - EDGE_PX - box.w:
            return *place, None, height_m
        return *place, self._speed_m_s(self._paths[track_id], moment.time_s, *place), height_m

    def remeasured(self, track: Track, moment: Moment) -> Track:
        """For tracks that were stored or revised. Give each one's rows in their order."""
        is_seen = track.state is State.TRACKING
        x, y, speed, height = self.measure(track.id, moment, track.box) if is_seen else UNKNOWN
        return replace(track, x_m=x, y_m=y, speed_m_s=speed, height_m=height)

    def forget(self, track_id: int) -> None:
        self._paths.pop(track_id, None)

    def _view_of(self, ground: Ground, moment: Moment) -> GroundView:
        size = (moment.width, moment.height) if moment.width and moment.height else ground.size
        if size is None:
            raise InputError("These boxes come without pictures. Give the ground their size.")
        if self._view is None or self._view.size != size:
            self._view = ground.view(size, moment.pixel_aspect)
        return self._view

    @staticmethod
    def _speed_m_s(
        path: deque[tuple[float, float, float]], time_s: float, x_m: float, y_m: float
    ) -> float | None:
        if path and not 0 <= time_s - path[-1][0] <= LONGEST_GAP_S:
            path.clear()
        if not path or time_s > path[-1][0]:
            path.append((time_s, x_m, y_m))
        while len(path) > 1 and time_s - path[1][0] >= SPEED_OVER_S - 1e-6:
            path.popleft()
        since_s, from_x, from_y = path[0]
        if time_s - since_s < MIN_SPEED_OVER_S - 1e-6:
            return None
        return math.hypot(x_m - from_x, y_m - from_y) / (time_s - since_s)
