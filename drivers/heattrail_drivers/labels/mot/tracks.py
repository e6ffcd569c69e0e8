"""gt.txt, and a tracker's result file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from heattrail import InputError
from heattrail.arrays import Array
from heattrail.evaluation.multi import Paths, Truth
from heattrail_drivers.labels.mot.layout import class_names
from heattrail_drivers.labels.mot.table import Table, read_table

_PEDESTRIAN, _NO_CLASS, _LAST_CLASS = 1, -1, 13
# A person on a vehicle, a static person, a look-alike and a reflection.
_DISTRACTORS = (2, 7, 8, 12)
_OTHER_VEHICLE = 6  # a distractor in MOT20 alone
_MOT_CLASS_NAME = "distractor"  # a labels.txt that has it lists MOTChallenge's own classes


def read_truth(path: Path, frames: int | None = None, *, mot20: bool = False) -> Truth:
    """With a labels.txt beside it every class is scored, and else pedestrians; never flag 0."""
    table = read_table(path, frames, classed=True)
    # In MOT15 that column is a place on the ground, and some tools fill it with 0.
    classless = (table.classes % 1).any() or not table.classes.any()
    classes = np.where(classless | (table.classes == _NO_CLASS), _PEDESTRIAN, table.classes)
    names = [name.casefold() for name in class_names(path)]
    has_own_classes = bool(names) and _MOT_CLASS_NAME not in names
    if has_own_classes:
        cause = f"the class is not one of the {len(names)} in labels.txt. Count them from 1."
        table.refuse(~np.isin(classes, range(1, len(names) + 1)), cause)
        classes = np.full(len(classes), _PEDESTRIAN)
    cause = (
        f"the class is not one of MOTChallenge's 1 to {_LAST_CLASS}. Give 1 for a target, or name "
        "the classes in a labels.txt beside it."
    )
    table.refuse(~np.isin(classes, range(1, _LAST_CLASS + 1)), cause)
    scored = (classes == _PEDESTRIAN) & (table.scores != 0)
    if not scored.any():
        raise InputError(f"{path} has no target to score. Give rows of frame,id,x,y,w,h,1,1,1.")
    distractors = (*_DISTRACTORS, _OTHER_VEHICLE) if mot20 else _DISTRACTORS
    return Truth(_paths(table, scored), scored, np.isin(classes, distractors))


def read_results(path: Path, frames: int | None = None) -> Paths:
    table = read_table(path, frames)
    return _paths(table, np.ones(len(table.ids), bool))


def _paths(table: Table, scored: Array) -> Paths:
    cause = "the ID is not a whole number from 0 up. Give tracks, not detections."
    table.refuse(scored & ((table.ids < 0) | (table.ids % 1 != 0)), cause)
    ids = table.ids.astype(np.int64)
    _, firsts = np.unique(np.c_[table.frames, ids][scored], axis=0, return_index=True)
    repeated = scored.copy()
    repeated[np.flatnonzero(scored)[firsts]] = False
    table.refuse(repeated, "this ID already has a box in this frame. Remove one of the two.")
    return Paths(table.frames, ids, table.boxes)
