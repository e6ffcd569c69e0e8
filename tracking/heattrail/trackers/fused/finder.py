"""Looks for the target away from its course, and knows how good a match has to be there."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.base import COAST_S
from heattrail.trackers.fused.appearance import Match
from heattrail.trackers.fused.confidence import TO_BE_SURE
from heattrail.trackers.fused.course import Course
from heattrail.trackers.fused.model import Model
from heattrail.trackers.fused.sampling import Sampler
from heattrail.trackers.fused.search import NEARBY_PER_ROUND, FrameSearch, NearbySearch

LOOK_ALIKES_EVERY_S = 1.0
WORTH_A_SECOND_LOOK = 0.35
# The ground within reach of a missing target, in sides: at first, and more for each second.
REACH_SIDES, REACH_SIDES_S = 1.0, 2.0
# What a match needs: from this at no distance up to TO_BE_SURE at one reach, and more beyond
# OUT_OF_REACH.
NEAREST_STRAY, FARTHEST_STRAY, OUT_OF_REACH = 0.6, 0.9, 2.0
# In 8 bits it must instead beat the target's rivals, the best of what lay around it while it was in
# sight. So a lone animal is taken back on a match that would mean nothing in a crowd.
RIVAL_MARGIN, WITHOUT_RIVALS, AMONG_TWINS = 0.25, 0.67, 0.95
RIVALS_EVERY_S, RIVALRY_FADE_PER_S = 0.45, 0.05
RIVAL_BELOW_IOU = 0.2  # or it is the target, found again
# A target that was gone for long may be nearer or farther. Five, so that each place gets each.
RETURN_ZOOMS = (1.0, 0.8, 1.25, 0.65, 1.5)


class Finder:
    """`rivalry` is the confidence that other things near the target have lately reached."""

    def __init__(self, sampler: Sampler, model: Model, frame: Frame, box: Box) -> None:
        self._sampler, self._everywhere = sampler, FrameSearch(sampler)
        self._everywhere.note_look_alikes(frame, model.own_histogram, box)
        self._nearby = None if sampler.is_absolute else NearbySearch(sampler, frame, box)
        self._zooms, self._turns = itertools.cycle(RETURN_ZOOMS), itertools.count()
        self._look_alikes_s = self._rivals_s = frame.time_s
        self.rivalry = 0.0
        for _ in range(NEARBY_PER_ROUND):
            self._try_rival(model, frame, box)

    def camera_moved(self, dx: float, dy: float) -> None:
        self._everywhere.camera_moved(dx, dy)

    def note_others(self, model: Model, frame: Frame, target: Match, now_s: float) -> None:
        """Learn what else there is, while the target is beyond doubt."""
        if self._nearby and now_s - self._rivals_s >= RIVALS_EVERY_S:
            self.rivalry -= RIVALRY_FADE_PER_S * (now_s - self._rivals_s)
            self._rivals_s = now_s
            self._nearby.learn(frame, target.box)
            self._try_rival(model, frame, target.box)
        elif target.confidence >= TO_BE_SURE and now_s - self._look_alikes_s >= LOOK_ALIKES_EVERY_S:
            self._look_alikes_s = now_s
            self._everywhere.note_look_alikes(frame, model.own_histogram, target.box)

    def is_look_alike(self, model: Model, frame: Frame, box: Box) -> bool:
        return self._everywhere.is_look_alike(frame, model.own_histogram, box)

    def find(
        self, model: Model, frame: Frame, course: Course, unseen_s: float, held: Box | None
    ) -> Match | None:
        """Try one more place. To replace a box that is `held`, a match must be near."""
        place = self._place(model, frame, course, unseen_s, held)
        match = model.look(frame, place)
        if match.confidence >= WORTH_A_SECOND_LOOK and not held:
            # A target off the window's middle is dimmed by the taper, and its size may be another.
            again = model.look(frame, Box.around(*match.box.centre, course.last.w, course.last.h))
            match = max(match, again, key=lambda each: each.confidence)
        away_px = min(
            math.dist(match.box.centre, b.centre) for b in (course.predicted, course.last)
        )
        reaches = away_px / (math.sqrt(course.last.area) * (REACH_SIDES + REACH_SIDES_S * unseen_s))
        if self._sampler.is_absolute:
            match = replace(match, confidence=model.confidence.of_stray(match))
            least = NEAREST_STRAY + (TO_BE_SURE - NEAREST_STRAY) * min(reaches, 1)
        else:
            least = min(max(self.rivalry + RIVAL_MARGIN, WITHOUT_RIVALS), AMONG_TWINS)
        if reaches > OUT_OF_REACH:
            least = math.inf if held else max(least, FARTHEST_STRAY)
        if match.confidence < least or self.is_look_alike(model, frame, match.box):
            return None
        return match

    def _place(
        self, model: Model, frame: Frame, course: Course, unseen_s: float, held: Box | None
    ) -> Box:
        turn, last = next(self._turns), course.last
        if self._nearby and (held or turn % 3 < 2):
            return self._nearby.propose(frame, last if turn % 2 else course.predicted, held)
        if turn % 4 == 3 and not held:
            return last  # it may simply have stopped
        zoom = next(self._zooms) if unseen_s > COAST_S else 1.0
        centre = self._everywhere.propose(frame, model.own_histogram, last)
        return Box.around(*centre, last.w * zoom, last.h * zoom)

    def _try_rival(self, model: Model, frame: Frame, target: Box) -> None:
        if self._nearby:
            rival = model.look(frame, self._nearby.propose(frame, target, target))
            if rival.box.iou(target) < RIVAL_BELOW_IOU:
                self.rivalry = max(self.rivalry, rival.confidence)
