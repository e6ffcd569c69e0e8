"""One frame's work: look where the target should be, search if it is not there, then learn."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from heattrail.errors import InputError
from heattrail.features import choose_feature
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.scene_change import SceneChange, SceneWatcher
from heattrail.shutter import Shutter
from heattrail.trackers.base import COAST_S, MIN_SIDE_PX, Sightings
from heattrail.trackers.fused import confidence as needed
from heattrail.trackers.fused.appearance import Appearance, Match
from heattrail.trackers.fused.confidence import Confidence
from heattrail.trackers.fused.course import Course
from heattrail.trackers.fused.sampling import Sampler
from heattrail.trackers.fused.search import FrameSearch
from heattrail.trackers.fused.size import SizeEstimator
from heattrail.tracks import Estimate, State

# At shorter intervals learning and sizing take turns, which halves their cost and loses little.
TAKE_TURNS_BELOW_S = 0.05
LOOK_ALIKES_EVERY_S = 0.5
GAP_S = 0.25  # frames further apart than this are searched at once
SHUTTER_FROM_S = 0.5  # converters repeat frames for less than this, to reach a rate
LEAST_IN_PICTURE_TO_SIZE = 0.9

# The ground within reach of a missing target, in sides: at first, and more for each second.
REACH_SIDES, REACH_SIDES_S = 1.0, 2.0
# What a searched-for match needs: from this at no distance up to TO_BE_SURE at one reach, and
# more beyond OUT_OF_REACH.
NEAREST_STRAY, FARTHEST_STRAY, OUT_OF_REACH = 0.6, 0.9, 2.0
# A match held with less identity may be a passer-by who took the box along; look for a better.
SUSPECT_IDENTITY = 0.6
LAST_PLACE_EVERY = 4  # searches; it may simply have stopped
# A target that was gone for long may be nearer or farther. Five, so that each place gets each.
RETURN_ZOOMS = (1.0, 0.8, 1.25, 0.65, 1.5)


class FusedTracker:
    def __init__(
        self, frame: Frame, box: Box, *, feature: str | None = None, **others: object
    ) -> None:
        if others:
            raise InputError(f"fused has no option {', '.join(others)}. That is for meanshift.")
        self._sampler = sampler = Sampler(frame, box, choose_feature(frame, feature))
        self._appearance = Appearance(sampler, frame, box)
        self._histograms = self._appearance.histograms
        self._size = SizeEstimator(sampler, self._histograms, frame, box)
        seed = self._appearance.match(frame, box)
        self._confidence = Confidence(seed, is_absolute=sampler.is_absolute)
        self._scene, self._search = SceneWatcher(frame), FrameSearch(sampler, self._histograms)
        self._search.note_look_alikes(frame, box)
        self._course, self._sightings = Course(box), Sightings(frame, box)
        self._zooms = itertools.cycle(RETURN_ZOOMS)
        self._misses = self._lessons = 0
        self._frozen_s, self._noted_s = 0.0, frame.time_s
        self._shutter = Shutter()
        self._shutter.step(frame)

    def update(self, frame: Frame) -> Estimate:
        dt_s = self._sightings.advance(frame)
        self._shutter.step(frame)
        if self._shutter.is_repeat and not self._misses:
            return self._hold(dt_s)
        dt_s, self._frozen_s = dt_s + self._frozen_s, 0.0
        is_urgent = self._shutter.is_correcting or self._misses == 1
        self._allow_for(self._scene.step(frame, dt_s, self._course.last, is_urgent=is_urgent), dt_s)

        is_overdue = self._misses > 0 or dt_s > GAP_S
        expected = self._course.predicted if is_overdue else self._course.onward(dt_s)
        match = self._appearance.match(frame, _within(expected, frame))
        confidence = self._confidence.of(match, frame)
        is_held = self._accepts(match, confidence, frame)
        should_search = self._is_suspect(match) if is_held else is_overdue
        if should_search and (found := self._seek(frame, dt_s, match.box if is_held else None)):
            match, confidence = found
            self._course.restart(match.box)
        elif is_held:
            self._course.sighted(match.box, confidence)
        else:
            return self._miss(frame, match, confidence)
        self._misses = 0
        self._learn(frame, match, confidence, dt_s)
        return self._sightings.seen(self._course.last, confidence, self._course.velocity_px_s)

    def _hold(self, dt_s: float) -> Estimate:
        """A repeated picture has nothing new to show or to teach."""
        self._frozen_s += dt_s
        last = self._sightings.last
        velocity = last.velocity_px_s if self._frozen_s < SHUTTER_FROM_S else (0.0, 0.0)
        estimate = self._sightings.seen(last.box, last.score, velocity)
        if self._shutter.closed_s >= SHUTTER_FROM_S:
            return replace(estimate, state=State.COASTING)
        return estimate

    def _allow_for(self, change: SceneChange, dt_s: float) -> None:
        self._course.advance(dt_s, change.shift_px)
        self._search.camera_moved(*change.shift_px)
        if self._sampler.is_absolute:
            self._sampler.level_offset += change.level_step

    def _accepts(self, match: Match, confidence: float, frame: Frame) -> bool:
        if not self._misses:
            return confidence >= needed.TO_HOLD
        # In 8 bits much of the background looks alike, and the rule would bar the target too.
        return confidence >= needed.TO_REGAIN and not (
            self._sampler.is_absolute and self._search.is_look_alike(frame, match.box)
        )

    def _is_suspect(self, match: Match) -> bool:
        return self._sampler.is_absolute and self._confidence.identity(match) < SUSPECT_IDENTITY

    def _seek(self, frame: Frame, dt_s: float, held: Box | None) -> tuple[Match, float] | None:
        """Try one more place in the frame. To replace a box that is `held`, it must be near."""
        last, unseen_s = self._course.last, max(self._sightings.unseen_s, dt_s)
        if (self._misses + 1) % LAST_PLACE_EVERY == 0:
            place = _within(last, frame)
        else:
            zoom = next(self._zooms) if self._misses and unseen_s > COAST_S else 1.0
            centre = self._search.propose(frame, last)
            place = Box.around(*centre, last.w * zoom, last.h * zoom)
        match = self._appearance.match(frame, place)
        away_px = min(math.dist(match.box.centre, b.centre) for b in (self._course.predicted, last))
        reaches = away_px / (math.sqrt(last.area) * (REACH_SIDES + REACH_SIDES_S * unseen_s))
        if held is not None and (reaches > OUT_OF_REACH or held.iou(match.box) > 0.5):
            return None
        least = NEAREST_STRAY + (needed.TO_BE_SURE - NEAREST_STRAY) * min(reaches, 1)
        confidence = self._confidence.of_stray(match, frame)
        if confidence < (FARTHEST_STRAY if reaches > OUT_OF_REACH else least):
            return None
        return None if self._search.is_look_alike(frame, match.box) else (match, confidence)

    def _miss(self, frame: Frame, match: Match, confidence: float) -> Estimate:
        if not self._misses:
            self._course.begin_coasting()
        self._misses += 1
        if self._sightings.unseen_s <= COAST_S and self._confidence.is_relit(match, frame):
            self._appearance.learn_histograms(match, 1.0)
        if confidence >= needed.TO_STEER:
            self._course.nudge(match.box, math.sqrt(confidence))
        course = self._course
        return self._sightings.missed(course.predicted, confidence, course.velocity_px_s)

    def _learn(self, frame: Frame, match: Match, confidence: float, dt_s: float) -> None:
        self._confidence.remember(match, confidence)
        if confidence < needed.TO_LEARN:
            return
        self._lessons += 1
        trust, does_both = confidence**2, dt_s > TAKE_TURNS_BELOW_S
        if does_both or self._lessons % 2 == 0:
            self._appearance.learn(match, trust)
        is_whole = match.box.share_inside(frame.width, frame.height) >= LEAST_IN_PICTURE_TO_SIZE
        if is_whole and (does_both or self._lessons % 2 == 1):
            resized = self._size.resized(frame, match, trust)
            if min(resized.w, resized.h) >= MIN_SIDE_PX:
                self._course.last = resized
        now_s = self._sightings.now_s
        if confidence >= needed.TO_BE_SURE and now_s - self._noted_s >= LOOK_ALIKES_EVERY_S:
            self._noted_s = now_s
            self._search.note_look_alikes(frame, match.box)


def _within(box: Box, frame: Frame) -> Box:
    """Moved, if need be, so that its centre lies in the picture."""
    x, y = box.centre
    return Box.around(min(max(x, 0), frame.width), min(max(y, 0), frame.height), box.w, box.h)
