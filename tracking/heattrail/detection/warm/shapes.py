"""From changed cells to bodies: joining the parts of one, and parting those that touch."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.grid import square
from heattrail.detection.warm.patches import Patches

EDGE = 0.3  # of the change next to it: a fainter cell is only the blur of an outline
GLOW, GLOW_CELLS = 0.22, 4  # the same, for a lens's wider halo
LEAST_NEIGHBOURS = 3  # of nine cells; fewer are noise, or a blinking pixel
BRIDGE = 5, 3  # rows and columns: a belt or a collar may match the background

LEAST_GROUP = 12, 24  # cells across and down; anything smaller has no shape to go by
VALLEY = 0.6  # of the fullest columns on both sides: a gap between two people
# Of a group's height:
NARROWEST, SHORTEST = 0.2, 0.45  # one of its people, across and in their fullest column
LEAST_DIP, THINNEST_TRUNK = 0.1, 0.25

ALIGNED = 0.8  # of the narrower part's width, shared with the part above or below
STACK_GAP = 0.15  # of the taller part's height
HEAD = 0.4  # the same: a smaller and warmer part may be a head above a coat that does not show
UPRIGHT = 1.3, 5.0  # a person's height over their width
INSIDE = 0.6  # of a part's box, within another's


def changed_cells(size: Array, limit: Array) -> Array:
    """A uint8 mask, from the size of each cell's change."""
    mask = size > limit
    for share, reach in (EDGE, 1), (GLOW, GLOW_CELLS):
        strongest: Array = cv2.dilate(size, square(reach))
        strongest *= share
        mask &= size > strongest
    neighbours = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    return np.asarray((mask & (neighbours >= LEAST_NEIGHBOURS)).view(np.uint8) * np.uint8(255))


def connected(changed: Array) -> Patches:
    bridge = np.ones(BRIDGE, np.uint8)
    return Patches.connected(changed, cv2.morphologyEx(changed, cv2.MORPH_CLOSE, bridge))


def parted(patches: Patches) -> Patches:
    """People who stand side by side are cut apart where few cells lie between them."""
    boxes, owners, count = patches.boxes.astype(int), patches.owners.copy(), patches.count
    rows, columns = patches.rows_and_columns
    for group in np.flatnonzero((boxes[:, 2:] >= LEAST_GROUP).all(1)):
        own = np.flatnonzero(patches.owners == group)
        x, y, w, h = boxes[group]
        across = columns[own] - x
        shape = np.zeros((h, w), bool)
        shape[rows[own] - y, across] = True
        filled = np.convolve(np.bincount(across), np.ones(3) / 3, "same")
        tops = np.where(shape.any(0), shape.argmax(0), h)
        bottoms = np.where(tops < h, h - shape[::-1].argmax(0), 0)
        if cuts := _cuts(np.array([filled, tops, bottoms])):
            places = np.searchsorted(cuts, across, "right")
            owners[own] = np.where(places, count + places - 1, group)
            count += len(cuts)
    return patches if count == patches.count else replace(patches, owners=owners, count=count)


def _cuts(columns: Array) -> list[int]:
    """From (3, n): the number of cells in each column, its top and its bottom."""
    filled, tops, bottoms = columns
    height = bottoms.max() - tops.min()
    margin = max(int(NARROWEST * height), 4)
    if len(filled) <= 2 * margin:
        return []
    sides = _lower_peak(filled)
    depth = np.where(sides > SHORTEST * height, filled / sides.clip(1), 1)
    # The solid trunk of an animal hangs between its legs from a level back.
    is_level = tops + _lower_peak(-tops) < LEAST_DIP * height
    depth[is_level & (filled > 0.9 * (bottoms - tops)) & (filled > THINNEST_TRUNK * height)] = 1
    cut = margin + int(depth[margin:-margin].argmin())
    if depth[cut] > VALLEY:
        return []
    return [*_cuts(columns[:, :cut]), cut, *(cut + later for later in _cuts(columns[:, cut:]))]


def _lower_peak(values: Array) -> Array:
    """At each place, the lower of the highest values to its left and to its right."""
    from_right = np.maximum.accumulate(values[::-1])[::-1]
    return np.asarray(np.minimum(np.maximum.accumulate(values), from_right))


def joined(patches: Patches, size: Array) -> Patches:
    """Each part goes to the largest one that it lies in, or makes an upright figure with."""
    while patches.count > 1:
        x, y, w, h = patches.boxes.T
        across = np.minimum.outer(x + w, x + w) - np.maximum.outer(x, x)
        down = np.minimum.outer(y + h, y + h) - np.maximum.outer(y, y)
        aspect = (np.add.outer(h, h) - down) / (np.add.outer(w, w) - across)
        contrast = patches.peak(patches.of(size))
        is_head = (
            np.less.outer(h, HEAD * h) & np.less.outer(y, y) & np.greater.outer(contrast, contrast)
        )
        stacked = -down < np.where(is_head, 1, STACK_GAP) * np.maximum.outer(h, h)
        stacked &= across > ALIGNED * np.minimum.outer(w, w)
        stacked &= (aspect > UPRIGHT[0]) & (aspect < UPRIGHT[1])
        inside = across.clip(0) * down.clip(0) > INSIDE * np.minimum.outer(w * h, w * h)
        largest = np.where(stacked | inside, w * h, 0).argmax(1)
        if (largest == np.arange(patches.count)).all():
            break
        wholes, numbers = np.unique(largest[largest], return_inverse=True)
        patches = replace(patches, owners=numbers[patches.owners], count=len(wholes))
    return patches
