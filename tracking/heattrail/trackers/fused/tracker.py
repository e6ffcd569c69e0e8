"""One frame's work: follow the box, check that it still holds the target, and else search.

A box that an obstacle or a passer-by has taken over soon fits the model again, since the model
learns. So when the match turns poor, the box is followed on, but a snapshot of the model from
before judges it, and looks for a better one: where the target was heading, and elsewhere.
"""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from heattrail.errors import InputError
from heattrail.features import choose_feature
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.scene_change import SceneWatcher
from heattrail.shutter import Shutter
from heattrail.trackers.base import COAST_S, Sightings
from heattrail.trackers.fused import confidence as needed
from heattrail.trackers.fused.appearance import Match
from heattrail.trackers.fused.background import Background
from heattrail.trackers.fused.course import Course
from heattrail.trackers.fused.finder import Finder
from heattrail.trackers.fused.model import TAKE_TURNS_BELOW_S, Model
from heattrail.trackers.fused.sampling import Sampler
from heattrail.trackers.fused.trust import Trust
from heattrail.tracks import Estimate, State

GAP_S = 0.25  # frames further apart than this are searched at once
SHUTTER_FROM_S = 0.5  # converters repeat frames for less than this, to reach a rate
SNAPSHOT_EVERY_S = 0.25  # the last but one is the judge, since trouble starts before it shows
BACKGROUND_EVERY, SEEK_EVERY = 3, 3  # frames, while the box is reported

# A box is astray if it makes a detour, in widths and heights, without this much continuity.
FREE_DETOUR, TO_TURN = 0.34, 0.72
# It then needs as much more support as its detour is longer, up to a limit, as does a match beside
# the straight course. After ASTRAY_S it is either the target or dropped.
MOST_COST_ASTRAY, MOST_COST_STRAIGHT, ASTRAY_S = 0.25, 0.35, 1.0
# That cost is halved with weak rivals around, and half as much again with strong ones.
WEAK_RIVALRY, STRONG_RIVALRY = 0.25, 0.65
# By how much a match must beat the box that it replaces.
BETTER_STRAIGHT, BETTER_ELSEWHERE = 0.12, 0.2
SAME_THING_IOU = 0.4


