"""How sure it is that a match is the target: its shape and histogram, against their usual fit.

Neither is enough alone. The filter's peak is as high on another person as on the target, and the
histogram is as close on a sliver of the target as on all of it.
"""

from __future__ import annotations

from heattrail.trackers.fused.appearance import Match

# Confidence is 1 for a match as good as the usual one. These are the least that is needed:
TO_STEER = 0.2  # to nudge the prediction while coasting
TO_FOLLOW = 0.28  # to keep the box on it; low, for partly hidden targets
TO_HOLD = 0.33  # to report a box that has left the target's course
TO_LEARN = 0.42
# To take it back where it was expected. In raw pixels a poor shape costs less, so more is asked.
TO_REGAIN, ABSOLUTE_TO_REGAIN = 0.5, 0.55
TO_BE_SURE = 0.8  # to take it back at the edge of its reach, where far more things compete

MEMORY_RATE, DOUBTFUL_MEMORY_RATE = 0.03, 0.01
# The seed, on which the models were trained, fits better than any later frame will.
SEED_PEAK_SHARE, SEED_LIKENESS, SEED_SIMILARITY = 0.7, 0.8, 0.95
LEAST_LIKENESS = 0.1
LIKENESS_POWER = 0.3  # its share in the shape; the rest is the peak's
LEAST_IN_PICTURE = 0.25

# How far similarity falls below the usual for a match that is beyond doubt, and for a stranger.
# The unit is the usual shortfall from 1, so a steady histogram is held to a closer match.
FAMILIAR_FALL, STRANGER_FALL = 1.0, 5.0
LEAST_SHORTFALL = 0.03
SAMPLING_NOISE_PX = 3.0  # over the area: a histogram of few pixels varies by itself

# A temperature is the target's own, so with one a change of pose matters less (a lower power),
# and least of all after a time out of sight.
SHAPE_POWER, ABSOLUTE_SHAPE_POWER, ABSOLUTE_STRAY_SHAPE_POWER = 0.85, 0.65, 0.35
# Light and automatic contrast change an 8-bit histogram, so there a stranger's keeps this much.
RELATIVE_FLOOR = 0.6
RELIT_SHAPE = 0.55


class Confidence:
    def __init__(self, seed: Match, *, is_absolute: bool) -> None:
        self._usual_peak = max(SEED_PEAK_SHARE * seed.peak, 0.05)
        self._usual_likeness, self._usual_similarity = SEED_LIKENESS, SEED_SIMILARITY
        self._is_absolute = is_absolute
        self.to_regain = ABSOLUTE_TO_REGAIN if is_absolute else TO_REGAIN
        self._sightings = 1

    def of(self, match: Match) -> float:
        """For a match that follows on from the last."""
        shape, identity = self._shape(match), self.identity(match)
        if self._is_absolute:
            return float(shape**ABSOLUTE_SHAPE_POWER * identity)
        return float(shape**SHAPE_POWER * (RELATIVE_FLOOR + (1 - RELATIVE_FLOOR) * identity))

    def of_stray(self, match: Match) -> float:
        """For a match that a search turned up in raw pixels."""
        return float(self._shape(match) ** ABSOLUTE_STRAY_SHAPE_POWER * self.identity(match))

    def identity(self, match: Match) -> float:
        """From 0 for a stranger's histogram to 1 for the target's."""
        noise = LEAST_SHORTFALL + SAMPLING_NOISE_PX / match.box.area
        fall = (self._usual_similarity - match.similarity) / (1 - self._usual_similarity + noise)
        return min(max((STRANGER_FALL - fall) / (STRANGER_FALL - FAMILIAR_FALL), 0.0), 1.0)

    def is_relit(self, match: Match) -> bool:
        """Whether a rejected match is likely the target in another light."""
        return not self._is_absolute and self._shape(match) >= RELIT_SHAPE

    def remember(self, match: Match) -> None:
        self._sightings += 1
        rate = max(MEMORY_RATE, 1 / self._sightings)
        if match.confidence < TO_LEARN:
            rate = DOUBTFUL_MEMORY_RATE
        self._usual_peak += rate * (match.peak - self._usual_peak)
        self._usual_likeness += rate * (max(match.likeness, LEAST_LIKENESS) - self._usual_likeness)
        # Or a stranger who slid in under the box would soon be the usual thing.
        rate *= max(self.identity(match), 0.1)
        self._usual_similarity += rate * (max(match.similarity, 0.3) - self._usual_similarity)

    def _shape(self, match: Match) -> float:
        if match.share_inside < LEAST_IN_PICTURE:
            return 0.0
        peak = min(match.peak / self._usual_peak, 1.0)
        likeness = min(max(match.likeness, LEAST_LIKENESS) / self._usual_likeness, 1.0)
        return float(peak ** (1 - LIKENESS_POWER) * likeness**LIKENESS_POWER)
