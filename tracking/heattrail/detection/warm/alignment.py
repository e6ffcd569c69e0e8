"""Keeps the background in step with the whole picture: its levels, its place and its stripes."""

from __future__ import annotations

import math

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.background import Background
from heattrail.detection.warm.levels import Levels, ToneCurve, median

NOISE_JUMP = 1.5  # times the usual noise: a flat-field correction has changed the stripes
NOISE_RATE = 0.1  # each frame
STRIPE_SIGMAS = 8.0  # anything larger is a body
MOST_TONE_DRIFT = 12  # grey levels, before the background takes on the picture's contrast

MOVED = 0.15  # of the landmarks, misfitting: worth looking for a shift
AGREEING, LEAST_AGREEING = 0.4, 8  # landmarks that must have moved alike
LEAST_SHIFT = 0.3  # cells
SEARCH_EVERY_S = 0.2, 1.0  # while landmarks misfit, as in a crowd, and else, for a slow creep

STRANGE = 0.6  # of the landmarks, or of the whole picture, misfitting: another view
STRANGE_NOISE = 1.3  # twice the median misfit that noise alone can give
STRANGE_DETAIL = 0.6  # of the background's; another view misfits by all of it and more
STRANGE_S = 1.0  # of another view, before it becomes the background
FEATURELESS, COVERED_S = 0.2, 30.0  # so flat a picture is a shutter or a hand, and will pass

_GREYS = np.arange(32, 225, 32, dtype=np.float32)[None]


class Alignment:
    def __init__(self, background: Background, levels: Levels) -> None:
        self._background, self._levels = background, levels
        self._usual_noise, self._unsearched_s = math.inf, 0.0
        self.patience_s = STRANGE_S  # how long the last strange picture is worth waiting out

    @property
    def noise(self) -> float:
        return self._levels.noise

    def compare(self, picture: Array, held: Array, changed: Array, step_s: float) -> Array | None:
        """The picture's change from the background, or None if it shows some other view.

        The masks are of the bodies, and of all that had changed, in the last picture.
        """
        background, levels = self._background, self._levels
        change = levels.change(picture, background.mean, held | changed)
        self._unsearched_s += step_s
        is_noisy = self.noise > NOISE_JUMP * self._usual_noise
        misfit = self._misfit(change, held)
        may_have_moved = self._misfits(background.landmarks, change).mean() > MOVED
        is_due = self._unsearched_s >= SEARCH_EVERY_S[0 if may_have_moved else 1]
        if is_noisy or is_due or misfit > STRANGE:
            self.patience_s = STRANGE_S
            if picture.std() < FEATURELESS * background.mean.std():
                self.patience_s = COVERED_S
                return None
            if self._follow_shift(background.mean + change / levels.curve.gain):
                change = levels.change(picture, background.mean, held, afresh=True)
            mean = background.mean
            if self.noise > NOISE_JUMP * self._usual_noise and not levels.is_stretched:
                mean = mean + self._stripes(change, held) / levels.curve.gain
                change = levels.change(picture, mean, held, afresh=True)
            if self._misfit(change, held) > STRANGE or self._is_drowned(change, held):
                return None
            background.mean = mean
        if levels.is_stretched and np.abs(levels.curve(_GREYS) - _GREYS).max() > MOST_TONE_DRIFT:
            background.retone(levels.curve)
            levels.curve = ToneCurve(1.0, 0.0)
        usual = self.noise if self._usual_noise == math.inf else self._usual_noise
        self._usual_noise = usual + NOISE_RATE * (min(self.noise, NOISE_JUMP * usual) - usual)
        return change

    def _misfits(self, cells: Array, change: Array) -> Array:
        noise = min(self.noise, NOISE_JUMP * self._usual_noise)
        return np.asarray(np.abs(change.take(cells)) > self._background.limit_at(cells, noise))

    def _misfit(self, change: Array, held: Array) -> float:
        """The share of the landmarks, or else of all cells, that have changed and show no body."""
        return max(
            float(np.mean(self._misfits(cells, change) & (held.take(cells) == 0)))
            for cells in (self._background.landmarks, self._levels.samples[::8])
        )

    def _is_drowned(self, change: Array, held: Array) -> bool:
        """Whether the misfit is far above the noise, and drowns the background's own detail."""
        cells, mean = self._levels.samples, self._background.mean
        # Blurred, since a new pattern of single pixels is no new view.
        misfit = median(np.abs(cv2.blur(change, (3, 3)).take(cells)) * (held.take(cells) == 0))
        if misfit <= STRANGE_NOISE * self._usual_noise:
            return False
        return misfit > STRANGE_DETAIL * median(np.abs(mean - _smooth(mean)).take(cells))

    def _follow_shift(self, seen: Array) -> bool:
        """Move the background after a camera that was bumped or creeps, if its landmarks agree."""
        background, self._unsearched_s = self._background, 0
        middle, spread = background.median_and_spread
        gain = 40 / max(spread, self.noise)  # optical flow takes 8 bits
        before, after = (
            cv2.addWeighted(plane, gain, plane, 0, 128 - gain * middle, dtype=cv2.CV_8U)
            for plane in (background.mean, seen)
        )
        starts = np.array(np.divmod(background.landmarks, seen.shape[1])[::-1], np.float32).T.copy()
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            before, after, starts, starts.copy(), winSize=(11, 11)
        )
        flows = (ends - starts)[found[:, 0] > 0]
        if len(flows) < LEAST_AGREEING:
            return False
        right, down = shift = np.median(flows, axis=0)
        length = math.hypot(right, down)
        agreeing = np.hypot(*(flows - shift).T) < min(length / 2, 1.5)
        if length < LEAST_SHIFT or agreeing.sum() < max(AGREEING * len(starts), LEAST_AGREEING):
            return False
        background.move(right, down, seen)
        self._unsearched_s = SEARCH_EVERY_S[0]  # it may be moving still
        return True

    def _stripes(self, change: Array, held: Array) -> Array:
        """The column stripes and the shading that a flat-field correction changes."""
        usable = ((np.abs(change) < STRIPE_SIGMAS * self.noise) & (held == 0)).astype(np.float32)
        stripes = (change * usable).sum(0) / (usable.sum(0) + 1)
        shading = _smooth((change - stripes) * usable) / (_smooth(usable) + 0.02)
        return np.asarray(stripes + shading)


def _smooth(plane: Array) -> Array:
    """Twice, because a single box inverts some ripples, which would then grow."""
    window = (max(plane.shape) // 10 | 1,) * 2
    return cv2.blur(cv2.blur(plane, window), window)
