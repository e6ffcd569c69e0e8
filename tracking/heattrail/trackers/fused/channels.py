"""From a patch to feature channels on a coarse grid of cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from heattrail.arrays import Array

CELL_SAMPLES = 3  # along each side
ORIENTATIONS = 8  # signed: in heat, warm-on-cold is not cold-on-warm
# A gradient feeds the orientations whose cosine with it exceeds this.
LEAST_COSINE = 0.45
# Gradients are divided by the energy around them, plus this much of the seed's contrast. A floor
# this high keeps a faint background faint.
ENERGY_FLOOR = 0.15
STRONGEST = 0.6  # one edge must not outweigh the rest of the outline


@cache
def _directions() -> Array:
    """Rows of (cos, sin, −LEAST_COSINE), for a product with (gx, gy, |g|)."""
    angles = np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS
    rows = np.column_stack([np.cos(angles), np.sin(angles), np.full(ORIENTATIONS, -LEAST_COSINE)])
    return np.asarray(rows / (1 - LEAST_COSINE), np.float32)


@cache
def _tents(cells: int) -> tuple[Array, Array]:
    """Each cell's weights for its own samples and one more at each end, and those as a matrix.

    Tents keep sub-cell shifts smooth.
    """
    weights = np.tile(np.array([1, 2, 3, 2, 1], np.float32), (cells, 1))
    weights[0, 0] = weights[-1, -1] = 0  # beyond the patch
    weights /= weights.sum(axis=1, keepdims=True)
    matrix = np.zeros((CELL_SAMPLES * cells + 2, cells), np.float32)
    for cell, tent in enumerate(weights):
        matrix[CELL_SAMPLES * cell :, cell][: len(tent)] = tent
    return weights[:, None], matrix[1:-1]


def _pooled(padded: Array, cells: int) -> Array:
    """`padded` holds planes one below another, with a spare row above the first and below the last.

    Rows are summed five at a time, since a product with the whole matrix would be mostly zeros.
    """
    (weights, across), samples = _tents(cells), CELL_SAMPLES * cells
    row, step = padded.strides
    shape = (len(padded) // samples, cells, weights.shape[-1], samples)
    bands = np.ndarray(shape, np.float32, padded, 0, (samples * row, CELL_SAMPLES * row, row, step))
    return np.asarray((weights @ bands).reshape(-1, samples) @ across).reshape(-1, cells, cells)


def cell_channels(levels: Array, planes: Sequence[Array]) -> Array:
    """(ORIENTATIONS + len(planes), cells, cells): the gradients of `levels`, then `planes`."""
    samples = len(levels)
    gradient = np.empty((3, samples, samples), np.float32)
    # Central differences along the flat array, which beat a filter at this size, and then the rims.
    flat, (along_x, along_y) = levels.ravel(), gradient[:2].reshape(2, -1)
    np.subtract(flat[2:], flat[:-2], out=along_x[1:-1])
    np.subtract(flat[2 * samples :], flat[: -2 * samples], out=along_y[samples:-samples])
    gradient[0, :, :: samples - 1] = gradient[1, :: samples - 1] = 0
    # Not cv2.magnitude, whose rounding depends on where the arrays lie in memory.
    np.sqrt(gradient[0] ** 2 + gradient[1] ** 2, out=gradient[2])
    padded = np.empty(((ORIENTATIONS + len(planes)) * samples + 2, samples), np.float32)
    padded[0] = padded[-1] = 0
    fine = padded[1:-1].reshape(-1, samples, samples)
    oriented = fine[:ORIENTATIONS].reshape(ORIENTATIONS, -1)
    np.matmul(_directions(), gradient.reshape(3, -1), out=oriented)
    cv2.threshold(oriented, 0, 0, cv2.THRESH_TOZERO, oriented)
    for place, plane in enumerate(planes, start=ORIENTATIONS):
        fine[place] = plane

    channels = _pooled(padded, samples // CELL_SAMPLES)
    edges = channels[:ORIENTATIONS]
    energy = cv2.blur(np.einsum("cij,cij->ij", edges, edges), (3, 3))
    edges *= 1 / np.sqrt(energy + ENERGY_FLOOR**2)
    np.minimum(edges, STRONGEST, out=edges)
    return channels
