"""A path's signed crossings add up until it is clear of the line, so that swaying cancels."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise

from heattrail.geometry import Point
from heattrail.rules import shapes
from heattrail.rules.kinds import Line
from heattrail.rules.results import RuleEvent
from heattrail.rules.walkers import Debounce, Walker, resting_margin_px
from heattrail.rules.watch import Announce, Watch

# A gait's box may cross, swing back and cross again. With more, the target is loitering.
MAX_TOUCHES = 3
MAX_WAITING = 8  # the latest; a track may never get a label


@dataclass(slots=True)
class _Path:
    last: Point
    # Within `slack_px` of `anchor` it is clear of the line, so most frames need no geometry.
    anchor: Point = (0.0, 0.0)
    slack_px: float = 0.0
    net: int = 0  # crossings to the right less those to the left, not yet announced
    touches: float = math.inf  # crossings either way since it was last clear of the line
    debounce: Debounce | None = None
    waiting: list[str] = field(default_factory=list)  # crossings that await a label or metres

    @property
    def direction(self) -> str:
        return "right" if self.net > 0 else "left"


class LineWatch(Watch):
    def __init__(self, rule: Line, announce: Announce) -> None:
        super().__init__(rule, announce)
        self._rule = rule
        self._paths: dict[int, _Path] = {}

    def _prepare(self) -> None:
        self._edges = list(pairwise(self.state.points))

    def see(self, walker: Walker) -> None:
        foot, path = self._stand(walker), self._paths.get(walker.track.id)
        if path is None:
            path = self._paths[walker.track.id] = _Path(foot)
        if path.waiting:
            self._release(walker, path)
        before, path.last = path.last, foot
        if math.dist(foot, path.anchor) < path.slack_px:
            return
        if crossed := shapes.crossings(self._edges, before, foot):
            path.net += crossed
            path.touches += 1
            path.debounce = Debounce(walker.seen_s) if path.net else None
        distance_px, index, along = shapes.nearest(self._edges, foot)
        path.slack_px = 0.0
        if path.debounce is None:
            path.anchor, path.slack_px = foot, distance_px - walker.margin_px
            if distance_px > resting_margin_px(walker.margin_px):
                path.touches = 0
            return
        depth_px = distance_px
        if not (index + along).is_integer() or index + along in (0, len(self._edges)):
            start, end = self._edges[index]  # but at a bend, one edge cannot tell the side
            depth_px = shapes.rightness(start, end, foot) / math.dist(start, end)
            depth_px *= math.copysign(1, path.net)
        if depth_px < -walker.margin_px:  # it went back around the end
            path.net, path.debounce = 0, None
        elif path.debounce.is_over(depth_px, walker.margin_px, walker.seen_s):
            self._count(walker, path)

    def pending(self, walker: Walker) -> list[RuleEvent]:
        """The crossings that would be announced if no more were seen of the track."""
        path = self._paths.get(walker.track.id)
        if path is None or not self._passes(walker):
            return []
        is_due = _has_crossed(walker, path) and self._is_wanted(walker, path.direction)
        return [self._crossing(walker, one) for one in path.waiting + is_due * [path.direction]]

    def conclude(self, walker: Walker) -> None:
        if (path := self._paths.get(walker.track.id)) is None:
            return
        if _has_crossed(walker, path):
            self._count(walker, path)
        self._release(walker, path, may_wait=False)

    def forget(self, walker: Walker, reason: str) -> None:
        self.conclude(walker)
        self._paths.pop(walker.track.id, None)

    def _count(self, walker: Walker, path: _Path) -> None:
        direction = path.direction
        path.net, path.debounce, path.touches = 0, None, math.inf
        if self._is_wanted(walker, direction):
            path.waiting = [*path.waiting, direction][-MAX_WAITING:]
            self._release(walker, path)

    def _release(self, walker: Walker, path: _Path, *, may_wait: bool = True) -> None:
        limits = self._rule.limits
        if limits.labels and walker.track.label is None:
            return
        if may_wait and walker.has_metres(limits) is None:
            return
        crossings, path.waiting = path.waiting, []
        for direction in crossings if self._passes(walker) else ():
            self._announce(self._crossing(walker, direction))

    def _is_wanted(self, walker: Walker, direction: str) -> bool:
        rule = self._rule
        return rule.direction in (None, direction) and walker.has_measures(rule.limits, self._scale)

    def _passes(self, walker: Walker) -> bool:
        limits = self._rule.limits
        return walker.has_label(limits) and walker.has_metres(limits) is not False

    def _crossing(self, walker: Walker, direction: str) -> RuleEvent:
        rule, name = self._rule, self._rule.name_of(direction)
        return RuleEvent("line.crossed", rule.name, walker.track, direction, direction_name=name)


def _has_crossed(walker: Walker, path: _Path) -> bool:
    """Judged by what there is, as no more may be seen."""
    debounce = path.debounce
    if debounce is None or (debounce.sightings == 1 and walker.was_cut):
        return False
    walked_over = path.touches <= MAX_TOUCHES and debounce.depth_px > 0
    return walked_over or debounce.depth_px > resting_margin_px(walker.margin_px)
