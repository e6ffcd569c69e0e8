"""Which detection belongs to which target: our rule, and the published one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heattrail.arrays import Array
from heattrail.association.target import YOUNG_HITS, Target
from heattrail.matching import assign, box_array, iou_matrix, shared_areas

Pairs = list[tuple[int, int]]  # a target's row and a detection's column

# A pair's gain is like the log of the odds that the two are one, and it must be above 0.
BASE_GAIN, OVERLAP_GAIN = 5.4, 5.5
SHARED_OVERLAP = 0.1  # where in a blob its targets are is a guess, which earns little
LEAST_SPREAD = 0.17  # of a side, or of a longer step: boxes jump further than a Gaussian says
MOST_SPREAD = 14.0  # times that: one who could be anywhere would be taken for the next who comes
TAILS = 6.0  # degrees of freedom of the Student's t that errors follow
GATE = 4.5  # standard deviations, beyond which no likeness makes a pair
DOWN_WEIGHT = 1.3  # targets on the ground move less up and down a picture than across it
HEIGHT_SPREAD, WIDTH_SPREAD, SIZE_SPREAD_PX = 0.12, 0.25, 2.0  # limbs swing the width about
MISSED_COST, UNSEEN_COST_PER_S = 0.5, 0.6
YOUTH_COST, YOUTH_HITS = 3.5, 5  # a young target may be an old one's double, and yields to it
WEAK_COST, STALE_S = 7.0, 0.2  # a weak detection must fit well, and better still after a gap
# An unseen target may have stopped or turned back. It is then within reach of where it was seen.
TURN_COST, TURN_SIDES_PER_S = 2.0, 0.8
MOST_LIKENESS, MOST_UNLIKENESS = 5.0, 10.0
# A target that comes back looks less like itself than it did from frame to frame, by the drift.
APPEARANCE_SPREAD, APPEARANCE_DRIFT, APPEARANCE_RATE = 0.11, 0.05, 0.02
# The smaller box must lie this far within the larger, and be at least this much of it.
RESHAPE_SHARE, RESHAPE_LEAST_SHARE = 0.4, 0.2
LEAP_PX, LEAP_SIDES_PER_S, LEAP_SIDES = 60.0, 12.0, 4.0  # the longest first step


@dataclass(frozen=True, slots=True)
class Look:
    """A detector's findings in one frame, as arrays with a column for each."""

    time_s: float
    interval_s: float  # the usual time between looks
    boxes: Array
    is_strong: Array  # it scores enough to start a track
    weakness: Array  # how far its score's log-odds lie below that
    distances: Array | None  # in appearance, from each target; NaN where that is not known


class LikelihoodPairing:
    """Pairs by how likely place, size and appearance are."""

    def __init__(self) -> None:
        # How far a detection usually looks from its own target and from others. In colour these
        # lie far apart, while warm bodies are much alike, so appearance earns its weight.
        self._own, self._other = 0.3, 0.55

    def pair(self, targets: Sequence[Target], look: Look) -> Pairs:
        is_stale = [[look.time_s - t.seen_s > look.interval_s + STALE_S] for t in targets]
        doubt = WEAK_COST * (1 + np.array(is_stale)) * look.weakness + ~look.is_strong
        gain = self._gains(targets, look) - doubt
        youth = np.array([[YOUTH_HITS / (YOUTH_HITS + target.hits - 1)] for target in targets])
        pairs = assign(np.maximum(gain - YOUTH_COST * youth, gain / 10), 0.0)
        self._calibrate(look, [pair for pair in pairs if look.is_strong[pair[1]]])
        pairs += _reshaped(targets, look, pairs)
        return pairs + _leaps(targets, look, pairs)

    def likeness(self, distances: Array) -> Array:
        """The log of the odds that two who look this far apart are one."""
        slope = max(self._other - self._own, 0.0) / APPEARANCE_SPREAD**2
        odds = np.nan_to_num(slope * ((self._own + self._other) / 2 - distances))
        return np.asarray(odds.clip(-MOST_UNLIKENESS, MOST_LIKENESS))

    def _gains(self, targets: Sequence[Target], look: Look) -> Array:
        state = np.array([_state(target, look) for target in targets])
        left, top, w, h, least, sigma, unseen_s, last_x, last_y, reach = state.T[:, :, None]
        boxes = look.boxes
        seen_x, seen_y = (boxes[:, :2] + boxes[:, 2:] / 2).T
        misfit = _size_misfit(w, h, boxes)

        def likelihood(x: Array, y: Array, spread: Array) -> Array:
            variance = least**2 + spread**2
            off = ((seen_x - x) ** 2 + DOWN_WEIGHT * (seen_y - y) ** 2) / variance
            odds = np.log(least**2 / variance) - (TAILS + 4) / 2 * np.log1p((off + misfit) / TAILS)
            return np.where((off < GATE**2) & (spread < MOST_SPREAD * least), odds, -100.0)

        gain = likelihood(left + w / 2, top + h / 2, sigma)
        overlap = iou_matrix(state[:, :4], boxes)
        is_shared = np.array([[target.shared_blob is not None] for target in targets])
        gain += OVERLAP_GAIN * np.where(is_shared, np.minimum(overlap, SHARED_OVERLAP), overlap)
        if look.distances is not None:  # only appearance can vouch for someone who is off course
            gain = np.maximum(gain, likelihood(last_x, last_y, reach) - TURN_COST)
            gain += self.likeness(look.distances)
        cost = MISSED_COST * (unseen_s > 0) + UNSEEN_COST_PER_S * unseen_s
        return np.asarray(gain + BASE_GAIN - cost)

    def _calibrate(self, look: Look, pairs: Pairs) -> None:
        if look.distances is None or len(pairs) < 2:
            return
        rows, columns = zip(*pairs, strict=True)
        distances = look.distances[np.ix_(rows, columns)]
        is_known = ~np.isnan(distances[:, 0])
        is_own = np.eye(len(pairs), dtype=bool)[is_known]
        own, other = distances[is_known][is_own], distances[is_known][~is_own]
        if own.size:
            self._own += APPEARANCE_RATE * (float(own.mean()) + APPEARANCE_DRIFT - self._own)
            self._other += APPEARANCE_RATE * (float(other.mean()) - self._other)


