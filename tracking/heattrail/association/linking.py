"""Detections in, identities out, one frame at a time and on capture time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from heattrail.arrays import Array
from heattrail.association import blobs, listing, meetings, pairing
from heattrail.association.looks import Looks, hellinger
from heattrail.association.shake import Shake
from heattrail.association.target import Target
from heattrail.detection import Detection
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.matching import assign, box_array, shared_areas
from heattrail.motion import PointFilter
from heattrail.scene_change import SceneWatcher

RULES = ("default", "published")

LEAST_SIDE_PX = 0.01
MAX_DETECTIONS = 500  # in a frame; the surest are kept
SURE_SCORE, STARTING_SCORE = 0.5, 0.7
# A target is confirmed by detections in a row whose scores' log-odds add up to the evidence.
CONFIRMING_HITS, BLOB_CONFIRMING_HITS, CONFIRMING_EVIDENCE = 2, 3, 3.5
MEMORY_S = 5.0  # outlasts a flat-field correction, or a walk behind a van
BEHIND_MEMORY_S = 10.0  # two who walk the same way hide each other for long
CLEAR_SHARE = 0.2  # a box that another covers more of shows two targets, and is not learned
JOLT_SIDES = 0.15  # after a larger move of the camera, pairs are made again
PAN_S = 0.2  # how soon a lasting move of the camera becomes part of every velocity


class Linker:
    """`blobs` is for detectors that cannot tell apart bodies that touch."""

    def __init__(self, rule: str = "default", *, blobs: bool = False, min_score: float) -> None:
        self._min_score = min_score
        if rule not in RULES:
            raise InputError(f"There is no association {rule!r}. Choose {' or '.join(RULES)}.")
        self._published, self._blobs = rule == "published", blobs
        self._keys = itertools.count()
        self.reset()

    def reset(self) -> None:
        self.targets: list[Target] = []
        self._looks, self._shake = Looks(plain=self._published), Shake()
        self._watcher: SceneWatcher | None = None
        self._frame: Frame | None = None
        self._time_s = self._dt_s = 0.0
        self._view = Box(0.0, 0.0, 0.0, 0.0)

    def update(
        self,
        time_s: float,
        detections: Sequence[Detection],
        frame: Frame | None = None,
        followed: Mapping[int, PointFilter] | None = None,
    ) -> dict[int, listing.Sighting]:
        """The confirmed targets, by a key that stays theirs. Forgotten ones are left out.

        `followed` says where targets are, if they were followed since the last update.
        """
        self._frame = frame
        self._predict(time_s)
        # A fixed camera that shows no blob may be behind its shutter. Its next picture is compared
        # with the last that had one, which gives the jump in level.
        if frame is not None and (detections or not self._blobs):
            self._follow_camera(frame)
        for target in self.targets:
            if followed and target.key in followed:
                target.centre.move_to(followed[target.key])
        detections = [d for d in detections if min(d.box.w, d.box.h) > LEAST_SIDE_PX]
        if len(detections) > MAX_DETECTIONS:
            detections = sorted(detections, key=lambda d: -d.score)[:MAX_DETECTIONS]
        targets = self.targets
        if self._blobs and not self._published:
            detections, merged = blobs.regroup(targets, detections, self._time_s, self._fit)
            targets = [target for target in targets if target not in merged]
        if detections:
            self._take(targets, detections)
        self.targets = [t for t in self.targets if t.confirmed or not t.misses]
        confirmed = [target for target in self.targets if target.confirmed]
        for target in confirmed if frame is not None else ():
            if target.misses <= 1:
                seen = [other.box for other in confirmed if target.misses and not other.misses]
                target.went_behind = listing.is_hidden(target.box, seen)
        if self._published:
            return listing.as_detected(confirmed)
        return listing.sightings(confirmed, self._time_s, self._view)

    def _predict(self, time_s: float) -> None:
        memory_s = max(MEMORY_S, 1.5 * self._dt_s)  # a time-lapse must reach its next frame
        # Frames that were given no times of their own count as 30 a second.
        self._dt_s = time_s - self._time_s if time_s > self._time_s else 1 / 30
        self._time_s = self._time_s + self._dt_s if self.targets else time_s
        self.targets = [
            target
            for target in self.targets
            if self._time_s - target.seen_s <= max(memory_s, BEHIND_MEMORY_S * target.went_behind)
        ]
        for target in self.targets:
            target.predict(self._dt_s)

    def _follow_camera(self, frame: Frame) -> None:
        self._view = Box(0.0, 0.0, frame.width, frame.height)
        if self._published or not self.targets:
            self._watcher = None
        elif self._watcher is None:
            self._watcher = SceneWatcher(frame)
        else:
            change = self._watcher.step(frame, (t.box for t in self.targets if t.misses == 1))
            self._looks.level_offset += change.level_step
            self._shift(*change.shift_px)

    def _shift(self, dx: float, dy: float, pan_per_s: float = 0.0) -> None:
        for target in self.targets if dx or dy else ():
            centre = target.centre
            centre.x, centre.vx = centre.x + dx, centre.vx + pan_per_s * dx
            centre.y, centre.vy = centre.y + dy, centre.vy + pan_per_s * dy

    def _fit(self, targets: list[Target], detections: list[Detection]) -> Array:
        boxes = box_array(detection.box for detection in detections)
        looks = self._looks.of(self._frame, boxes) if self._frame else None
        return pairing.gains(targets, boxes, _distances(targets, looks), self._time_s)

    def _take(self, targets: list[Target], detections: list[Detection]) -> None:
        boxes = box_array(detection.box for detection in detections)
        is_sure = np.array([detection.score >= SURE_SCORE for detection in detections])
        looks, is_clear = None, []
        if self._frame is None:  # the picture is at least as large as all that was found in it
            right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
            self._view = Box(0.0, 0.0, max(self._view.w, right), max(self._view.h, bottom))
        else:
            looks = self._looks.of(self._frame, boxes)
            covered = shared_areas(boxes, boxes[is_sure]) / (boxes[:, 2:3] * boxes[:, 3:])
            crowding = (covered > CLEAR_SHARE).sum(axis=1)
            is_clear = (is_sure & (crowding == 1)).tolist()
        pairs, distances = [], _distances(targets, looks)
        if targets:
            pairs = self._pair(targets, detections, boxes, is_sure, distances)
        if distances is not None and not self._published:
            meetings.note_meetings(targets, self._time_s)
            pairs = meetings.settle_partings(
                targets, detections, pairs, distances, is_clear, self._time_s
            )
        needed = BLOB_CONFIRMING_HITS if self._blobs else CONFIRMING_HITS
        for row, column in pairs:
            target = targets[row]
            target.correct(detections[column], self._time_s)
            target.confirmed |= target.hits >= needed and target.evidence >= CONFIRMING_EVIDENCE
            if looks is not None and (self._published or (is_clear[column] and not target.met_s)):
                target.learn(looks[column], self._time_s)
        taken = {column for _, column in pairs}
        for column, detection in enumerate(detections):
            if column in taken or detection.score < self._min_score:
                continue
            rivals = (detections[c] for c in taken if detections[c].label == detection.label)
            if self._published or not any(pairing.is_double(detection.box, r.box) for r in rivals):
                look = None if looks is None else looks[column]
                key = next(self._keys)
                self.targets.append(Target(key, detection, self._time_s, look, is_blob=self._blobs))

    def _pair(
        self,
        targets: list[Target],
        detections: list[Detection],
        boxes: Array,
        is_sure: Array,
        distances: Array | None,
    ) -> pairing.Pairs:
        allowed: Array | bool = True
        if len({t.label for t in targets} | {d.label for d in detections}) > 1:
            allowed = np.array([[t.label == d.label for d in detections] for t in targets])
        if self._published:
            return pairing.published(targets, boxes, distances, is_sure & allowed)

        gain = pairing.gains(targets, boxes, distances, self._time_s) * allowed
        pairs = assign(gain * is_sure, 0.0)
        witnesses = [(targets[row], detections[column].box) for row, column in pairs]
        dx, dy = self._shake.shift_px(witnesses, self._dt_s)
        self._shift(dx, dy, 1 / (PAN_S + 2 * self._dt_s))
        if (dx or dy) and math.hypot(dx, dy) > JOLT_SIDES * min(t.side_px for t in targets):
            gain = pairing.gains(targets, boxes, distances, self._time_s) * allowed
            pairs = assign(gain * is_sure, 0.0)
        if not self._blobs:  # a blob changes shape when another body joins it
            pairs += pairing.reshaped(targets, boxes, is_sure & allowed, pairs)
        return pairs + pairing.weak(gain, is_sure, pairs)


def _distances(targets: Sequence[Target], looks: Array | None) -> Array | None:
    if looks is None or not targets or any(target.look is None for target in targets):
        return None
    return hellinger(np.array([target.look for target in targets]), looks)