class FusedTracker:
    """`_followed` is the box's course, and `_straight` the target's if the box is astray or gone.

    At least one of the two exists.
    """

    def __init__(
        self, frame: Frame, box: Box, *, feature: str | None = None, **others: object
    ) -> None:
        if others:
            raise InputError(f"fused has no option {', '.join(others)}. That is for meanshift.")
        self._sampler = sampler = Sampler(frame, box, choose_feature(frame, feature))
        self._model = Model(sampler, frame, box)
        self._snapshots = deque([self._model.snapshot()], 2)
        self._finder = Finder(sampler, self._model, frame, box)
        self._background = Background(sampler, frame, box)
        self._followed: Course | None = Course(box)
        self._straight: Course | None = None
        self._trust, self._sightings = Trust(), Sightings(frame, box)
        self._frames = self._misses = 0
        self._frozen_s = 0.0
        self._snapshot_s = self._astray_s = frame.time_s
        self._scene, self._shutter = SceneWatcher(frame), Shutter()
        self._shutter.step(frame)

    def update(self, frame: Frame) -> Estimate:
        dt_s = self._sightings.advance(frame)
        self._shutter.step(frame)
        if self._shutter.is_repeat and not self._misses:
            return self._hold(dt_s)
        dt_s, self._frozen_s = dt_s + self._frozen_s, 0.0
        self._frames += 1
        self._allow_for_camera(frame, dt_s)

        match = self._follow(frame, self._followed, dt_s) if self._followed else None
        seen = match if match and self._is_credible(frame, match) else None
        self._trust.review(dt_s, is_astray=self._straight is not None)
        if not self._trust.is_in_doubt and seen:
            self._remember(frame, seen)
        elif better := self._seek(frame, dt_s, match, is_credible=seen is not None):
            seen, self._model, self._straight = better, self._snapshots[0].snapshot(), None
            self._trust.restart(better.confidence)

        if seen and (course := self._followed):
            self._misses = 0
            return self._sightings.seen(course.last, seen.confidence, course.velocity_px_s)
        self._misses += 1
        course = self._course
        return self._sightings.missed(course.predicted, self._trust.opinion, course.velocity_px_s)

    @property
    def _course(self) -> Course:
        course = self._straight or self._followed
        assert course is not None
        return course

    def _hold(self, dt_s: float) -> Estimate:
        """A repeated picture has nothing new to show or to teach."""
        self._frozen_s += dt_s
        last = self._sightings.last
        velocity = last.velocity_px_s if self._frozen_s < SHUTTER_FROM_S else (0.0, 0.0)
        estimate = self._sightings.seen(last.box, last.score, velocity)
        if self._shutter.closed_s >= SHUTTER_FROM_S:
            return replace(estimate, state=State.COASTING)
        return estimate

    def _allow_for_camera(self, frame: Frame, dt_s: float) -> None:
        is_urgent = self._shutter.is_correcting or self._misses == 1
        change = self._scene.step(frame, dt_s, self._course.last, is_urgent=is_urgent)
        for course in filter(None, (self._followed, self._straight)):
            course.advance(dt_s, change.shift_px)
        self._finder.camera_moved(*change.shift_px)
        self._background.camera_moved(*change.shift_px)
        if self._sampler.is_absolute:
            self._sampler.level_offset += change.level_step

    def _follow(self, frame: Frame, course: Course, dt_s: float) -> Match | None:
        """Move the box on and learn from it, or drop it."""
        trust, now_s = self._trust, self._sightings.now_s
        match = self._model.look(frame, course.predicted if dt_s > GAP_S else course.onward(dt_s))
        opinion = self._snapshots[0].judge(match) if trust.is_in_doubt else match.confidence
        trust.step(match.confidence, opinion, dt_s, is_astray=self._straight is not None)
        is_held = match.confidence >= needed.TO_FOLLOW
        if is_held and self._frames % BACKGROUND_EVERY == 0:
            change = self._background.change(frame, match.box)
            is_held = not self._background.explains(change)
            if is_held and not trust.is_in_doubt:
                self._background.learn(frame, now_s, match.box, change)
        if self._straight is None and (
            not is_held
            or trust.opinion < needed.TO_FOLLOW
            or (trust.continuity < TO_TURN and course.detour(match.box) > FREE_DETOUR)
        ):
            self._straight, self._astray_s = course.straight_on(), now_s
        if not is_held:
            self._followed = None
            return None
        course.sighted(match.box, match.confidence)
        course.last = self._model.learn(frame, match, dt_s)
        return match

    def _is_credible(self, frame: Frame, match: Match) -> bool:
        """Whether to report the followed box. Also settles for one of the two courses."""
        if self._straight is None:
            return True
        cost, spare = self._cost(match.box, MOST_COST_ASTRAY), self._trust.support - needed.TO_HOLD
        to_regain = self._model.confidence.to_regain
        is_credible = (
            match.confidence >= (to_regain if self._misses else needed.TO_HOLD)
            and spare >= 0
            # A detour costs nothing if no one is where the target was heading.
            and (spare >= cost or self._background.fills(frame, self._straight.predicted))
        )
        is_over = self._sightings.now_s - self._astray_s > ASTRAY_S
        if is_credible and (is_over or (not cost and self._trust.opinion >= to_regain)):
            self._straight = None
        elif is_over:
            self._followed = None
        return is_credible

    def _cost(self, box: Box, most: float) -> float:
        rivalry = (self._finder.rivalry - WEAK_RIVALRY) / (STRONG_RIVALRY - WEAK_RIVALRY)
        excess = max(self._course.detour(box) - FREE_DETOUR, 0)
        return min(excess, most) * (0.5 + min(max(rivalry, 0), 1))

    def _remember(self, frame: Frame, match: Match) -> None:
        now_s = self._sightings.now_s
        self._finder.note_others(self._model, frame, match, now_s)
        if now_s - self._snapshot_s >= SNAPSHOT_EVERY_S:
            self._snapshot_s = now_s
            self._snapshots.append(self._model.snapshot())

    def _seek(
        self, frame: Frame, dt_s: float, followed: Match | None, *, is_credible: bool
    ) -> Match | None:
        """A better match than the followed one. The places take turns, to bound a frame's cost."""
        turn, rest = divmod(self._frames, SEEK_EVERY if is_credible else 1)
        does_all = dt_s > TAKE_TURNS_BELOW_S
        if rest and not does_all:
            return None
        to_beat = max(self._trust.opinion, self._trust.continuity) if is_credible else 0.0

        def is_better(match: Match, margin: float) -> bool:
            is_same = followed is not None and followed.box.iou(match.box) > SAME_THING_IOU
            is_worse = is_same or match.confidence < to_beat + margin
            return not (is_worse or self._background.fills(frame, match.box))

        course = self._course
        if self._straight and (does_all or followed is None or turn % 2):
            match = self._look_straight_on(frame, course, followed, is_credible=is_credible)
            head_start = self._cost(followed.box, MOST_COST_ASTRAY) / 2 if followed else 0.0
            if match and is_better(match, BETTER_STRAIGHT - head_start):
                course.sighted(match.box, match.confidence)
                self._followed = course
                return match
        if does_all or turn % 2 == 0:
            unseen_s = max(self._sightings.unseen_s, dt_s)
            held = followed.box if followed and is_credible else None
            match = self._finder.find(self._snapshots[0], frame, course, unseen_s, held)
            if match and is_better(match, BETTER_ELSEWHERE):
                course.restart(match.box)
                self._followed = course
                return match
        return None

    def _look_straight_on(
        self, frame: Frame, course: Course, followed: Match | None, *, is_credible: bool
    ) -> Match | None:
        model = self._snapshots[0]
        match = model.look(frame, course.predicted)
        cost = self._cost(match.box, MOST_COST_STRAIGHT)
        # In 8 bits much of the background looks alike, and that rule would bar the target too.
        if match.confidence >= model.confidence.to_regain + cost and not (
            self._sampler.is_absolute and self._finder.is_look_alike(model, frame, match.box)
        ):
            return match
        if followed is None:
            self._trust.opinion = match.confidence
        if not (is_credible or cost):
            if self._sightings.unseen_s <= COAST_S and model.confidence.is_relit(match):
                model.appearance.learn_histograms(match, 1.0)
            if match.confidence >= needed.TO_STEER:
                course.nudge(match.box, match.confidence**0.5)
        return None
