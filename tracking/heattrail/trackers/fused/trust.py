"""Whether the followed box still holds the target, and for how long that stays in question.

Either of two things vouches for a box. One is an unbroken run of good matches, as when the target
turns: whatever takes a box over fits poorly for a few frames first. The other is the opinion of
the model from before the doubt, as when the target comes out from behind something.
"""

from __future__ import annotations

import math

SMOOTHING_S = 0.055
HEALING_PER_S = 0.3  # of `continuity`, after a poor match
# Other things reach a good opinion by chance more often than they keep up a run of good matches.
OPINION_DISCOUNT = 0.15
DOUBT_BELOW = 0.55
# Doubt ends after a short spell of a high opinion, or else after a long one with nothing better.
CLEARED_AT, CLEARED_AFTER_S, LONGEST_DOUBT_S = 0.8, 0.2, 3.0


class Trust:
    def __init__(self) -> None:
        self.restart(1.0)
        self.is_in_doubt = False

    def restart(self, confidence: float) -> None:
        """For a box that a search turned up."""
        self.opinion = self.continuity = self._recent = confidence
        self.is_in_doubt, self._doubt_s, self._clear_s = True, 0.0, 0.0

    @property
    def support(self) -> float:
        return max(self.continuity, self.opinion - OPINION_DISCOUNT)

    def step(self, confidence: float, opinion: float, dt_s: float, *, is_astray: bool) -> None:
        """`confidence` is the learning model's, and `opinion` the earlier model's."""
        rate = 1 - math.exp(-dt_s / SMOOTHING_S)
        self._recent += rate * (confidence - self._recent)
        healed = self.continuity + (0 if is_astray else HEALING_PER_S * dt_s)
        self.continuity = min(self._recent, healed)
        self.opinion += (rate if self.is_in_doubt else 1) * (opinion - self.opinion)

    def review(self, dt_s: float, *, is_astray: bool) -> None:
        if not self.is_in_doubt:
            self._doubt_s = self._clear_s = 0.0
            self.is_in_doubt = is_astray or self.opinion < DOUBT_BELOW
            return
        self._doubt_s += dt_s
        self._clear_s = self._clear_s + dt_s if self.opinion >= CLEARED_AT else 0.0
        is_cleared = self._clear_s > CLEARED_AFTER_S or self._doubt_s > LONGEST_DOUBT_S
        self.is_in_doubt = is_astray or not is_cleared
