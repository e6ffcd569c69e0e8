"""The targets' lives: started on evidence, moved on every frame, corrected at every look."""

from __future__ import annotations

import copy
import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from heattrail.arrays import Array
from heattrail.association import blobs
from heattrail.association.appearance import Appearance
from heattrail.association.flow import CommonError, OpticalFlow
from heattrail.association.pairing import LikelihoodPairing, Look, Pairs, PublishedPairing
from heattrail.association.target import Target
from heattrail.detection import Detection
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.matching import box_array, iou_matrix, shared_areas
from heattrail.motion import PointFilter
from heattrail.tracks import Estimate, State

# Each look adds how far its score's log-odds lie above the floor's, and a little for being there.
CONFIRMING_EVIDENCE, STEADY_EVIDENCE, MOST_EVIDENCE = 4.0, 0.3, 2.5
INDEPENDENT_S = 0.1  # looks further apart than this say more, up to three times as much
CONFIRMING_HITS, BLOB_CONFIRMING_HITS, HITS_AFTER_LEAP = 2, 3, 2
MISS_EVIDENCE, UNCONFIRMED_MISSES = 1.0, 2
BLOB_WEAKNESS = 0.3  # a faint blob is still well placed, unlike a network's doubtful box
DOUBLE_IOU, DOUBLE_SHARE = 0.6, 0.8  # a second box on one body starts nothing
CLEAR_SHARE = 0.2  # a box that another covers more of shows two targets, and is not learned

MEMORY_S = 5.0  # outlasts a flat-field correction, or a walk behind a van
LOOK_DUE_S, LOOK_DUE_INTERVALS = 0.25, 3.0  # after the longer of these, looks have stopped
# A predicted box is shown for this long, or for longer behind another target, which explains it.
COAST_S, HIDDEN_COAST_S, HIDDEN_SHARE = 0.45, 1.5, 0.5
COAST_SPREAD_SIDES = 0.5  # and only while it is known this well,
COAST_AGE_SHARE = 0.5  # has been followed for long enough to earn it,
IN_VIEW_SHARE = 0.9  # and is not on its way out
# Look-alikes that part have their scores halved, and these recover with this time constant.
CONFUSED_S, CONFUSED_ODDS = 3.0, 3.0
PAN_S = 0.2  # how soon a lasting move of an unseen camera becomes part of every velocity
JOLT_SIDES = 0.15  # after a larger one, pairs are made again
CATCH_UP_STEP_S = 0.09  # after a late result, frames in between are skipped

_Motions = dict[Target, tuple[PointFilter, PointFilter, Box]]


