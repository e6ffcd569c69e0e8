"""How much speaks for a body, and against a swaying plant, a flag or the sun.

Evidence of 1 is just enough to start a track, and is a score of 0.5.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.background import Background
from heattrail.detection.warm.patches import Patches
from heattrail.matching import iou_matrix

# Evidence of 1 takes so many cells, and this share of the body's. A strong cell counts twice.
NOVEL_CELLS, NOVEL_SHARE = 2, 0.1
DISTINCT_CELLS, DISTINCT_SHARE = 3, 0.35
BLATANT_CELLS, BLATANT = 8, 4.0  # changed by so many interquartile ranges of the whole scene
OVERSHOOT = 0.25  # of the background's local range: blur lets a moved twig overshoot by this much
SWAYED_STEPS = 2.0  # times the sharpest step within sway: the most that a plant changes a cell
BOLD = 3.5  # times the limit: a plant's mean change stays below this
# Times the scene's least limit:
OPEN, CALM = 1.5, 1.5  # the sharpest step within sway, and the limit, of a place in the open
MOST_RESTLESSNESS = 4.0  # the limit, and so the distinct cells needed, where nothing is ever still

LACE = 0.25  # of its box: a patch that fills less may be leaves
SHARP = 0.35  # of a body's change comes within the span of its outline
SEE_THROUGH = 0.3  # of the cells, showing the background's own texture
LEAST_SHAPE_CELLS = 30  # fewer have no outline or texture to go by

MOST_EVIDENCE, UNSURE = 4.0, 0.7
AT_FIRST_SIGHT = 0.4  # of what being distinct is worth, since a gust can do that for a moment
SETTLE_S, MOST_SETTLING = 0.3, 0.35  # the time for the rest, and the most that one frame gives
SMALL = 0.05  # of the picture's width: a flag, or a lamp that shows through leaves
STIR, LEAST_STIR_CELLS = 0.4, 1.5  # of their own size: further than those seem to move
TRAVEL = 0.06  # of the picture's width: further than a plant sways
PROOF_GAIN = 3.0  # on what a body shows, once it is known to have come from elsewhere
FLAPPING_S = 3.0  # of moving on the spot
STEADY_IOU = 0.3  # a walker's box keeps more from frame to frame; a plant's patches leap
SAME_IOU = 0.15  # low enough for one of three that part
AT_REST = 0.7  # of the cells, unchanged
# Proof that is not renewed fades in this time, so that nothing stays a body by inheritance.
AT_REST_S, RESTLESS_S, INDISTINCT_S, VANISHED_S = 300.0, 6.0, 2.0, 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """What one frame shows of each body."""

    novel: Array  # evidence from cells unlike anything that could have swayed there
    distinct: Array  # evidence from cells unlike the background next to them
    is_light: Array  # it has no outline, or the ground shows through, as under sun or shade
    is_solid: Array  # too large for a glint, and too dense for leaves
    is_at_rest: Array
    is_in_the_open: Array  # nothing near it has an edge, or stirs


_NOTHING = Appearance(np.empty(0), np.empty(0), *[np.empty(0, bool)] * 4)


def appearance(bodies: Patches, change: Array, limit: Array, background: Background) -> Appearance:
    if not bodies.count:
        return _NOTHING
    is_lace = bodies.areas < LACE * bodies.boxes[:, 2:].prod(1)
    outline_cells, bodies = bodies.sampled.areas / np.sqrt(bodies.areas), bodies.sampled
    own, floor, areas = bodies.of(change), bodies.of(limit), bodies.areas
    size, seen = np.abs(own), own + bodies.of(background.mean)

    def count(excess: Array) -> Array:
        return bodies.total((excess / floor - 1).clip(0, 2))

    def beyond(lowest: Array, highest: Array) -> Array:
        return count(np.maximum(seen - highest, lowest - seen) - OVERSHOOT * (highest - lowest))

    least, (lowest, highest, sharpest) = limit.min(), background.within_sway(bodies)
    restlessness = np.minimum(bodies.mean(floor) / least, MOST_RESTLESSNESS)
    is_in_the_open = (bodies.mean(sharpest) < OPEN * least) & (restlessness < CALM)
    # A smooth slope, such as the sky's, has a wide range and yet nothing that could sway.
    unswayed = count(size - SWAYED_STEPS * sharpest) * (
        is_in_the_open | (bodies.mean(size / floor) > BOLD)
    )
    novel = np.maximum(beyond(lowest, highest), unswayed) / (NOVEL_CELLS + NOVEL_SHARE * areas)
    # An animal that was in the first picture is itself within sway, but nothing else is so warm.
    middle, spread = background.median_and_spread
    blatant = count(np.minimum(np.abs(seen - middle), size) - BLATANT * spread)
    novel = np.maximum(novel, blatant / (BLATANT_CELLS + NOVEL_SHARE * areas))
    distinct = beyond(*map(bodies.of, background.near))
    distinct = distinct / (DISTINCT_CELLS * restlessness + DISTINCT_SHARE * areas)
    distinct[is_lace & ~is_in_the_open] /= 2

    added, behind = bodies.slopes(change), bodies.slopes(background.mean)
    step, texture, edge = (np.abs(each).sum(0) for each in (added, behind, added + behind))
    sharp = np.minimum(step, edge) > 1.5 * floor + SHARP * bodies.peak(size)[bodies.owners]
    is_light = (bodies.total(sharp) < outline_cells / 2) | (
        bodies.mean(step < texture / 2) > SEE_THROUGH
    )
    is_at_rest = bodies.mean(background.repeats(bodies.cells, change, limit)) > AT_REST
    is_large = areas >= LEAST_SHAPE_CELLS
    return Appearance(
        novel, distinct, is_light & is_large, is_large & ~is_lace, is_at_rest, is_in_the_open
    )


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """A row for each body of one frame, and then for those that have only just vanished."""

    boxes: Array = field(default_factory=lambda: np.empty((0, 4)))
    origins: Array = field(default_factory=lambda: np.empty((0, 4)))  # where it set out from
    proof: Array = field(default_factory=lambda: np.empty(0))  # that it came from elsewhere
    weight: Array = field(default_factory=lambda: np.empty(0))  # all that speaks for it
    stay_s: Array = field(default_factory=lambda: np.empty(0))  # moving, and getting nowhere

    def then(self, boxes: Array, looks: Appearance, elapsed_s: float, width: int) -> Evidence:
        """For the next frame's bodies, each of which inherits from the one it overlaps most."""
        if not (len(boxes) or len(self.boxes)):
            return self
        overlaps = np.full((len(boxes), len(self.boxes) + 1), SAME_IOU)  # the last is for none
        overlaps[:, :-1] = iou_matrix(boxes, self.boxes)
        before, overlap = overlaps.argmax(1), overlaps.max(1)
        proof, weight, stay_s = (
            np.append(values, 0)[before] for values in (self.proof, self.weight, self.stay_s)
        )
        origins, is_steady = boxes.copy(), overlap > STEADY_IOU
        origins[is_steady] = self.origins[before[is_steady]]
        travel, sides = _travel(origins, boxes), boxes[:, 2:].max(1)
        has_travelled = travel > TRAVEL * width
        origins[has_travelled] = boxes[has_travelled]

        lasts_s = np.where(looks.is_at_rest, AT_REST_S, RESTLESS_S)
        proof *= np.exp(-elapsed_s / np.where(looks.distinct >= 1, lasts_s, INDISTINCT_S))
        stay_s = np.where(has_travelled, 0, stay_s + elapsed_s * ~looks.is_at_rest)
        has_stirred = travel >= np.maximum(STIR * sides, LEAST_STIR_CELLS)
        is_rooted = ~has_stirred & (proof < UNSURE) & ~looks.is_in_the_open
        is_rooted |= (stay_s > FLAPPING_S) & ~looks.is_at_rest
        is_rooted &= sides < SMALL * width
        novel, distinct = looks.novel * ~looks.is_light, looks.distinct * ~looks.is_light
        shown = np.maximum(novel, has_travelled * PROOF_GAIN * looks.distinct)
        proof = np.maximum(proof, ~is_rooted * shown).clip(0, MOST_EVIDENCE)

        weight += min(elapsed_s / SETTLE_S, MOST_SETTLING) * (distinct - weight)
        weight = np.minimum(weight.clip(AT_FIRST_SIGHT * distinct, distinct), MOST_EVIDENCE / 2)
        most = np.where(is_rooted & (overlap > SAME_IOU), UNSURE, MOST_EVIDENCE)
        weight = np.minimum(np.maximum(novel, weight), most)
        at_present = PROOF_GAIN * np.maximum(looks.novel, looks.distinct)
        weight = np.maximum(weight, np.minimum(proof, at_present.clip(UNSURE)))

        faded = self.proof * np.exp(-elapsed_s / VANISHED_S)
        vanished = ~overlaps[:, :-1].any(0) & (faded > 1)
        now = boxes, origins, proof, weight, stay_s
        earlier = self.boxes, self.origins, faded, self.weight, self.stay_s
        rows = zip(now, earlier, strict=True)
        return Evidence(*(np.concatenate([new, old[vanished]]) for new, old in rows))


def _travel(origins: Array, boxes: Array) -> Array:
    """How far both ends went the same way, which is 0 for a patch that only grows or shrinks."""
    near = boxes[:, :2] - origins[:, :2]
    far = near + boxes[:, 2:] - origins[:, 2:]
    return np.asarray(np.hypot(*np.clip(0, np.minimum(near, far), np.maximum(near, far)).T))