class PublishedPairing:
    """A detection joins the target whose last box it overlaps; of several, the most alike."""

    def pair(self, targets: Sequence[Target], look: Look) -> Pairs:
        overlap = iou_matrix(box_array(target.seen_box for target in targets), look.boxes)
        cost = 1 - overlap if look.distances is None else np.nan_to_num(look.distances, nan=1.0)
        rows, columns = (look.is_strong & (overlap > 0)).nonzero()
        pairs: dict[int, int] = {}
        for n in cost[rows, columns].argsort(kind="stable"):
            if rows[n] not in pairs and columns[n] not in pairs.values():
                pairs[int(rows[n])] = int(columns[n])
        return list(pairs.items())


def _state(target: Target, look: Look) -> tuple[float, ...]:
    box, last = target.box, target.shared_blob or target.seen_box
    sigma, unseen_s = target.centre.sigma_px, (look.time_s - target.seen_s) * (target.misses > 0)
    reach = TURN_SIDES_PER_S * target.side_px * unseen_s
    if target.shared_blob:  # it may leave from any part of it
        sigma, reach, unseen_s = sigma + last.w / 4, last.w / 2, 0.0
    x, y = last.x + last.w / 2, last.y + last.h / 2
    step_px = math.hypot(*target.centre.velocity) * look.interval_s * (not target.misses)
    least = LEAST_SPREAD * max(target.side_px, step_px)
    return box.x, box.y, box.w, box.h, least, sigma, unseen_s, x, y, reach


def _size_misfit(w: Array, h: Array, boxes: Array) -> Array:
    """In squared standard deviations."""
    seen_w, seen_h = boxes[:, 2:].T
    across = (seen_w - w) / (WIDTH_SPREAD * np.maximum(seen_w, w) + SIZE_SPREAD_PX)
    down = (seen_h - h) / (HEIGHT_SPREAD * np.maximum(seen_h, h) + SIZE_SPREAD_PX)
    return np.asarray(across**2 + down**2)


def _left_over(is_wanted: list[bool], look: Look, pairs: Pairs) -> tuple[list[int], list[int]]:
    """The wanted targets and the strong detections that are in no pair."""
    rows = set(np.flatnonzero(is_wanted).tolist()) - {row for row, _ in pairs}
    columns = set(np.flatnonzero(look.is_strong).tolist()) - {column for _, column in pairs}
    return sorted(rows), sorted(columns)


def _reshaped(targets: Sequence[Target], look: Look, pairs: Pairs) -> Pairs:
    """A box changes shape at once when its owner steps behind a car, or comes into the picture."""
    rows, columns = _left_over([target.misses <= 1 for target in targets], look, pairs)
    if not (rows and columns):
        return []
    old, new = box_array(targets[row].box for row in rows), look.boxes[columns]
    areas, shared = (old[:, 2:3] * old[:, 3:], new[:, 2] * new[:, 3]), shared_areas(old, new)
    gain = shared / np.minimum(*areas) * (shared > RESHAPE_LEAST_SHARE * np.maximum(*areas))
    return [(rows[row], columns[column]) for row, column in assign(gain, RESHAPE_SHARE)]


def _leaps(targets: Sequence[Target], look: Look, pairs: Pairs) -> Pairs:
    """A young target may be very fast. Its next steps will show if it is one."""
    is_young = [target.hits <= YOUNG_HITS and not target.misses for target in targets]
    rows, columns = _left_over(is_young, look, pairs)
    if not (rows and columns):
        return []
    old, new = box_array(targets[row].box for row in rows), look.boxes[columns]
    sides = min(LEAP_SIDES_PER_S * (look.time_s - targets[rows[0]].seen_s), LEAP_SIDES)
    reach = np.maximum(sides * np.sqrt(old[:, 2:3] * old[:, 3:]), LEAP_PX)
    steps = (new[:, :2] + new[:, 2:] / 2) - (old[:, :2] + old[:, 2:] / 2)[:, None]
    # Squared lengths add up to the least when a flock keeps its formation.
    gain = 1 - (steps**2).sum(axis=2) / reach**2 - _size_misfit(old[:, 2:3], old[:, 3:], new) / 20
    return [(rows[row], columns[column]) for row, column in assign(gain, 0.0)]
