"""What is believed about one detected target."""

from __future__ import annotations

import math
from collections import deque

from heattrail.arrays import Array
from heattrail.detection import Detection
from heattrail.geometry import Box
from heattrail.motion import PointFilter

# Lengths are in sides, √(w·h) of the box, so one set of numbers serves near and far targets.
MIN_SIDE_PX = 8.0  # below this, errors are those of whole pixels
BOX_NOISE = 0.065  # of a detector's box
WEAK_BOX_NOISE = 1.0  # how much more that is at a score of 0
CUT_BOX_NOISE = 0.25  # a box whose size is off is cut by something, so its centre is off too
FIRST_SPEED = 1.8  # sides a second: a walker does about 1.3
# The change of velocity in a second. What covers many of its own lengths also turns sharply.
WANDER, AGILITY = 0.25, 0.12
SIZE_NOISE, FIRST_GROWTH, GROWTH_WANDER = 0.1, 0.3, 0.25
NEW_SIZE, NEW_COURSE = 0.35, 0.3  # errors beyond these are a change, if they repeat
TURN_S = 0.3  # how long ago such a change of course began
YOUNG_HITS = 2
FLOW_NOISE = 0.12  # sides a second, of a mean over one second
FLOW_GATE = 2.0  # sides a second off course, and as many standard deviations
FLOW_SHARE = 0.6  # of each step that the pixels decide
# Nobody keeps a course, or keeps growing, for long. These are the time constants while unseen.
COURSE_S, GROWTH_S = 4.0, 0.2
APPEARANCE_MEMORY_S = 3.0
PATH_SIGHTINGS = 100


