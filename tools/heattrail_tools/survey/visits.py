"""What is kept of a track, in constant space, and how tracks add up to visits."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from operator import add
from pathlib import Path
from typing import NamedTuple

from heattrail import Box, Track
from heattrail_tools.survey.views import Tone, View

# A move counts once it passes both: legs, tails and noise shift a box's centre by less.
STRIDE_SIDES, LEAST_STRIDE_PX = 0.5, 3.0
# An animal comes back within this of where it vanished, or of where it was heading.
RETURN_SIDES, RETURN_WIDTHS = 2.0, 0.25
# A head or tail may get a track of its own: a small or a brief one, close to the body's.
LIMB_SIDES, LIMB_AREA, BRIEF_S = 0.5, 0.5, 1.5


class Temperatures(NamedTuple):
    """NaN where there is no reading."""

    temp_mean_c: float = math.nan
    temp_max_c: float = math.nan
    temp_median_c: float = math.nan
    temp_p95_c: float = math.nan
    temp_background_c: float = math.nan


@dataclass(frozen=True, slots=True)
class Sighting:
    file: Path
    frame: int
    file_s: float
    sitting_s: float
    recorded_at: datetime | None
    box: Box


@dataclass(slots=True)
class Visit:
    first: Sighting
    last: Sighting
    best: Sighting
    width_px: int  # of the picture
    anchor_px: tuple[float, float]  # where the last stride ended
    label: str | None = None
    turn_px: tuple[float, float] | None = None  # the furthest from there since
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    side_px: float = 0.0
    strides_px: float = 0.0
    temp_sums_c: tuple[float, ...] = (0.0,) * 5  # of each of the `Temperatures`
    temp_counts: tuple[int, ...] = (0,) * 5
    temp_max_c: float = -math.inf
    saturated: bool = False
    merit: float = -1.0  # of the best view
    tone: Tone = field(default_factory=Tone)
    is_whole: bool = False  # it has been seen as more than a limb of another
    stretches: dict[Path, list[str]] = field(default_factory=dict)  # its rows' keys in the cache
    film: str | None = None  # the name of its picture and clip, once they are made

    @classmethod
    def begun(cls, first: Sighting, width_px: int) -> Visit:
        return cls(first, first, first, width_px, first.box.centre)

    @property
    def temperatures(self) -> Temperatures:
        """The peak of the peaks, and the means of the others."""
        pairs = zip(self.temp_sums_c, self.temp_counts, strict=True)
        means = Temperatures(*(total / count if count else math.nan for total, count in pairs))
        return means._replace(temp_max_c=self.temp_max_c)

    @property
    def duration_s(self) -> float:
        return self.last.sitting_s - self.first.sitting_s

    @property
    def path_px(self) -> float:
        """The last, short stride counts only for something that has moved at all."""
        return self.strides_px and self.strides_px + math.dist(self.anchor_px, self.last.box.centre)

    def reach(self, seen: Sighting, velocity_px_s: tuple[float, float]) -> None:
        self.last, self.velocity_px_s = seen, velocity_px_s
        side_px = max(seen.box.w, seen.box.h)
        self.side_px = max(self.side_px, side_px)
        here, turn = seen.box.centre, self.turn_px or self.anchor_px
        away_px, out_px = math.dist(self.anchor_px, here), math.dist(self.anchor_px, turn)
        if away_px > max(STRIDE_SIDES * side_px, LEAST_STRIDE_PX):
            self.strides_px += out_px + math.dist(turn, here)
            self.anchor_px, self.turn_px = here, None
        elif away_px > out_px:
            self.turn_px = here

    def look_at(self, track: Track, view: View, temperatures: Temperatures) -> None:
        """At the last sighting."""
        self.label, self.saturated = track.label or self.label, self.saturated or track.saturated
        counts = [int(math.isfinite(celsius)) for celsius in temperatures]
        sums_c = [celsius if math.isfinite(celsius) else 0.0 for celsius in temperatures]
        self._add_temperatures(sums_c, counts, temperatures.temp_max_c)
        if (merit := view.merit * track.score) > self.merit:
            self.best, self.merit, self.tone = self.last, merit, view.tone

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
        self._add_temperatures(later.temp_sums_c, later.temp_counts, later.temp_max_c)
        self.saturated |= later.saturated
        if later.merit > self.merit:
            self.best, self.merit, self.tone = later.best, later.merit, later.tone
        for file, keys in later.stretches.items():
            self.stretches.setdefault(file, []).extend(keys)

    def _add_temperatures(
        self, sums_c: Iterable[float], counts: Iterable[int], max_c: float
    ) -> None:
        self.temp_sums_c = tuple(map(add, self.temp_sums_c, sums_c))
        self.temp_counts = tuple(map(add, self.temp_counts, counts))
        self.temp_max_c = max(self.temp_max_c, max_c)  # in this order, NaN never wins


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
