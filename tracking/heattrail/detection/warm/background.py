"""What the empty scene looks like, and how much each part of it varies."""

from __future__ import annotations

import math

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.grid import square
from heattrail.detection.warm.levels import ToneCurve
from heattrail.detection.warm.patches import Patches

MEAN_S = 3.0  # follows sun and cloud
WOBBLE_S = 15.0  # outlasts a lull in the wind
WOBBLE_CAP = 0.5  # of the limit: the most that one passer-by counts for
SWAY = 0.03  # of the picture's width: how far a plant may lean
LANDMARK_ROWS = 10
LAYOUT_EVERY = 4  # lessons: the surroundings and landmarks change slowly

# A cell's limit is the largest of these.
NOISE_SIGMAS = 6.0  # real sensors have longer tails than a normal curve
WOBBLES = 5.0  # of its own mean deviation, which is 4 σ
TREMBLE = 0.3  # of the range around it: even a fixed camera's edges move
DETAIL = 0.7  # of the scene's mean range: codecs and contrast enhancers err with the detail

MEMORY_S = 10.0  # the most credit that a level can gather
SETTLED_S, TRUSTED_S = 1.0, 3.0  # credit that is more than a passer-by's, and than a pause's
LEAST_RIVAL_S, LEAD_S = 0.25, 0.3
FORGETTING = 0.3  # seconds of credit that a rival loses for each second that it is not seen
RIVAL_TOLERANCE = 0.2  # of its change, within which a level is the same again
STRIKING = 2.0  # interquartile ranges of the whole scene, from the surroundings
ODDS = 4.0  # so much sooner does a level like the surroundings win, and so much later an unlike one

GHOST, DOUBTFUL, SOLID, CRISP = 0.4, 0.2, -0.2, -0.6  # on the scale of `ghostliness`
GHOST_WAIT = 0.2  # of the credit that it replaces
OUTLINE_PRIOR = 10  # cells of outline that say nothing, so that a scrap decides nothing
SURROUNDINGS = 0.2  # their weight beside the outline's
LEFTOVER = 0.45  # of the change that a body made here: the warmth that it left in the ground
MOST_OF = 0.7  # of a patch's cells