class Target:
    def __init__(self, detection: Detection, time_s: float) -> None:
        self.seen_box = self.box = box = detection.box
        self.score, self.label = detection.score, detection.label
        self.first_s = self.seen_s = time_s
        self.hits, self.misses = 1, 0  # the looks that found it, and those since that did not
        self.detection_index: int | None = None  # in the last look
        self.evidence, self.confirmed = 0.0, False
        self.path = deque([(time_s, box)], PATH_SIGHTINGS)  # where it was seen while unconfirmed
        self.appearance: Array | None = None
        self.is_followed = False  # the picture has moved with it
        self.leapt_at = 0  # the hit after which it was found more than a side off its course
        self.was_alone = False  # it has stood clear of older targets, so is no piece of one
        self.whole_area = box.area  # when it was last one blob
        self.shared_blob: Box | None = None
        self.confused_s = -math.inf  # when it parted from one that it cannot be told from
        self._errors = 0j, 0j  # of the last prediction's centre and size
        self._votes = {detection.label: detection.score}
        self._learned_s, self._lessons, self._unseen_s = time_s, 0, 0.0
        side = self.side_px = _side_px(box.w, box.h)
        self.centre = PointFilter(
            *box.centre,
            sigma_px=BOX_NOISE * side,
            speed_sigma_px_s=FIRST_SPEED * side,
            wander_px_s=WANDER * side,
        )
        self.size = PointFilter(
            box.w,
            box.h,
            sigma_px=SIZE_NOISE * side,
            speed_sigma_px_s=FIRST_GROWTH * side,
            wander_px_s=GROWTH_WANDER * side,
        )

    def predict(self, dt_s: float) -> None:
        centre, side = self.centre, self.side_px
        if self.misses:
            centre.slow(math.exp(-dt_s / COURSE_S))
        self._unseen_s += dt_s
        if self._unseen_s > GROWTH_S:
            self.size.slow(math.exp(-dt_s / GROWTH_S))
        speed = min(math.hypot(centre.vx, centre.vy) / side, 200.0)
        centre.wander_px_s = side * (WANDER + AGILITY * speed**1.5)
        self.size.wander_px_s = GROWTH_WANDER * side
        centre.predict(dt_s)
        self.size.predict(dt_s)
        self.refresh_box()

    def follow(self, vx: float, vy: float, dt_s: float) -> None:
        """Take the velocity of its pixels, unless they seem to be something else's."""
        centre, side = self.centre, self.side_px
        surprise = math.hypot(vx - centre.vx, vy - centre.vy)
        if self.hits == 1 or surprise < FLOW_GATE * math.hypot(side, centre.speed_sigma_px_s):
            centre.correct_velocity(vx, vy, FLOW_NOISE * side / math.sqrt(dt_s))
            # The velocity is a mean over strides, for coasting. This step is known better.
            centre.x += FLOW_SHARE * (vx - centre.vx) * dt_s
            centre.y += FLOW_SHARE * (vy - centre.vy) * dt_s
            self.is_followed = True

    def move(self, dx: float, dy: float) -> None:
        """With the camera."""
        self.centre.x += dx
        self.centre.y += dy
        self.box, self.seen_box = self.box.moved(dx, dy), self.seen_box.moved(dx, dy)

    def correct(self, detection: Detection, time_s: float) -> None:
        box, (x, y) = detection.box, detection.box.centre
        self._allow_for_change(box, max(time_s - self.seen_s, 1e-3))
        noise_px = self.side_px * (1 + WEAK_BOX_NOISE * (1 - detection.score))
        odd_px = math.hypot(box.w - self.box.w, box.h - self.box.h)
        self.centre.correct(x, y, math.hypot(BOX_NOISE * noise_px, CUT_BOX_NOISE * odd_px))
        self.size.correct(box.w, box.h, SIZE_NOISE * noise_px)
        self.refresh_box()
        self.seen_box, self.score, self.seen_s = box, detection.score, time_s
        self.hits, self.misses, self.shared_blob = self.hits + 1, 0, None
        self._unseen_s = 0.0
        self._vote(detection)
        if not self.confirmed:
            self.path.append((time_s, box))

    def learn(self, appearance: Array, time_s: float) -> None:
        self._lessons += 1
        rate = max(min(time_s - self._learned_s, 0.25) / APPEARANCE_MEMORY_S, 1 / self._lessons)
        known = appearance if self.appearance is None else self.appearance
        self.appearance, self._learned_s = known + rate * (appearance - known), time_s

    def refresh_box(self) -> None:
        w, h = max(self.size.x, self.seen_box.w / 4), max(self.size.y, self.seen_box.h / 4)
        self.box = Box(self.centre.x - w / 2, self.centre.y - h / 2, w, h)
        self.side_px = _side_px(w, h)

    def _allow_for_change(self, box: Box, dt_s: float) -> None:
        """One odd box is the detector's error. Two alike are the target's doing.

        A young target has no habits yet, so its first odd box is believed.
        """
        (x, y), centre, side = box.centre, self.centre, self.side_px
        errors = (
            complex(x - centre.x, y - centre.y),
            complex(box.w - self.box.w, box.h - self.box.h),
        )
        is_young = self.hits <= YOUNG_HITS
        before = errors if is_young else self._errors
        off_px, resized_px = (
            abs(now) if abs(now - then) < max(abs(now), abs(then)) * 0.7 else 0.0
            for now, then in zip(errors, before, strict=True)
        )
        self._errors = errors
        if resized_px > NEW_SIZE * side:
            self.size.unsettle(resized_px)
            centre.unsettle(resized_px / 2)
        if off_px > NEW_COURSE * side and (is_young or resized_px <= NEW_SIZE * side):
            centre.unsettle(off_px, dt_s if is_young else dt_s + TURN_S)
        if off_px > side and is_young:
            self.leapt_at = self.hits

    def _vote(self, detection: Detection) -> None:
        """The name with the most score wins, unless most of all the score was for no name."""
        votes = self._votes
        votes[detection.label] = votes.get(detection.label, 0.0) + detection.score
        if len(votes) > 1:
            is_unnamed = 2 * votes.get(None, 0.0) > sum(votes.values())
            names = (name for name in votes if name is not None)
            self.label = None if is_unnamed else max(names, key=votes.__getitem__)


def _side_px(w: float, h: float) -> float:
    """A sliver at the picture's edge is part of something about as large as it is long."""
    return max(math.sqrt(w * h), 0.55 * max(w, h), MIN_SIDE_PX)
