"""What the rulebook asks of each rule at work."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from heattrail.geometry import Point, Size
from heattrail.rules.inputs import RuleInputs
from heattrail.rules.kinds import Rule
from heattrail.rules.results import RuleEvent, RuleState
from heattrail.rules.walkers import Walker

Announce = Callable[[RuleEvent], None]

# A point this near the picture's edge was meant to be on it.
EDGE_SHARE, MIN_EDGE_PX = 0.01, 2.0


class Watch:
    def __init__(self, rule: Rule, announce: Announce) -> None:
        self._announce, self._drawn_on = announce, rule.size
        self._scale = 1.0
        self._reach = [-math.inf, math.inf, -math.inf, math.inf]  # left, right, top, bottom
        self._fitted_to: Size | None = None
        self._fps_is_assumed = False
        self.state = RuleState(rule, rule.points)
        self.misfit: str | None = None  # why the rule is out of action
        self.problem: str | None = None  # why it cannot fire just now

    def adapt(self, inputs: RuleInputs) -> None:
        """Judge the rule anew, and scale it to the frames."""
        rule, size = self.state.rule, inputs.size or self._drawn_on
        self.misfit = replace(inputs, size=self._drawn_on or size).misfit(rule)
        self.problem = self.misfit or inputs.problem(replace(rule, size=self._drawn_on))
        self._fps_is_assumed = inputs.fps_is_assumed
        if self.misfit:
            return
        if size is not None and size != self._fitted_to:
            self._drawn_on, self._fitted_to = self._drawn_on or size, size
            scale_x, scale_y = size[0] / self._drawn_on[0], size[1] / self._drawn_on[1]
            points = tuple((x * scale_x, y * scale_y) for x, y in rule.points)
            self._scale = math.sqrt(scale_x * scale_y)
            self._reach = [
                *_reach([x for x, _ in points], size[0]),
                *_reach([y for _, y in points], size[1]),
            ]
            self.state = replace(self.state, points=points)
        self._prepare()

    def see(self, walker: Walker) -> None:
        """The track was seen in this frame."""

    def conclude(self, walker: Walker) -> None:
        """No more may be seen of the track, so decide on what there is."""

    def forget(self, walker: Walker, reason: str) -> None:
        """The track has ended."""

    def suspend(self, walker: Walker) -> None:
        """The track has ended because the frames have stopped."""
        self.forget(walker, "")

    def close(self, reason: str) -> None:
        """The rule has ended, and has forgotten every track."""

    def _prepare(self) -> None:
        """The points have been scaled."""

    def _stand(self, walker: Walker) -> Point:
        """Nobody slips past a rule where it meets the picture's edge."""
        (x, y), (left, right, top, bottom) = walker.foot, self._reach
        return (
            left if x < left else right if x > right else x,
            top if y < top else bottom if y > bottom else y,
        )


def _reach(values: list[float], side: int) -> tuple[float, float]:
    strip = max(EDGE_SHARE * side, MIN_EDGE_PX) + math.pi * 1e-4  # off the whole pixels
    low, high = min(values), max(values)
    return (
        strip if low < strip < high else -math.inf,
        side - strip if low < side - strip < high else math.inf,
    )
