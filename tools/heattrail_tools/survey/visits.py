"""What is kept of a track, in constant space, and how tracks add up to visits."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from heattrail import Box, Frame, Track
from heattrail_tools.survey.thumbnails import thumbnail

# A move counts once it passes both: legs, tails and noise shift a box's centre by less.
STRIDE_SIDES, LEAST_STRIDE_PX = 0.5, 3.0
BETTER_VIEW = 1.2  # times the last thumbnail's merit, so that few are made
EDGE_MERIT = 0.1  # a body at the picture's edge is seldom whole
# An animal comes back within this of where it vanished, or of where it was heading.
RETURN_SIDES, RETURN_WIDTHS = 2.0, 0.25
# A head or tail may get a track of its own: a small or a brief one, close to the body's.
LIMB_SIDES, LIMB_AREA, BRIEF_S = 0.5, 0.5, 1.5


@dataclass(frozen=True, slots=True)
class Mark:
    file: str
    file_s: float
    sitting_s: float
    recorded_at: datetime | None
    box: Box


@dataclass(slots=True)
class Visit:
    first: Mark
    last: Mark
    label: str | None
    width_px: int  # of the picture
    anchor_px: tuple[float, float]  # where the last stride ended
    turn_px: tuple[float, float] | None = None  # the furthest from there since
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    side_px: float = 0.0
    strides_px: float = 0.0
    temp_sum_c: float = 0.0
    temp_count: int = 0
    temp_max_c: float = -math.inf
    saturated: bool = False
    jpeg: bytes = b""
    merit: float = 0.0
    is_whole: bool = False  # it has been seen as more than a limb of another

    @property
    def duration_s(self) -> float:
        return self.last.sitting_s - self.first.sitting_s

    @property
    def path_px(self) -> float:
        """The last, short stride counts only for something that has moved at all."""
        return self.strides_px and self.strides_px + math.dist(self.anchor_px, self.last.box.centre)

    def reach(self, mark: Mark, velocity_px_s: tuple[float, float]) -> None:
        self.last, self.velocity_px_s = mark, velocity_px_s
        side_px = max(mark.box.w, mark.box.h)
        self.side_px = max(self.side_px, side_px)
        here, turn = mark.box.centre, self.turn_px or self.anchor_px
        away_px, out_px = math.dist(self.anchor_px, here), math.dist(self.anchor_px, turn)
        if away_px > max(STRIDE_SIDES * side_px, LEAST_STRIDE_PX):
            self.strides_px += out_px + math.dist(turn, here)
            self.anchor_px, self.turn_px = here, None
        elif away_px > out_px:
            self.turn_px = here

    def look_at(self, frame: Frame, track: Track) -> None:
        box, self.label = track.box, track.label or self.label
        if track.temp_mean_c is not None and track.temp_max_c is not None:
            self.temp_sum_c += track.temp_mean_c
            self.temp_count += 1
            self.temp_max_c = max(self.temp_max_c, track.temp_max_c)
            self.saturated |= track.saturated
        margin_px = min(box.x, box.y, frame.width - box.x - box.w, frame.height - box.y - box.h)
        merit = box.area * track.score * (1 if margin_px >= 1 else EDGE_MERIT)
        if merit > BETTER_VIEW * self.merit:
            self.merit, self.jpeg = merit, thumbnail(frame, box)

    def may_be_limb_of(self, older: Visit) -> bool:
        box, body, reach_px = self.last.box, older.last.box, LIMB_SIDES * older.side_px
        is_slight = box.area < LIMB_AREA * body.area or self.duration_s < BRIEF_S
        is_near = body.grown(reach_px, reach_px).intersection(box).area > 0
        return self.label is None and is_slight and is_near

    def absorb(self, later: Visit) -> None:
        self.strides_px = self.path_px + later.strides_px
        if self.strides_px:
            self.strides_px += math.dist(self.last.box.centre, later.first.box.centre)
        self.last, self.anchor_px, self.turn_px = later.last, later.anchor_px, later.turn_px
        self.velocity_px_s, self.side_px = later.velocity_px_s, max(self.side_px, later.side_px)
        self.label = self.label or later.label
        self.temp_sum_c += later.temp_sum_c
        self.temp_count += later.temp_count
        self.temp_max_c = max(self.temp_max_c, later.temp_max_c)
        self.saturated |= later.saturated
        self.merit, self.jpeg = max((self.merit, self.jpeg), (later.merit, later.jpeg))


def merged(tracks: Iterable[Visit], gap_s: float) -> list[Visit]:
    """Those of one sitting. Two that were ever there at once stay two."""
    visits: list[Visit] = []
    recent: list[Visit] = []
    for track in sorted(tracks, key=lambda track: (track.first.sitting_s, *track.first.box)):
        now_s = track.first.sitting_s
        recent = [visit for visit in recent if now_s - visit.last.sitting_s <= gap_s]
        gone = [v for v in recent if v.last.sitting_s < now_s and _may_be_alike(v, track)]
        nearest = min(gone, key=lambda visit: _miss(visit, track), default=None)
        if nearest and _miss(nearest, track) <= 1:
            nearest.absorb(track)
        else:
            visits.append(track)
            recent.append(track)
    return visits


def _may_be_alike(one: Visit, other: Visit) -> bool:
    return one.label == other.label or None in (one.label, other.label)


def _miss(visit: Visit, track: Visit) -> float:
    """How far the track begins from the visit's onward course, where 1 is just near enough."""
    offset = complex(*track.first.box.centre) - complex(*visit.last.box.centre)
    course = complex(*visit.velocity_px_s) * (track.first.sitting_s - visit.last.sitting_s)
    along = min(max((offset / course).real, 0), 1) if course else 0
    allowed_px = max(RETURN_SIDES * visit.side_px, RETURN_WIDTHS * visit.width_px)
    return abs(offset - along * course) / allowed_px
