"""A correlation filter that is confined to the target's box, after BACF.

The filter is as small as the target and is trained against the whole window, so the real
background serves as its negative examples.
"""

from __future__ import annotations

import math

import numpy as np

from heattrail.arrays import Array
from heattrail.trackers.fused.fourier import Fourier, whole_plane

PEAK_SIGMA_SIDES = 0.078  # of the response that the filter is trained to give
# How closely each ADMM step stays with the last filter, in units of the features' mean power.
STIFFNESS = 0.8
SHRINKAGE = 0.06  # regularises, so that the filter does not fit noise
SEED_SHARE = 0.15  # of every lesson, so that the filter cannot drift far from what the user drew
FIRST_STEPS, LATER_STEPS = 8, 2  # later ones start from the last filter
# How far from its expected place a target is likely to be. Of two like peaks, the nearer wins.
PRIOR_SIGMA_SIDES, NEAR_SIGMA_BOXES, NEAR_BONUS = 1.2, 0.2, 0.25
# The box's mean likelihood is added to the response (Staple): it outlasts a change of shape.
LIKELIHOOD_WEIGHT = 0.25


def _coverage(cells: int, width: float) -> Array:
    """How much of each cell a centred span covers."""
    return np.asarray((width / 2 + 0.5 - abs(np.arange(cells) + 0.5 - cells / 2)).clip(0, 1))


class CorrelationFilter:
    """For a target of `width` × `height` cells in the middle of a window of `cells` × `cells`."""

    def __init__(self, cells: int, width: float, height: float) -> None:
        self._window = whole_plane(cells)
        across, down = _coverage(cells, width), _coverage(cells, height)
        rows, columns = (slice(on[0], on[-1] + 1) for on in map(np.flatnonzero, (down, across)))
        self._box = Fourier(cells, rows, columns)
        box = np.outer(down, across).astype(np.float32)
        self._mask = box[rows, columns] / (1 + SHRINKAGE)
        # Row k weighs the cells of a box that is shifted by k, so two products average every box.
        self._mean_down, self._mean_across = (
            np.array([np.roll(span, shift) / span.sum() for shift in range(cells)], np.float32)
            for span in (down, across)
        )

        self._shifts = np.fft.fftfreq(cells, 1 / cells)  # of each place in a response
        self._turns = (2j * np.pi * self._shifts / cells).astype(np.complex64)
        distance_sq = np.add.outer(self._shifts**2, self._shifts**2) / (width * height)
        peak = np.exp(-0.5 * distance_sq / PEAK_SIGMA_SIDES**2).astype(np.float32)
        self._wanted = self._window.forward(peak).real
        prior = np.exp(-0.5 * distance_sq / PRIOR_SIGMA_SIDES**2)
        boxes_sq = np.add.outer((self._shifts / height) ** 2, (self._shifts / width) ** 2)
        prior += NEAR_BONUS * np.exp(-0.5 * boxes_sq / NEAR_SIGMA_BOXES**2)
        self._prior = prior.astype(np.float32)
        self._mean: Array | None = None

    def response(self, spectra: Array) -> Array:
        """At [dy, dx], which wrap round, how well a target that far off the middle fits."""
        return self._window.inverse((self._conjugate * spectra).sum(axis=0))

    def locate(self, spectra: Array, likelihood: Array) -> tuple[float, float, float]:
        """The target's offset from the window's middle in cells, and the filter's peak there."""
        shape = self.response(spectra)
        both = shape + LIKELIHOOD_WEIGHT * (self._mean_down @ likelihood @ self._mean_across.T)
        row, column = divmod(int((both * self._prior).argmax()), len(both))
        dx = self._shifts[column] + _vertex(both[row], column)
        dy = self._shifts[row] + _vertex(both[:, column], row)
        return float(dx), float(dy), max(float(shape[row, column]), 0.0)

    def learn(self, spectra: Array, dx: float, dy: float, rate: float) -> None:
        """Take in a window whose target lies (dx, dy) cells off its middle."""
        turns = self._turns
        centred = spectra * np.outer(np.exp(turns * dy), np.exp(turns[: spectra.shape[2]] * dx))
        if self._mean is None:
            self._seed, self._mean, steps = centred, centred, FIRST_STEPS
            self._filter, self._dual = np.zeros_like(centred), np.zeros_like(centred)
            self._stiffness = STIFFNESS * float((abs(centred) ** 2).sum(axis=0).mean()) + 1e-3
        else:
            lesson = centred + SEED_SHARE * (self._seed - centred)
            self._mean, steps = self._mean + rate * (lesson - self._mean), LATER_STEPS
        x, x_conjugate = self._mean, self._mean.conj()
        gain = 1 / ((x * x_conjugate).real.sum(axis=0) + self._stiffness)
        for _ in range(steps):
            # At each frequency, g = argmin |y − xᴴg|² + μ|g − v|² = v + x (y − xᴴv) / (xᴴx + μ).
            v = self._filter - self._dual
            error = (self._wanted - (x_conjugate * v).sum(axis=0)) * gain
            free = self._filter + x * error  # g + dual
            self._filter = self._box.forward(self._box.inverse(free) * self._mask)
            self._dual = free - self._filter
        self._conjugate: Array = self._filter.conj()


def _vertex(values: Array, place: int) -> float:
    """The offset of the top of a parabola through a peak and its neighbours, which wrap round."""
    before, peak, after = (float(values[(place + step) % len(values)]) for step in (-1, 0, 1))
    bend = before - 2 * peak + after
    if bend >= 0:
        return 0.0
    offset = (before - after) / (2 * bend)
    return math.copysign(min(abs(offset), 0.7), offset)
