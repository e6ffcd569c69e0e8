"""A detector of blobs gives one box for bodies that touch, and two for a body behind a pole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heattrail.arrays import Array
from heattrail.association.pairing import Pairs
from heattrail.association.target import Target
from heattrail.detection import Detection
from heattrail.geometry import Box
from heattrail.matching import box_array, shared_areas

INSIDE_SHARE = 0.5  # of a piece in its target's box, or of a target's box in its blob
PIECES_GROWTH = 1.1  # pieces that span more of a target's last whole size are bodies that part
SIDE_BY_SIDE = 1.4  # times the widest target
GROUP_GROWTH = 1.25  # a blob this much larger than any of its targets shows more than one
GROUP_SHARE = 0.4  # targets that fill less of their blob were only pieces of it
ALONE_SIDES = 0.3
EDGE_NOISE = 0.15  # sides


def join_pieces(targets: Sequence[Target], found: dict[int, Detection]) -> dict[int, Detection]:
    """Blobs that lie in one target's box become one, under the index of the largest."""
    whole = [t for t in targets if t.confirmed and not t.misses and t.was_alone]
    if not (whole and found):
        return found
    boxes = box_array(detection.box for detection in found.values())
    shares = shared_areas(box_array(t.box for t in whole), boxes) / (boxes[:, 2] * boxes[:, 3])
    inside = shares > INSIDE_SHARE
    inside &= inside.sum(axis=0) == 1
    indices, joined = np.array(list(found)), dict(found)
    for target, is_piece in zip(whole, inside, strict=True):
        pieces = sorted(indices[is_piece].tolist(), key=lambda index: -found[index].box.area)
        if len(pieces) < 2:
            target.whole_area = target.box.area
            continue
        box = Box.enclosing([found[index].box for index in pieces])
        if box.area < PIECES_GROWTH * target.whole_area:
            score = max(joined.pop(index).score for index in pieces)
            joined[pieces[0]] = replace(found[pieces[0]], box=box, score=score)
    return joined


def share_blobs(
    targets: Sequence[Target], boxes: Array, pairs: Pairs, time_s: float
) -> tuple[Pairs, set[int]]:
    """Targets without a blob of their own are carried along in the one that they ran into.

    Returns the pairs that still stand, and the columns of the blobs that are shared.
    """
    _note_who_is_alone(targets)
    owners = {column: targets[row] for row, column in pairs}
    paired = set(owners.values())
    groups: defaultdict[int, list[Target]] = defaultdict(list)
    for target in targets:
        is_recent = target.misses <= 1 or target.shared_blob is not None
        if target not in paired and target.confirmed and target.was_alone and is_recent:
            shares = shared_areas(box_array([target.box]), boxes)[0] / target.box.area
            target.shared_blob = None
            if shares.max() > INSIDE_SHARE:
                groups[int(shares.argmax())].append(target)
    shared = set()
    for column, members in groups.items():
        blob, owner = Box(*boxes[column].tolist()), owners.get(column)
        everyone = [*members, owner] if owner and owner.confirmed else members
        areas = [target.box.area for target in everyone]
        if len(everyone) < 2 or sum(areas) < GROUP_SHARE * blob.area:
            if not (owner and owner.confirmed):  # the oldest has grown into it
                pairs = [pair for pair in pairs if pair[1] != column]
                pairs.append((targets.index(members[0]), column))
        elif blob.area > GROUP_GROWTH * max(areas) or owner not in everyone:
            shared.add(column)
            _carry(everyone, blob)
            for target in everyone:
                target.seen_s = time_s
        else:  # the others are hidden behind its owner
            for target in members:
                _carry([target], blob)
    return [pair for pair in pairs if pair[1] not in shared], shared


def _note_who_is_alone(targets: Sequence[Target]) -> None:
    """`targets` are in the order of their age."""
    for row, target in enumerate(targets):
        if target.confirmed and not (target.was_alone or target.misses):
            older = (other for other in targets[:row] if other.confirmed and not other.misses)
            margin_px = ALONE_SIDES * target.side_px
            around = target.box.grown(margin_px, margin_px)
            target.was_alone = not any(around.intersection(other.box).area for other in older)


def _carry(members: list[Target], blob: Box) -> None:
    """Each keeps its course within the blob, and the outermost are held to its edges."""
    across = _spread([t.centre.x for t in members], [t.box.w for t in members], blob.x, blob.w)
    down = _spread([t.centre.y for t in members], [t.box.h for t in members], blob.y, blob.h)
    for target, x, y in zip(members, across, down, strict=True):
        target.centre.correct(x, y, EDGE_NOISE * target.side_px)
        (target.centre.x,) = _spread([target.centre.x], [target.box.w], blob.x, blob.w)
        (target.centre.y,) = _spread([target.centre.y], [target.box.h], blob.y, blob.h)
        target.shared_blob = blob
        target.refresh_box()


def _spread(centres: list[float], sides: list[float], start: float, length: float) -> list[float]:
    halves = [min(side, length) / 2 for side in sides]
    places = [
        min(max(c, start + r), start + length - r) for c, r in zip(centres, halves, strict=True)
    ]
    # Only a blob clearly wider than any of them says where they are.
    if length > SIDE_BY_SIDE * max(sides):
        first = min(range(len(places)), key=lambda n: centres[n] - halves[n])
        last = max(range(len(places)), key=lambda n: centres[n] + halves[n])
        if first != last:
            places[first], places[last] = start + halves[first], start + length - halves[last]
    return places
