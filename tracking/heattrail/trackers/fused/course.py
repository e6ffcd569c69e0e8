"""Where the target is heading, apart from where the camera is."""

from __future__ import annotations

import copy
import math
from collections import deque
from typing import NamedTuple

from heattrail.geometry import Box
from heattrail.motion import PointFilter

# Lengths are in target sides (√area), so that near and far targets behave alike.
MATCH_SIGMA_SIDES = 0.06
START_SPEED_SIGMA_SIDES_S = 3.0
WANDER_SIDES_S = 1.3
DOUBT_POWER = 3  # a half-hidden target drags its match, so a poor one counts for very little
LEAD = 0.7  # of a full step; a sudden stop or turn costs more than a little lag
CAMERA_MEMORY_S = 0.3
STEADY_MEMORY_S = 1.0  # an erratic target's steady velocity is near 0, and a walker's is its pace
# Past this, a straight line from where the target was last seen says little of where it is.
PREDICT_FOR_S = 3.0

# Whatever takes a box along does so within a few frames, and the filter follows it. So a detour is
# measured from where the target was heading this long before.
HINDSIGHT_S = 0.42
CLEAR_CONFIDENCE = 0.85  # of a sighting that nothing has dragged
AGREEING_IOU = 0.6  # of two predictions
PACE_KNOWN_AFTER_S, UNKNOWN_PACE_SHARE = 0.3, 0.3  # until then, a detour counts this little
# An erratic target's detours count for less, by as much as they usually exceed a walker's.
WALKERS_DETOUR, DETOUR_MEMORY_S = 0.13, 1.0


class Waypoint(NamedTuple):
    time_s: float
    box: Box  # less the camera's pan until then
    velocity_px_s: tuple[float, float]  # the steady one
    weight_s: float  # of that velocity
    confidence: float


class Course:
    """`last` is the latest sighting, moved along with the background since."""

    def __init__(self, box: Box) -> None:
        self._camera_px_s = self._pan_px = (0.0, 0.0)
        self._now_s, self._usual_detour = 0.0, WALKERS_DETOUR
        self.restart(box)

    def restart(self, box: Box) -> None:
        self.last, side_px = box, math.sqrt(box.area)
        self._unseen_s = 0.0
        self._trail: deque[Waypoint] = deque()
        self._steady_px_s, self._steady_weight_s = (0.0, 0.0), 0.0
        self._filter = PointFilter(
            *box.centre,
            sigma_px=MATCH_SIGMA_SIDES * side_px,
            speed_sigma_px_s=START_SPEED_SIGMA_SIDES_S * side_px,
            wander_px_s=WANDER_SIDES_S * side_px,
        )

    @property
    def velocity_px_s(self) -> tuple[float, float]:
        """Across the picture."""
        return self._filter.vx + self._camera_px_s[0], self._filter.vy + self._camera_px_s[1]

    @property
    def predicted(self) -> Box:
        return Box.around(*self._filter.position, self.last.w, self.last.h)

    def onward(self, dt_s: float) -> Box:
        """One step on from the latest sighting, which the filter's own position lags."""
        return self.last.moved(self._filter.vx * dt_s * LEAD, self._filter.vy * dt_s * LEAD)

    def advance(self, dt_s: float, camera_shift_px: tuple[float, float]) -> None:
        dx, dy = camera_shift_px
        self.last = self.last.moved(dx, dy)
        self._now_s += dt_s
        self._pan_px = (self._pan_px[0] + dx, self._pan_px[1] + dy)
        self._filter.x += dx
        self._filter.y += dy
        rate, (vx, vy) = 1 - math.exp(-dt_s / CAMERA_MEMORY_S), self._camera_px_s
        self._camera_px_s = (vx + rate * (dx / dt_s - vx), vy + rate * (dy / dt_s - vy))
        if self._unseen_s > PREDICT_FOR_S:
            self._filter.vx = self._filter.vy = 0.0
        self._unseen_s += dt_s
        self._filter.predict(dt_s)

    def nudge(self, box: Box, confidence: float) -> None:
        side_px = math.sqrt(box.area)
        self._filter.wander_px_s = WANDER_SIDES_S * side_px
        self._filter.correct(*box.centre, MATCH_SIGMA_SIDES * side_px / confidence**DOUBT_POWER)

    def sighted(self, box: Box, confidence: float) -> None:
        self.nudge(box, confidence)
        weight_s = min(self._unseen_s, STEADY_MEMORY_S) * confidence**DOUBT_POWER
        self._steady_weight_s += weight_s * (1 - self._steady_weight_s / STEADY_MEMORY_S)
        rate, (vx, vy) = weight_s / self._steady_weight_s, self._steady_px_s
        self._steady_px_s = (vx + rate * (self._filter.vx - vx), vy + rate * (self._filter.vy - vy))
        if confidence >= CLEAR_CONFIDENCE:
            rate = min(self._unseen_s / DETOUR_MEMORY_S, 0.2)
            self._usual_detour += rate * (min(self._detour(box), 1) - self._usual_detour)
        self.last, self._unseen_s = box, 0.0
        place, trail = box.moved(-self._pan_px[0], -self._pan_px[1]), self._trail
        trail.append(
            Waypoint(self._now_s, place, self._steady_px_s, self._steady_weight_s, confidence)
        )
        while len(trail) > 1 and trail[1].time_s <= self._now_s - HINDSIGHT_S:
            trail.popleft()

    def detour(self, box: Box) -> float:
        """How far `box` is from where the target was heading, in widths and heights."""
        return self._detour(box) * WALKERS_DETOUR / max(self._usual_detour, WALKERS_DETOUR)

    def straight_on(self) -> Course:
        """The course as it would run had the sightings ended before they began to stray."""
        other = copy.copy(self)
        other._filter = copy.copy(self._filter)
        other._trail = deque()
        if not self._trail:
            return other
        start = oldest = self._trail[0]
        for later in self._trail:
            if later.confidence < CLEAR_CONFIDENCE:
                break
            agrees = self._ahead(later).iou(self._ahead(oldest)) > AGREEING_IOU
            if agrees or oldest.weight_s < PACE_KNOWN_AFTER_S:
                start = later
        other._trail.append(start)
        other.last = start.box.moved(*self._pan_px)
        other._filter.x, other._filter.y = self._ahead(start).centre
        other._filter.vx, other._filter.vy = other._steady_px_s = start.velocity_px_s
        return other

    def _ahead(self, start: Waypoint) -> Box:
        age_s, (vx, vy) = min(self._now_s - start.time_s, PREDICT_FOR_S), start.velocity_px_s
        return start.box.moved(self._pan_px[0] + vx * age_s, self._pan_px[1] + vy * age_s)

    def _detour(self, box: Box) -> float:
        if not self._trail:
            return 0.0
        start = self._trail[0]
        due = self._ahead(start)
        (x, y), (due_x, due_y) = box.centre, due.centre
        known = min(UNKNOWN_PACE_SHARE + start.weight_s / PACE_KNOWN_AFTER_S, 1)
        spread = math.sqrt(max((self._now_s - start.time_s) / HINDSIGHT_S, 1))
        return math.hypot((x - due_x) / due.w, (y - due_y) / due.h) * known / spread
