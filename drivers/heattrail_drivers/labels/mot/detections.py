"""det.txt."""

from __future__ import annotations

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from heattrail import Box
from heattrail.arrays import Array
from heattrail.detection import Detection
from heattrail.geometry import Size
from heattrail_drivers.labels.mot.layout import class_names
from heattrail_drivers.labels.mot.table import Table, read_table
from heattrail_drivers.labels.rows import NUMBER
from heattrail_drivers.labels.text import class_name

_log = logging.getLogger(__name__)

_NO_SCORE = _NO_CLASS = -1
_ROUNDING = 1e-3  # half-precision networks give scores just above 1
_LARGEST_MARGIN = 10  # DPM's run from −0.5 to about 5
_LEAST_SHARE_OUTSIDE = 0.1  # fewer scores than this outside 0 to 1 are slips, not another scale


def read_detections(
    path: Path, frames: int | None = None, picture: Size | None = None
) -> dict[int, list[Detection]]:
    """By frame, in order; a frame without detections has no entry. None may lie beyond `frames`.

    Boxes stand as they are written, and those without area are left out.
    """
    table = read_table(path, frames, picture=picture)
    table.refuse((table.boxes[:, 2:] < 0).any(axis=1), "a side is below 0. Give x,y,w,h.")
    found = defaultdict(list)
    rows = table.frames.tolist(), table.boxes.tolist(), _chances(table).tolist(), _labels(table)
    for frame, box, score, label in zip(*rows, strict=True):
        if box[2] and box[3]:
            found[frame].append(Detection(Box(*box), score, label))
    return dict(sorted(found.items()))


def _labels(table: Table) -> list[str | None]:
    """A class's name or number. Without a header, that column may be a place on the ground."""
    names, cells = class_names(table.path), set(table.class_cells) - {""}
    numbers = {cell: float(cell) for cell in cells if NUMBER.fullmatch(cell)}
    is_unused = not table.header and len(numbers) == len(cells) and not any(numbers.values())
    if is_unused or any(n % 1 or n < _NO_CLASS for n in numbers.values()):
        return [None] * len(table.class_cells)
    labels: dict[str, str | None] = {cell: class_name(cell, table.path) for cell in cells}
    first = 0 if 0 in numbers.values() else 1  # YOLO counts classes from 0, and CVAT from 1
    for cell, number in numbers.items():
        is_named = 0 <= number - first < len(names)
        label = names[int(number) - first] if is_named else f"{number:.0f}"
        labels[cell] = None if number == _NO_CLASS else label
    return [labels.get(cell) for cell in table.class_cells]


def _chances(table: Table) -> Array:
    """The scores from 0 to 1. The whole file decides which scale they are on."""
    scores = table.scores
    unscored = scores == _NO_SCORE
    outside = ~unscored & ((scores < -_ROUNDING) | (scores > 1 + _ROUNDING))
    if not outside.any():
        return np.where(unscored, 1.0, scores.clip(0, 1))
    given = scores[~unscored]
    if given.min() >= 0 and given.max() > _LARGEST_MARGIN and np.median(given) > 1:
        _log.warning("%s has scores up to %g, read as percentages.", table.path, given.max())
        return np.where(unscored, 1.0, (scores / 100).clip(0, 1))
    cause = "the score is outside 0 to 1, and the others fit no known scale. Give 0 to 1."
    if outside.mean() <= _LEAST_SHARE_OUTSIDE:
        table.refuse(outside, cause)
    table.refuse(np.abs(scores) > _LARGEST_MARGIN, cause)
    _log.warning("%s has scores outside 0 to 1, read as log-odds.", table.path)
    return np.asarray(1 / (1 + np.exp(-scores)))
