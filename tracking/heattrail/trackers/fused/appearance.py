"""What the target looks like, and where in a window it fits best."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace

import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.fused.channels import CELL_SAMPLES, ORIENTATIONS, cell_channels
from heattrail.trackers.fused.correlation import CorrelationFilter
from heattrail.trackers.fused.fourier import whole_plane
from heattrail.trackers.fused.histograms import HistogramModel, Histograms, measure
from heattrail.trackers.fused.sampling import Patch, Sampler

# Every window is resampled to this grid, so cost does not depend on the target's size.
CELLS = 24
SAMPLES = CELL_SAMPLES * CELLS
MARGIN_SIDES = 1.6  # what the window adds to the target's width and height
# Beside the gradients: level, likelihood and the two of chroma.
PLANE_WEIGHTS = np.array([0.4, 0.55, 0.5, 0.5], np.float32)[:, None, None]
LEVEL_LIMIT = 2.0  # in contrasts; a fire in the window counts no more than this
FILTER_RATE, OUTLINE_RATE, HISTOGRAM_RATE = 0.06, 0.15, 0.03  # for each lesson

_CELL_CENTRES = (np.arange(CELLS) + 0.5) / CELLS
_TAPER = np.outer(*[np.hanning(CELLS + 2)[1:-1]] * 2).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Match:
    box: Box
    share_inside: float  # of the box, in the picture
    peak: float  # the correlation filter's
    likeness: float  # the outlines' cosine, which unlike the peak does not grow with contrast
    similarity: float  # the histograms'
    spectra: Array
    offset_cells: tuple[float, float]
    outline: Array  # the gradients in the box, as a unit vector
    histograms: Histograms
    confidence: float = 0.0


class Appearance:
    def __init__(self, sampler: Sampler, frame: Frame, box: Box) -> None:
        self._sampler = sampler
        margin_px = MARGIN_SIDES * math.sqrt(box.area)
        self._shares = (box.w / (box.w + margin_px), box.h / (box.h + margin_px))
        window = self._window(box)
        patch = sampler.cut(frame, window, SAMPLES)
        self.histograms = HistogramModel(self._measure(frame, patch, window, box))
        sampler.fold_beyond(self.histograms.own)
        channels, taper = self._describe(frame, sampler.cut(frame, window, SAMPLES), window)
        self._outline = self._outline_at(channels, 0.0, 0.0)
        self._filter = CorrelationFilter(CELLS, *(CELLS * share for share in self._shares))
        self._filter.learn(_spectra(channels, taper), 0.0, 0.0, 1.0)

    def snapshot(self) -> Appearance:
        other = copy.copy(self)
        other._filter, other.histograms = copy.copy(self._filter), copy.copy(self.histograms)
        return other

    def match(self, frame: Frame, expected: Box) -> Match:
        """The best place for a target of this size, within about its own size of `expected`."""
        window = self._window(expected)
        patch = self._sampler.cut(frame, window, SAMPLES)
        channels, taper = self._describe(frame, patch, window)
        spectra = _spectra(channels, taper)
        dx, dy, peak = self._filter.locate(spectra, channels[ORIENTATIONS + 1])
        box = expected.moved(dx * window.w / CELLS, dy * window.h / CELLS)
        outline, seen = self._outline_at(channels, dx, dy), self._measure(frame, patch, window, box)
        scores = peak, float(outline @ self._outline), self.histograms.similarity(seen)
        share = box.share_inside(frame.width, frame.height)
        return Match(box, share, *scores, spectra, (dx, dy), outline, seen)

    def rescored(self, match: Match) -> Match:
        dx, dy = map(round, match.offset_cells)
        return replace(
            match,
            peak=max(float(self._filter.response(match.spectra)[dy, dx]), 0.0),
            likeness=float(match.outline @ self._outline),
            similarity=self.histograms.similarity(match.histograms),
        )

    def learn(self, match: Match, weight: float) -> None:
        self._filter.learn(match.spectra, *match.offset_cells, FILTER_RATE * weight)
        step = OUTLINE_RATE * weight * (match.outline - self._outline)
        self._outline = _unit(self._outline + step)
        self.learn_histograms(match, weight)

    def learn_histograms(self, match: Match, weight: float) -> None:
        self.histograms.learn(match.histograms, HISTOGRAM_RATE * weight)
        self._sampler.fold_beyond(self.histograms.own)

    def _window(self, box: Box) -> Box:
        return Box.around(*box.centre, box.w / self._shares[0], box.h / self._shares[1])

    def _describe(self, frame: Frame, patch: Patch, window: Box) -> tuple[Array, Array]:
        """The channels, and the taper for them. Both are 0 beyond the picture."""
        levels = patch.levels.clip(-LEVEL_LIMIT, LEVEL_LIMIT)
        planes = [levels, self.histograms.likelihood.take(patch.bins), *patch.chroma]
        channels = cell_channels(patch.levels, planes)
        left, top, right, bottom = window.xyxy
        if min(left, top, frame.width - right, frame.height - bottom) >= 0:
            return channels, _TAPER
        x, y = left + _CELL_CENTRES * window.w, top + _CELL_CENTRES * window.h
        inside = ((y > 0) & (y < frame.height))[:, None] & (x > 0) & (x < frame.width)
        return channels * inside, _TAPER * inside

    def _outline_at(self, channels: Array, dx: float, dy: float) -> Array:
        def span(share: float, shift: float) -> slice:
            length = 2 * math.ceil(CELLS * share / 2)
            start = min(max((CELLS - length) // 2 + round(shift), 0), CELLS - length)
            return slice(start, start + length)

        across, down = self._shares
        edges = channels[:ORIENTATIONS, span(down, dy), span(across, dx)].ravel()
        return _unit(edges - edges.sum() / edges.size)

    def _measure(self, frame: Frame, patch: Patch, window: Box, box: Box) -> Histograms:
        zoom_x, zoom_y = SAMPLES / window.w, SAMPLES / window.h

        def in_patch(x: float, y: float, w: float, h: float) -> Box:
            return Box((x - window.x) * zoom_x, (y - window.y) * zoom_y, w * zoom_x, h * zoom_y)

        picture = in_patch(0, 0, frame.width, frame.height)
        return measure(self._sampler, patch.bins, in_patch(*box), picture)


def _spectra(channels: Array, taper: Array) -> Array:
    tapered = channels * taper
    plain = tapered[ORIENTATIONS:]
    plain -= plain.sum(axis=(1, 2), keepdims=True) / (float(taper.sum()) + 1e-6) * taper
    plain *= PLANE_WEIGHTS[: len(plain)]
    return whole_plane(CELLS).forward(tapered)


def _unit(vector: Array) -> Array:
    return np.asarray(vector * (1 / (math.sqrt(vector @ vector) + 1e-6)))
