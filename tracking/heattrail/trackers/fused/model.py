"""All that has been learned of the target, as one thing that can be set aside and taken back."""

from __future__ import annotations

import copy
from dataclasses import replace

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.base import MIN_SIDE_PX
from heattrail.trackers.fused.appearance import Appearance, Match
from heattrail.trackers.fused.confidence import TO_LEARN, Confidence
from heattrail.trackers.fused.sampling import Sampler
from heattrail.trackers.fused.size import SizeEstimator

# At shorter intervals learning and sizing take turns, which cuts their cost and loses little. Size
# changes slowly, so it gets one frame in four, and a longer step.
TAKE_TURNS_BELOW_S = 0.05
SIZE_EVERY, LONGER_STEP = 4, 1.5
LEAST_IN_PICTURE_TO_SIZE = 0.9


class Model:
    """Its parts replace their arrays and never write to them, so a snapshot copies none."""

    def __init__(self, sampler: Sampler, frame: Frame, box: Box) -> None:
        self.appearance = Appearance(sampler, frame, box)
        self._size = SizeEstimator(sampler, self.appearance.histograms, frame, box)
        seed = self.appearance.match(frame, box)
        self.confidence = Confidence(seed, is_absolute=sampler.is_absolute)
        self._lessons = 0

    @property
    def own_histogram(self) -> Array:
        return self.appearance.histograms.own

    def snapshot(self) -> Model:
        other = copy.copy(self)
        other.appearance = self.appearance.snapshot()
        other._size, other.confidence = copy.copy(self._size), copy.copy(self.confidence)
        return other

    def look(self, frame: Frame, expected: Box) -> Match:
        x, y = expected.centre
        if not (0 <= x <= frame.width and 0 <= y <= frame.height):
            x, y = min(max(x, 0), frame.width), min(max(y, 0), frame.height)
            expected = Box.around(x, y, expected.w, expected.h)
        match = self.appearance.match(frame, expected)
        return replace(match, confidence=self.confidence.of(match))

    def judge(self, match: Match) -> float:
        """The confidence that this model has in another's match."""
        return self.confidence.of(self.appearance.rescored(match))

    def learn(self, frame: Frame, match: Match, dt_s: float) -> Box:
        """Returns the match's box at its new size."""
        self.confidence.remember(match)
        if match.confidence < TO_LEARN:
            return match.box
        self._lessons += 1
        weight, does_both = match.confidence**2, dt_s > TAKE_TURNS_BELOW_S
        if does_both or self._lessons % 2 == 0:
            self.appearance.learn(match, weight)
        is_size_due = does_both or self._lessons % SIZE_EVERY == 1
        if is_size_due and match.share_inside >= LEAST_IN_PICTURE_TO_SIZE:
            trust = weight if does_both else LONGER_STEP * weight
            resized = self._size.resized(self.appearance.histograms, frame, match, trust)
            if min(resized.w, resized.h) >= MIN_SIDE_PX:
                return resized
        return match.box
