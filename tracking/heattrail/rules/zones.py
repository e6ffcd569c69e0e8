"""Visits. A track is in or out until it is clearly otherwise, however long it goes unseen."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from heattrail.geometry import Point
from heattrail.rules import shapes
from heattrail.rules.kinds import Zone
from heattrail.rules.results import RuleEvent, ZoneVisit
from heattrail.rules.shapes import Edge
from heattrail.rules.walkers import FORGET_S, Debounce, Walker, resting_margin_px
from heattrail.rules.watch import Announce, Watch
from heattrail.tracks import Track

# How far a visitor may be found from where an interruption left them, in their box's longer sides.
REACH_SIDES, REACH_SIDES_S = 1.5, 1.5
LONGEST_COVER_S = 60.0  # after a longer one, whoever is inside may well be someone else


@dataclass(slots=True)
class _Visit:
    inside: bool = False
    debounce: Debounce | None = None
    # Within `slack_px` of `anchor` it stays on its side, so most frames need no geometry.
    anchor: Point = (0.0, 0.0)
    slack_px: float = 0.0
    outside_at: Point | None = None  # where it was last seen outside
    deep_at: Point | None = None  # and well inside, while in doubt
    entered_s: float = 0.0
    inside_s: float = 0.0  # when it was last seen inside
    announced_id: int | None = None  # it has met the limits, and counts until it leaves
    dwelt: bool = False


class ZoneWatch(Watch):
    def __init__(self, rule: Zone, announce: Announce) -> None:
        super().__init__(rule, announce)
        self._rule = rule
        self._visits: dict[int, _Visit] = {}
        self._awaited: list[ZoneVisit] = []  # their tracks ended when the frames stopped
        self._resumed_s: float | None = None
        self._covered_s = 0.0  # until when they could not have been seen

    def open_visits(self, walkers: Mapping[int, Walker]) -> Iterator[ZoneVisit]:
        yield from self._awaited
        for track_id, visit in self._visits.items():
            if visit.announced_id is not None:
                yield self._record(walkers[track_id], visit)

    def await_visitor(self, visit: ZoneVisit) -> None:
        self._awaited.append(visit)
        self._resumed_s = None
        self._list_occupants()

    def tick(self, time_s: float, *, shows_scene: bool) -> None:
        """A frame's tracks have all been seen."""
        if not self._awaited:
            return
        if self._resumed_s is None:
            self._resumed_s = self._covered_s = time_s
        if not shows_scene and abs(time_s - self._resumed_s) < LONGEST_COVER_S:
            self._covered_s = time_s
        if abs(time_s - self._covered_s) >= FORGET_S:
            self.close("not seen again")

    def hide(self, walker: Walker) -> None:
        """A cover hides the track, which may well end before its target shows again."""
        if (visit := self._visits.get(walker.track.id)) and visit.announced_id is not None:
            self.suspend(walker)

    def suspend(self, walker: Walker) -> None:
        self.conclude(walker)
        visit = self._visits.pop(walker.track.id, None)
        if visit is not None and visit.announced_id is not None:
            self.await_visitor(self._record(walker, visit))

    def close(self, reason: str) -> None:
        while self._awaited:
            self._announce(self._awaited.pop(0).ending(reason, self._fps_is_assumed))
        self._list_occupants()

    def _prepare(self) -> None:
        points = self.state.points
        self._outline = [e for e in shapes.ring(points) if math.dist(*e) > 1e-9]
        self._borders = [edge for edge in self._outline if not self._is_picture_edge(edge)]
        # A quarter of a strip's width: a large target has to fit into a narrow zone.
        self._widest_margin_px = shapes.area(points) / shapes.length(self._outline) / 2

    def _is_picture_edge(self, edge: Edge) -> bool:
        (x0, y0), (x1, y1) = edge
        left, right, top, bottom = self._reach
        return (
            max(x0, x1) < left or min(x0, x1) > right or max(y0, y1) < top or min(y0, y1) > bottom
        )

    def see(self, walker: Walker) -> None:
        foot, visit = self._stand(walker), self._visits.get(walker.track.id)
        if visit is None:
            visit = self._visits[walker.track.id] = _Visit()
        inside = visit.inside
        if not math.dist(foot, visit.anchor) < visit.slack_px:
            inside = self._locate(walker, visit, foot)
        if not inside:
            if visit.outside_at is None and self._awaited:
                self._end_awaited(walker.track.id)
            visit.outside_at = foot
            return
        visit.inside_s = walker.seen_s
        if visit.inside:
            self._stay(walker, visit)

    def conclude(self, walker: Walker) -> None:
        visit = self._visits.get(walker.track.id)
        if visit is None:
            return
        if not visit.inside and (debounce := visit.debounce):
            is_flicker = debounce.sightings == 1 and (walker.was_cut or visit.outside_at is None)
            is_deep = debounce.depth_px > resting_margin_px(self._entry_margin_px(walker))
            if is_deep and not is_flicker:
                self._enter(walker, visit, debounce)
        if visit.inside:
            self._stay(walker, visit, may_wait=False)

    def forget(self, walker: Walker, reason: str) -> None:
        self.conclude(walker)
        if visit := self._visits.pop(walker.track.id, None):
            self._leave(walker, visit, reason)

    def _entry_margin_px(self, walker: Walker) -> float:
        return min(walker.margin_px, self._widest_margin_px)

    def _locate(self, walker: Walker, visit: _Visit, foot: Point) -> bool:
        """Whether the foot is inside, which need not change the visit yet."""
        inside = shapes.encloses(self._outline, foot)
        depth_px = shapes.nearest(self._borders, foot)[0]
        if visit.debounce and not inside and _went_through(visit, foot):
            self._enter(walker, visit, visit.debounce)  # too fast to be held inside
        if inside == visit.inside:
            visit.anchor, visit.slack_px = foot, depth_px
            visit.debounce = visit.deep_at = None
            return inside
        visit.slack_px = 0.0
        debounce = visit.debounce = visit.debounce or Debounce(walker.seen_s)
        margin_px = self._entry_margin_px(walker) if inside else walker.margin_px
        if inside and depth_px > margin_px:
            visit.deep_at = foot
        if debounce.is_over(depth_px, margin_px, walker.seen_s):
            if inside:
                visit.inside_s = walker.seen_s
                self._enter(walker, visit, debounce)
            else:
                self._stay(walker, visit, may_wait=False)
                self._leave(walker, visit)
        return inside

    def _enter(self, walker: Walker, visit: _Visit, debounce: Debounce) -> None:
        visit.inside, visit.entered_s = True, debounce.since_s
        visit.debounce = visit.deep_at = None
        self._stay(walker, visit)

    def _stay(self, walker: Walker, visit: _Visit, *, may_wait: bool = True) -> None:
        rule = self._rule
        if visit.announced_id is None:
            limits, has_metres = rule.limits, walker.has_metres(rule.limits)
            if has_metres is False or (has_metres is None and may_wait):
                return
            if not (walker.has_label(limits) and walker.has_measures(limits, self._scale)):
                return
            if not self._take_over(walker, visit):
                visit.announced_id = walker.track.id
                self._announce(RuleEvent("zone.entered", rule.name, walker.track))
            self._list_occupants()
        dwell_s = visit.inside_s - visit.entered_s
        if not visit.dwelt and rule.dwell_s is not None and dwell_s >= rule.dwell_s:
            visit.dwelt = True
            track = self._record(walker, visit).track
            self._announce(RuleEvent("zone.dwell", rule.name, track, dwell_s=dwell_s))

    def _take_over(self, walker: Walker, visit: _Visit) -> bool:
        """A track that begins inside goes on with the nearest awaited visit that is in reach."""
        if visit.outside_at is not None:
            return False
        near = [one for one in self._awaited if _is_in_reach(one, walker)]
        if not near:
            return False
        earlier = min(near, key=lambda one: _distance_px(one.track, walker.track))
        self._awaited.remove(earlier)
        visit.announced_id, visit.dwelt = earlier.track.id, earlier.dwelt
        # The second is earlier only if this engine's clock has started anew.
        stayed_s = earlier.seen_s - earlier.entered_s
        visit.entered_s = min(earlier.entered_s, visit.entered_s - stayed_s)
        return True

    def _end_awaited(self, track_id: int) -> None:
        """A track that has outlived a cover is found outside."""
        for visit in [one for one in self._awaited if one.track.id == track_id]:
            self._awaited.remove(visit)
            self._announce(visit.ending(None, self._fps_is_assumed))
        self._list_occupants()

    def _leave(self, walker: Walker, visit: _Visit, reason: str | None = None) -> None:
        if visit.announced_id is not None:
            self._announce(self._record(walker, visit).ending(reason, self._fps_is_assumed))
        visit.inside = visit.dwelt = False
        visit.debounce = visit.announced_id = None
        self._list_occupants()

    def _record(self, walker: Walker, visit: _Visit) -> ZoneVisit:
        track = walker.track
        if visit.announced_id is not None and visit.announced_id != track.id:
            track = replace(track, id=visit.announced_id)
        return ZoneVisit(self._rule.name, track, visit.entered_s, visit.inside_s, visit.dwelt)

    def _list_occupants(self) -> None:
        seen = [v.announced_id for v in self._visits.values() if v.announced_id is not None]
        awaited = [visit.track.id for visit in self._awaited]
        self.state = replace(self.state, track_ids=tuple(sorted(seen + awaited)))


def _distance_px(one: Track, other: Track) -> float:
    return math.dist(one.box.centre, other.box.centre)


def _is_in_reach(visit: ZoneVisit, walker: Walker) -> bool:
    sides = REACH_SIDES + REACH_SIDES_S * abs(walker.seen_s - visit.seen_s)
    box = visit.track.box
    return _distance_px(visit.track, walker.track) <= sides * max(box.w, box.h)


def _went_through(visit: _Visit, foot: Point) -> bool:
    """It went on from well inside, where a flicker would have come back."""
    if visit.outside_at is None or visit.deep_at is None:
        return False
    (x0, y0), (x1, y1) = visit.outside_at, visit.deep_at
    return (x1 - x0) * (foot[0] - x1) + (y1 - y0) * (foot[1] - y1) > 0