class Linker:
    """A look is a frame that a detector has examined. Most frames may go without one."""

    def __init__(
        self,
        pairing: LikelihoodPairing | PublishedPairing,
        appearance: Appearance,
        *,
        blobs: bool,
        min_score: float,
    ) -> None:
        self.targets: list[Target] = []  # the oldest first
        self.time_s = -math.inf
        self._pairing, self._appearance = pairing, appearance
        self._is_published = isinstance(pairing, PublishedPairing)
        self._blobs, self._min_score = blobs, min_score
        self._flow, self._common_error = OpticalFlow(), CommonError()
        self._looked_s = -math.inf
        self._intervals_s: deque[float] = deque(maxlen=5)
        self._interval_s = 0.0  # the usual time between looks
        self._history: deque[tuple[float, _Motions]] = deque()  # since the last look
        self._view, self._is_view_known = Box(0.0, 0.0, 0.0, 0.0), False
        self._in_ffc = False

    @property
    def _is_unused(self) -> bool:
        """No detector has looked yet, and a stream with only seeded tracks has none."""
        return self._looked_s == -math.inf

    def advance(self, time_s: float, frame: Frame | None, *, is_look: bool) -> None:
        """Move every target on to this frame."""
        # Frames that were given no times of their own count as 30 a second.
        dt_s = time_s - self.time_s if time_s > self.time_s else 1 / 30
        self.time_s = self.time_s + dt_s if self.targets else time_s
        memory_s = max(MEMORY_S, (LOOK_DUE_INTERVALS + 1) * self._interval_s)
        self.targets = [t for t in self.targets if self.time_s - t.seen_s <= memory_s]
        self._in_ffc = frame is not None and frame.in_ffc
        if frame is not None:
            self._view, self._is_view_known = Box(0.0, 0.0, frame.width, frame.height), True
            # Blobs come from a fixed camera.
            needs_no_flow = self._blobs or self._is_published if is_look else self._is_unused
            if not (frame.in_ffc or needs_no_flow):
                follow = bool(self._history) or not is_look  # looks at every frame need no help
                self._flow.step(frame, self.time_s, self.targets, follow=follow)
        for target in self.targets:
            target.predict(dt_s)
        if not is_look:
            motions = {
                t: (copy.copy(t.centre), copy.copy(t.size), t.seen_box) for t in self.targets
            }
            self._history.append((self.time_s, motions))
            while self.time_s - self._history[0][0] > memory_s:
                self._history.popleft()

    def look(self, found: dict[int, Detection], frame: Frame | None) -> None:
        """Take what was found in the frame just advanced to, by its index among the detections."""
        if self._looked_s > -math.inf:
            self._note_interval(self.time_s - self._looked_s)
        self._looked_s = self.time_s
        self._history.clear()
        for target in self.targets:
            target.detection_index = None
        if self._blobs and not self._is_published:
            found = blobs.join_pieces(self.targets, found)
        if found:
            self._take(found, frame)
        for target in self.targets:
            if target.detection_index is None:
                target.misses += 1
                target.evidence -= MISS_EVIDENCE
                target.shared_blob = target.shared_blob if found else None
        self.targets = [t for t in self.targets if t.confirmed or _is_promising(t)]

    def look_back(self, found: dict[int, Detection], frames: Sequence[Frame]) -> None:
        """Go back to the first of `frames`, take what was found there, and catch up again."""
        first, newest = frames[0], frames[-1]
        if first.time_s < self._looked_s:  # a newer result has overtaken it
            return
        earlier = [entry for entry in self._history if entry[0] <= first.time_s]
        then_s, motions = earlier[-1] if earlier else (self.time_s, {})
        for target in self.targets:
            if target in motions:
                target.centre, target.size, target.seen_box = motions[target]
            target.predict(max(first.time_s - then_s, 0.0))
        self.time_s, self._flow = first.time_s, OpticalFlow()
        self._flow.step(first, first.time_s, (), follow=False)
        if not self._intervals_s:  # the next result will take as long as this one
            self._note_interval(newest.time_s - first.time_s)
        self.look(found, first)
        for frame in frames[1:]:
            if frame is newest or frame.time_s - self.time_s >= CATCH_UP_STEP_S:
                self.advance(frame.time_s, frame, is_look=False)

    def estimates(self) -> dict[Target, Estimate]:
        """What to say of each confirmed target: seen, predicted, or only remembered."""
        due_s = max(LOOK_DUE_S, LOOK_DUE_INTERVALS * self._interval_s)
        overdue_s = self.time_s - self._looked_s - due_s
        if self._in_ffc:  # nobody can be seen behind a closed shutter, so nobody is lost for it
            overdue_s = min(overdue_s, 1e-9)
        for target in self.targets:
            target.confirmed = target.confirmed or self._is_proven(target)
        confirmed = [target for target in self.targets if target.confirmed]
        seen = [target.box for target in confirmed if not target.misses]
        estimates = {}
        for target in confirmed:
            box, velocity = target.box, target.centre.velocity
            if self._is_published and self.time_s == self._looked_s:
                box = target.seen_box
            if self._is_view_known:
                box = box.intersection(self._view)
            confusion = math.exp((target.confused_s - self.time_s) / CONFUSED_S)
            score = target.score * (1 - confusion / 2)
            if box.area and not target.misses and overdue_s <= 0:
                estimates[target] = Estimate(box, State.TRACKING, score, velocity)
            elif box.area and self._may_coast(target, overdue_s, seen):
                estimates[target] = Estimate(box, State.COASTING, score / 2, velocity)
            else:
                estimates[target] = Estimate(target.seen_box, State.LOST, 0.0)
        return estimates

    def _note_interval(self, interval_s: float) -> None:
        self._intervals_s.append(interval_s)
        self._interval_s = statistics.median_low(self._intervals_s)

    def _take(self, found: dict[int, Detection], frame: Frame | None) -> None:
        indices, detections = list(found), list(found.values())
        boxes = box_array(detection.box for detection in detections)
        is_strong = np.array([detection.score >= self._min_score for detection in detections])
        if not self._is_view_known:  # the picture is at least as large as all that was found in it
            right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
            self._view = Box(0.0, 0.0, max(self._view.w, right), max(self._view.h, bottom))
        # One that has walked out of the picture is found again only if the camera turns to it.
        targets = [
            target
            for target in self.targets
            if not (target.misses and self._is_view_known)
            or target.box.intersection(self._view).area
        ]
        odds = np.array([_log_odds(detection.score) for detection in detections])
        weakness = (_log_odds(self._min_score) - odds).clip(0)
        weakness *= BLOB_WEAKNESS if self._blobs else 1
        described = None if frame is None else self._appearance.describe(frame, boxes)
        distances = self._distances(targets, described)
        look = Look(self.time_s, self._interval_s, boxes, is_strong, weakness, distances)
        pairs = self._pair(targets, look) if targets else []
        taken = {column for _, column in pairs}
        if self._blobs and not self._is_published:
            pairs, shared = blobs.share_blobs(targets, boxes, pairs, self.time_s)
            taken |= shared | {column for _, column in pairs}
            self._note_confusion(targets, look, pairs)
        seen = {column: targets[row] for row, column in pairs}
        for column, target in seen.items():
            target.correct(detections[column], self.time_s)
        for column in self._newcomers(detections, look, taken):
            seen[column] = Target(detections[column], self.time_s)
            self.targets.append(seen[column])
        for column, target in seen.items():
            target.detection_index = indices[column]
            if not target.confirmed:
                target.evidence += self._evidence(target.score)
        if described is not None:
            self._learn(seen, look, described)

    def _learn(self, seen: dict[int, Target], look: Look, described: Array) -> None:
        boxes, hiding = look.boxes, {target.shared_blob for target in self.targets}
        covered = shared_areas(boxes, boxes[look.is_strong]) / (boxes[:, 2:3] * boxes[:, 3:])
        is_clear = look.is_strong & ((covered > CLEAR_SHARE).sum(axis=1) == 1)
        for column, target in seen.items():
            is_own = is_clear[column] and target.seen_box not in hiding
            if is_own or self._is_published or target.appearance is None:
                target.learn(described[column], self.time_s)

    def _distances(self, targets: Sequence[Target], described: Array | None) -> Array | None:
        if described is None or not targets:
            return None
        unknown = np.full(described.shape[1], np.nan)
        known = np.array([unknown if t.appearance is None else t.appearance for t in targets])
        return self._appearance.distances(known, described)

    def _pair(self, targets: list[Target], look: Look) -> Pairs:
        pairs = self._pairing.pair(targets, look)
        if self._is_view_known or self._blobs or self._is_published:
            return pairs
        steady = [
            (row, column)
            for row, column in pairs
            if look.is_strong[column] and targets[row].confirmed and not targets[row].misses
        ]
        witnesses, boxes = [targets[row] for row, _ in steady], look.boxes[[c for _, c in steady]]
        dx, dy = self._common_error.shift_px(witnesses, boxes, self._interval_s)
        if not (dx or dy):
            return pairs
        pan_per_s = 1 / (PAN_S + 2 * self._interval_s)
        for target in self.targets:
            target.move(dx, dy)
            target.centre.vx += pan_per_s * dx
            target.centre.vy += pan_per_s * dy
        is_jolt = math.hypot(dx, dy) > JOLT_SIDES * min(target.side_px for target in targets)
        return self._pairing.pair(targets, look) if is_jolt else pairs

    def _note_confusion(self, targets: list[Target], look: Look, pairs: Pairs) -> None:
        """Two that leave one blob and look alike may have been swapped."""
        if look.distances is None or not isinstance(self._pairing, LikelihoodPairing):
            return
        parted = [(row, column) for row, column in pairs if targets[row].shared_blob]
        for row, column in parted:
            for other_row, other_column in parted:
                if row != other_row and targets[row].shared_blob == targets[other_row].shared_blob:
                    cells = np.ix_((row, other_row), (column, other_column))
                    odds = self._pairing.likeness(look.distances[cells])
                    if 2 * odds.trace() - odds.sum() < CONFUSED_ODDS:
                        targets[row].confused_s = self.time_s

    def _newcomers(self, detections: list[Detection], look: Look, taken: set[int]) -> list[int]:
        free = [column for column in np.flatnonzero(look.is_strong).tolist() if column not in taken]
        if not free or self._is_published:
            return free
        free.sort(key=lambda column: -detections[column].score)
        boxes = look.boxes
        new, areas = boxes[free], boxes[:, 2] * boxes[:, 3]
        # Networks box someone who is half hidden twice: with the hidden part, and without.
        are_level = abs(new[:, 1:2] - boxes[:, 1]) < 0.2 * np.minimum(new[:, 3:], boxes[:, 3])
        is_nested = shared_areas(new, boxes) > DOUBLE_SHARE * np.minimum(areas[free, None], areas)
        is_double = (are_level & is_nested) | (iou_matrix(new, boxes) > DOUBLE_IOU)
        is_taken = np.zeros(len(boxes), bool)
        is_taken[list(taken)] = True
        for column, doubles in zip(free, is_double, strict=True):
            is_taken[column] = not (doubles & is_taken).any()
        return [column for column in sorted(free) if is_taken[column]]

    def _evidence(self, score: float) -> float:
        above = _log_odds(score) - _log_odds(self._min_score) + STEADY_EVIDENCE
        weight = min(max(self._interval_s / INDEPENDENT_S, 1.0), 3.0)
        return weight * min(max(above, -MISS_EVIDENCE), MOST_EVIDENCE)

    def _is_proven(self, target: Target) -> bool:
        needed = BLOB_CONFIRMING_HITS if self._blobs else CONFIRMING_HITS
        needed = target.leapt_at + 1 + HITS_AFTER_LEAP if target.leapt_at else needed
        # A slow network's second look would come too late, so the picture stands in for it.
        hits = target.hits + target.is_followed
        return not target.misses and hits >= needed and target.evidence >= CONFIRMING_EVIDENCE

    def _may_coast(self, target: Target, overdue_s: float, seen: list[Box]) -> bool:
        if self._is_published:
            return False
        if target.shared_blob and target.seen_s == self._looked_s and overdue_s <= 0:
            return True
        # From the first look that missed it. Between looks nothing new is known.
        unseen_s = max(self._looked_s - target.seen_s - self._interval_s, 0) + max(overdue_s, 0)
        limit_s = min(HIDDEN_COAST_S, COAST_AGE_SHARE * (target.seen_s - target.first_s))
        box = target.box
        if (
            unseen_s > limit_s
            or (target.misses and target.centre.sigma_px > COAST_SPREAD_SIDES * target.side_px)
            or box.intersection(self._view).area < IN_VIEW_SHARE * box.area
        ):
            return False
        return unseen_s <= COAST_S or any(
            box.intersection(other).area > HIDDEN_SHARE * box.area
            for other in seen
            if abs(other.x - box.x) < max(other.w, box.w)
        )


def _is_promising(target: Target) -> bool:
    return not target.misses or (target.evidence > 0 and target.misses <= UNCONFIRMED_MISSES)


def _log_odds(score: float) -> float:
    score = min(max(score, 0.02), 0.98)
    return math.log(score / (1 - score))
