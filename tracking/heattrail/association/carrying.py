"""Keeps detected targets moving on every frame while a slow detector works on an old one."""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from heattrail.association.linking import MEMORY_S, Linker
from heattrail.association.listing import Sighting
from heattrail.association.target import Target
from heattrail.detection import Detection
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.motion import PointFilter
from heattrail.trackers.meanshift.search import HistogramSearch
from heattrail.tracks import Estimate, State

CATCH_UP_STEP_S = 0.1  # no walker leaves their own box in this time
LEAST_SIMILARITY = 0.6  # of that on the detected frame
MATCH_NOISE_SIDES = 0.1
CLIMB_STEPS = 4
HIDDEN_SHARE = 0.2
IN_VIEW_SHARE = 0.25
GIVE_UP_S = 30.0  # mean-shift alone is not believed for longer


class _Follower:
    """Mean-shift from a target's last detection, smoothed by a copy of its filter."""

    def __init__(self, target: Target, frame: Frame, listed: Sighting | None) -> None:
        self.target, self.listed = target, listed
        self.centre = copy.copy(target.centre)
        self.path: deque[tuple[float, PointFilter]] = deque()
        self.is_seen = not target.misses
        self._time_s = frame.time_s
        self._search = None
        inside = target.seen_box.clipped(frame.width, frame.height)
        if self.is_seen and min(inside.w, inside.h) >= 2:
            self._search = HistogramSearch(frame, inside)
            # Mean-shift settles on the densest part, which is seldom the middle of the box.
            self._home = self._search.climb(frame, *inside.centre)
            self._offset = self._home.x - self.centre.x, self._home.y - self.centre.y

    @property
    def box(self) -> Box:
        return Box.around(*self.centre.position, self.target.w, self.target.h)

    def predict(self, frame: Frame) -> None:
        self.centre.predict(frame.time_s - self._time_s)
        self._time_s, self.is_seen = frame.time_s, False

    def look(self, frame: Frame) -> None:
        if self._search is None:
            return
        (x, y), (dx, dy) = self.centre.position, self._offset
        match = self._search.climb(frame, x + dx, y + dy, CLIMB_STEPS)
        if match.similarity > LEAST_SIMILARITY * self._home.similarity:
            self.is_seen = True
            noise_px = MATCH_NOISE_SIDES * self.target.side_px
            self.centre.correct(match.x - dx, match.y - dy, noise_px)

    def remember(self) -> None:
        self.path.append((self._time_s, copy.copy(self.centre)))
        while self._time_s - self.path[0][0] > MEMORY_S:
            self.path.popleft()


class Carrier:
    def __init__(self, associator: Linker) -> None:
        self._associator = associator
        self._followers: dict[int, _Follower] = {}
        self._detected: dict[int, Sighting] = {}
        self._detected_s = -math.inf

    def apply(self, frames: Sequence[Frame], detections: Sequence[Detection]) -> None:
        """Associate on the first of `frames`, and catch up to the last."""
        first, newest = frames[0], frames[-1]
        followed = {
            key: centre
            for key, follower in self._followers.items()
            for time_s, centre in follower.path
            if time_s == first.time_s
        }
        self._detected = self._associator.update(first.time_s, detections, first, followed)
        self._detected_s = first.time_s
        before, self._followers = self._followers, {}
        for target in self._associator.targets:
            sighting = self._detected.get(target.key)
            if not target.misses or (sighting and sighting.estimate.state is State.COASTING):
                self._followers[target.key] = _Follower(target, first, sighting)
        done_s = first.time_s
        for frame in frames[1:]:
            if frame is newest or frame.time_s - done_s >= CATCH_UP_STEP_S:
                self._move(frame)
                done_s = frame.time_s
        # One miss by the detector does not undo what mean-shift still sees.
        for target in self._associator.targets:
            if target.misses == 1 and target.key in before and before[target.key].is_seen:
                self._followers[target.key] = before[target.key]

    def step(self, frame: Frame) -> None:
        if frame.time_s - self._detected_s > GIVE_UP_S:
            self._followers, self._detected = {}, {}
            self._associator.reset()
        self._move(frame)

    def sightings(self, frame: Frame) -> dict[int, Sighting]:
        sightings = dict(self._detected)
        for key, follower in self._followers.items():
            if follower.listed is None:
                continue
            box, estimate = follower.box, follower.listed.estimate
            if box.share_inside(frame.width, frame.height) < IN_VIEW_SHARE:
                estimate = replace(estimate, state=State.LOST)
            else:
                state = State.TRACKING if follower.is_seen else State.COASTING
                estimate = Estimate(box, state, estimate.score, follower.centre.velocity)
            sightings[key] = Sighting(estimate, follower.listed.label)
        return sightings

    def _move(self, frame: Frame) -> None:
        followers = list(self._followers.values())
        for follower in followers:
            follower.predict(frame)
        boxes = [follower.box for follower in followers]
        for follower, box in zip(followers, boxes, strict=True):
            # Mean-shift would draw one who is hidden to the one in front, whose feet are lower.
            in_front = (other for other in boxes if other.y + other.h > box.y + box.h)
            if all(box.intersection(other).area < HIDDEN_SHARE * box.area for other in in_front):
                follower.look(frame)
            follower.remember()
