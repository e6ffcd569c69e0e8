"""From a patch to feature channels on a coarse grid of cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from heattrail.arrays import Array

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
def _pooling(cells: int, samples: int) -> tuple[Array, Array]:
    """(cells, samples) tent weights and their transpose. Tents keep sub-cell shifts smooth."""
    cell = samples / cells
    distance = (np.arange(samples) + 0.5) - (np.arange(cells)[:, None] + 0.5) * cell
    tents = np.maximum(1 - abs(distance) / cell, 0)
    tents = (tents / tents.sum(axis=1, keepdims=True)).astype(np.float32)
    return tents, np.ascontiguousarray(tents.T)


def cell_channels(levels: Array, planes: Sequence[Array], cells: int) -> Array:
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
    fine = np.empty((ORIENTATIONS + len(planes), samples, samples), np.float32)
    oriented = fine[:ORIENTATIONS].reshape(ORIENTATIONS, -1)
    np.matmul(_directions(), gradient.reshape(3, -1), out=oriented)
    cv2.threshold(oriented, 0, 0, cv2.THRESH_TOZERO, oriented)
    for place, plane in enumerate(planes, start=ORIENTATIONS):
        fine[place] = plane

    down, across = _pooling(cells, samples)
    channels: Array = down @ (fine.reshape(-1, samples) @ across).reshape(-1, samples, cells)
    edges = channels[:ORIENTATIONS]
    energy = cv2.blur(np.einsum("cij,cij->ij", edges, edges), (3, 3))
    edges *= 1 / np.sqrt(energy + ENERGY_FLOOR**2)
    np.minimum(edges, STRONGEST, out=edges)
    return channels