class Background:
    """Each cell has a level, and a rival: the other level that it has shown most of late.

    Both gather credit in seconds while they are seen, and the one with more is the background.
    So traffic, which never repeats itself, is not learned, and those in the first picture are
    forgotten. Every map is float32, and every mask uint8.
    """

    def __init__(self, picture: Array, *, is_empty: bool = False) -> None:
        self.mean, self._rival = picture.copy(), picture.copy()
        self._mean_s = np.full_like(picture, MEMORY_S * is_empty)
        self._rival_s, self._wobble = np.zeros_like(picture), np.zeros_like(picture)
        self._former = np.full_like(picture, np.nan)  # a level that may only be hidden
        self._lessons, self.age_s = 0, 0.0
        self._survey()

    def limit(self, noise: float, strictness: float) -> Array:
        """The change beyond which a cell shows something else."""
        limit: Array = cv2.max(self._limit, NOISE_SIGMAS * noise)
        return limit if strictness == 1 else limit * strictness

    def limit_at(self, cells: Array, noise: float) -> Array:
        return np.maximum(self._limit.take(cells), NOISE_SIGMAS * noise)

    def within_sway(self, patches: Patches) -> list[Array]:
        """The lowest level, the highest and the sharpest step within sway of each cell."""
        rows, columns = patches.rows_and_columns
        thirds = rows // 3 * self._wide[0].shape[1] + columns // 3
        return [plane.take(thirds) for plane in self._wide]

    def ghostliness(self, patches: Patches, change: Array, changed: Array) -> Array:
        """From −1 for a patch that has come, to 1 for the place that something has left.

        A ghost has its outline in the background, and is more like its surroundings now.
        """
        rims, patches = patches.rims(changed), patches.sampled
        step, slope = rims.slopes(change), rims.slopes(self.mean)
        own = patches.of(change)
        contrast = patches.mean(np.abs(own))
        outline = rims.total((np.abs(slope) - np.abs(slope + step)).sum(0))
        outline = outline / (rims.total(np.abs(step).sum(0)) + OUTLINE_PRIOR * contrast)
        nearer = patches.mean(self._nearer(patches.cells, own)) / contrast
        return np.asarray(outline + SURROUNDINGS * (nearer - outline))

    def is_ground(self, patches: Patches, change: Array, limit: Array) -> Array:
        """Whether each is what a body has warmed, or what it hid and made look like a ghost."""
        patches = patches.sampled
        own, mean = patches.of(change), patches.of(self.mean)
        restored = np.abs(mean + own - patches.of(self._former)) < patches.of(limit)
        body = (patches.of(self._rival) - mean) * (patches.of(self._rival_s) > 0.9 * MEMORY_S)
        return (patches.mean(restored) > MOST_OF) | (
            patches.mean(LEFTOVER * body / own > 1) > MOST_OF
        )

    def repeats(self, cells: Array, change: Array, limit: Array) -> Array:
        """Whether each of these flat indices shows its rival again."""
        own = change.take(cells)
        apart = np.abs(self.mean.take(cells) + own - self._rival.take(cells))
        return np.asarray(apart < np.maximum(limit.take(cells), RIVAL_TOLERANCE * np.abs(own)))

    def absorb(self, cells: Array, change: Array) -> None:
        """Take the picture as the background at these flat indices."""
        self.mean.ravel()[cells] += change.take(cells)
        self._former.ravel()[cells] = np.nan
        self._rival_s.ravel()[cells] = change.ravel()[cells] = 0

    def learn(
        self,
        change: Array,
        limit: Array,
        changed: Array,
        held: Array,
        free: Array,
        elapsed_s: float,
    ) -> None:
        """`held` masks the bodies, which do not become background however long they stay.

        `free` masks where there is not even a likely one.
        """
        self._lessons += 1
        self.age_s += elapsed_s

        def rate(span_s: float) -> float:
            """At first, a plain average of what has been seen."""
            return max(1 - math.exp(-elapsed_s / span_s), 1 / (self._lessons + 3))

        size, seen = np.abs(change), self.mean + change
        same = cv2.compare(size, limit, cv2.CMP_LE)
        cv2.accumulateWeighted(
            cv2.min(size, WOBBLE_CAP * limit), self._wobble, rate(WOBBLE_S), free
        )
        cv2.copyTo(cv2.min(self._mean_s + elapsed_s, MEMORY_S), same & free, self._mean_s)

        cells = np.flatnonzero(same == 0)
        again = self.repeats(cells, change, limit)
        credit_s = np.minimum(self._rival_s.take(cells[again]) + elapsed_s, MEMORY_S)
        self._rival_s = cv2.max(self._rival_s - FORGETTING * elapsed_s, 0.0)
        self._rival_s.ravel()[cells[again]] = credit_s
        fresh = cells[again | (self._rival_s.take(cells) == 0)]
        self._rival.ravel()[fresh] = seen.take(fresh)

        capped = cv2.max(cv2.min(change, limit), -limit)
        cv2.accumulateWeighted(self.mean + capped, self.mean, rate(MEAN_S), same | ~held)

        rivals = cells[again][credit_s >= min(LEAST_RIVAL_S, self.age_s / 3)]
        warmer = change.take(rivals) > 0
        # Apart, so that a body is not judged together with the ghost that it steps out of.
        for side in rivals[warmer], rivals[~warmer]:
            if side.size:
                mask = np.zeros_like(same)
                mask.ravel()[side] = 255
                self._elect(Patches.connected(mask), change, changed, held)
        self._survey(layout_too=self._lessons % LAYOUT_EVERY == 0)

    def move(self, right: float, down: float, picture: Array) -> None:
        """By so many cells. What comes into view is taken from the picture."""
        shift, size = np.array([[1, 0, right], [0, 1, down]]), picture.shape[::-1]
        self.mean = cv2.warpAffine(
            self.mean, shift, size, picture.copy(), cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
        )
        others = self._rival, self._former, self._mean_s, self._rival_s, self._wobble
        self._rival, self._former, self._mean_s, self._rival_s, self._wobble = (
            cv2.warpAffine(plane, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
            for plane in others
        )
        self._survey()

    def retone(self, curve: ToneCurve) -> None:
        self.mean, self._rival, self._former = map(curve, (self.mean, self._rival, self._former))
        self._wobble *= curve.gain
        self._survey()

    def _elect(self, rivals: Patches, change: Array, changed: Array, held: Array) -> None:
        """Swap level and rival wherever the rival has won."""
        ghostliness = self.ghostliness(rivals, change, changed)[rivals.owners]
        own, mean_s, rival_s = map(rivals.of, (change, self._mean_s, self._rival_s))
        odds = ODDS ** -(self._nearer(rivals.cells, own) / np.abs(own))
        # A level that was hardly seen may be a body's own, and only a striking rival defers to it.
        is_trusted = mean_s > TRUSTED_S
        apart = np.abs(rivals.of(self._rival) - rivals.of(self._surroundings))
        is_striking = (apart > STRIKING * self.median_and_spread[1]) | (ghostliness < CRISP)
        defers = is_trusted | (odds > 1) & is_striking
        odds = np.where(defers, odds, odds.clip(max=1))
        # A body that has only paused gets the benefit of the doubt; one that stays must be solid.
        is_body = ghostliness < np.where(is_trusted & (rival_s < MEMORY_S / 2), DOUBTFUL, SOLID)
        is_body &= defers & (rivals.of(held) > 0)
        wins = ~is_body & (rival_s >= np.minimum(odds * (mean_s + LEAD_S), MEMORY_S))
        wins |= (ghostliness > GHOST) & (rival_s > GHOST_WAIT * mean_s)
        apart = np.abs(rivals.of(self._rival) - rivals.of(self._former))
        is_back = (apart < RIVAL_TOLERANCE * np.abs(own)) & (rival_s > SETTLED_S)

        deposed = rivals.cells[wins & (mean_s > SETTLED_S)]
        self._former.ravel()[deposed] = self.mean.take(deposed)
        self._former.ravel()[rivals.cells[is_back]] = np.nan
        cells = rivals.cells[wins | is_back]
        for one, other in (self.mean, self._rival), (self._mean_s, self._rival_s):
            one.ravel()[cells], other.ravel()[cells] = other.take(cells), one.take(cells)

    def _nearer(self, cells: Array, own: Array) -> Array:
        """How much nearer the change `own` brings each cell to its wider surroundings."""
        apart = self.mean.take(cells) - self._surroundings.take(cells)
        return np.asarray(np.abs(apart) - np.abs(apart + own))

    def _survey(self, *, layout_too: bool = True) -> None:
        """What follows from the levels and their wobble."""
        rows, columns = self.mean.shape
        self.near = cv2.erode(self.mean, square(1)), cv2.dilate(self.mean, square(1))
        ranges = self.near[1] - self.near[0]
        self._limit = cv2.max(WOBBLES * cv2.blur(self._wobble, (3, 3)), TREMBLE * ranges)
        self._limit = cv2.max(self._limit, DETAIL * cv2.mean(ranges)[0])
        # Extremes over a wide window need no detail, and cost a ninth at a third of the size.
        reach = square(max(round(SWAY * columns / 3), 1))
        lowest, highest = (np.ascontiguousarray(extreme[::3, ::3]) for extreme in self.near)
        steps = cv2.erode(highest - lowest, np.ones((2, 2), np.uint8))  # less the dead pixels
        self._wide = cv2.erode(lowest, reach), cv2.dilate(highest, reach), cv2.dilate(steps, reach)
        if layout_too:
            step = max(min(rows, columns) // 12, 1)
            coarse = np.ascontiguousarray(self.mean[step // 2 :: step, step // 2 :: step])
            self._surroundings = cv2.resize(cv2.medianBlur(coarse, 5), (columns, rows))
            low, middle, high = np.sort(coarse, axis=None)[coarse.size * np.arange(1, 4) // 4]
            self.median_and_spread = float(middle), float(high - low)
            self.landmarks = _sharpest(ranges)


def _sharpest(ranges: Array) -> Array:
    """Flat indices of the sharpest cell in each block, for the sharper half of the blocks."""
    side = max(min(ranges.shape) // LANDMARK_ROWS, 1)
    down, across = (length // side for length in ranges.shape)
    tiles = ranges[: down * side, : across * side].reshape(down, side, across, side)
    blocks = tiles.swapaxes(1, 2).reshape(down * across, -1)
    best = blocks.argmax(1)
    chosen = np.argsort(blocks[np.arange(len(best)), best])[len(best) // 2 :]
    corners = chosen // across * side * ranges.shape[1] + chosen % across * side
    return np.asarray(corners + best[chosen] // side * ranges.shape[1] + best[chosen] % side)
