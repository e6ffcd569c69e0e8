"""Follows the target's size and aspect ratio."""

from __future__ import annotations

import math

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.fused.appearance import Match
from heattrail.trackers.fused.channels import CELL_SAMPLES, cell_channels
from heattrail.trackers.fused.histograms import HistogramModel
from heattrail.trackers.fused.sampling import Sampler

CELLS = 16
SAMPLES = CELL_SAMPLES * CELLS
CONTEXT = 1.35  # the patch's side over the box's, so that the outline lies well inside
LEVEL_WEIGHT, LIKELIHOOD_WEIGHT = 0.3, 0.5
LEARNING_RATE = 0.06
# The share of each measured change that is applied. Swinging limbs look like changes of aspect
# ratio, so that is followed slowly and drawn back towards the seed's.
SCALE_GAIN, ASPECT_GAIN, ASPECT_RETURN = 0.5, 0.2, 0.02
LARGEST_CHANGE = 0.1
OUTLIER_ERRORS = 2.0  # a cell with this many times the mean error counts half
ERROR_FLOOR = 0.005  # or in a clean picture the moving outline would be the outlier

# Small steps add up to drift. Where the target stands out, its silhouette gives a size that
# does not drift, and that pulls this hard. It fades out as the surround's spill nears MOST_SPILL.
SILHOUETTE_GAIN, MOST_SPILL = 0.15, 0.2
SILHOUETTE_LIKELIHOOD = 0.3

_OFFSETS = np.arange(CELLS, dtype=np.float32) + 0.5 - CELLS / 2
_TAPER = np.sqrt(np.outer(*[np.hanning(CELLS + 2)[1:-1]] * 2), dtype=np.float32)
_SLOPE = np.gradient(np.eye(CELLS, dtype=np.float32), axis=0)
_DAMPING = 1e-3 * np.eye(6)


class SizeEstimator:
    def __init__(
        self, sampler: Sampler, histograms: HistogramModel, frame: Frame, box: Box
    ) -> None:
        self._sampler = sampler
        self._template = self._channels(histograms, frame, box)
        self._variance = np.zeros((CELLS, CELLS), np.float32)
        self._seed_aspect, self._seed_spread = box.w / box.h, _spread(self._template)

    def resized(self, histograms: HistogramModel, frame: Frame, match: Match, trust: float) -> Box:
        """The match's box at its new size. `trust` scales the change and the lesson."""
        box = match.box
        seen = self._channels(histograms, frame, box)
        scale, aspect = self._align(seen, trust)
        clarity = trust * max(1 - histograms.spill(match.histograms) / MOST_SPILL, 0)
        wider, taller = SILHOUETTE_GAIN * clarity * np.log(_spread(seen) / self._seed_spread)
        aspect -= (1 - clarity) * ASPECT_RETURN * math.log(box.w / box.h / self._seed_aspect) / 2
        width, height = math.exp(scale + aspect + wider), math.exp(scale - aspect + taller)
        return Box.around(*box.centre, box.w * width, box.h * height)

    def _align(self, seen: Array, trust: float) -> tuple[float, float]:
        """Log changes of scale and aspect ratio, from one Gauss-Newton step. It also learns."""
        template = self._template
        residual = seen - template
        error = np.einsum("cij,cij->ij", residual, residual)
        # Cells that usually differ are background or limbs; those that differ now may be hidden.
        weights = _TAPER / (self._variance + cv2.mean(self._variance)[0] + ERROR_FLOOR)
        weights /= 1 + error / (OUTLIER_ERRORS * (cv2.mean(error)[0] + ERROR_FLOOR))

        # The slopes are the template's alone: the frame's would mistake its sharpness for size.
        along_x = (template.reshape(-1, CELLS) @ _SLOPE.T).reshape(template.shape)
        along_y = _SLOPE @ template
        wider, taller = along_x * _OFFSETS, along_y * _OFFSETS[:, None]
        # Shift, gain and offset are solved for too, so that none of them passes for size.
        jacobian = np.empty((6, *template.shape), np.float32)
        np.add(wider, taller, out=jacobian[0])
        np.subtract(wider, taller, out=jacobian[1])
        jacobian[2], jacobian[3], jacobian[4], jacobian[5] = along_x, along_y, template, 1
        weighted = (jacobian * weights).reshape(6, -1)
        normal = weighted @ jacobian.reshape(6, -1).T + _DAMPING
        step = np.linalg.solve(normal, -(weighted @ residual.ravel()))[:2] * trust
        scale, aspect = (step * (SCALE_GAIN, ASPECT_GAIN)).clip(-LARGEST_CHANGE, LARGEST_CHANGE)

        # The features as they would be in the new box, to first order.
        residual += float(scale) * jacobian[0] + float(aspect) * jacobian[1]
        self._template = template + trust * LEARNING_RATE * residual
        self._variance = self._variance + LEARNING_RATE * (error - self._variance)
        return float(scale), float(aspect)

    def _channels(self, histograms: HistogramModel, frame: Frame, box: Box) -> Array:
        area = Box.around(*box.centre, box.w * CONTEXT, box.h * CONTEXT)
        patch = self._sampler.cut(frame, area, SAMPLES)
        levels = (patch.levels - cv2.mean(patch.levels)[0]).clip(-1, 1) * LEVEL_WEIGHT
        likelihood = histograms.likelihood.take(patch.bins) * LIKELIHOOD_WEIGHT
        return cell_channels(patch.levels, [levels, likelihood])


def _spread(channels: Array) -> Array:
    """The standard deviation, across and down, of the cells that are likely the target's."""
    mass = np.maximum(channels[-1] - SILHOUETTE_LIKELIHOOD * LIKELIHOOD_WEIGHT, 0) + 1e-6
    profiles = np.array([mass.sum(axis=0), mass.sum(axis=1)]) / mass.sum()
    return np.asarray(np.sqrt(profiles @ _OFFSETS**2 - (profiles @ _OFFSETS) ** 2 + 0.1))
