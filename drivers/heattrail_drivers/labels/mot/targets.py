"""targets.csv: which IDs of a gt.txt to follow with a seeded tracker, and over which frames."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from heattrail import Box, InputError
from heattrail.evaluation.multi import Truth
from heattrail_drivers.labels.rows import Row, read_rows

MOST_TARGETS = 10_000
_FORM = "id,first_frame,last_frame"
_COLUMN_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"(track|object|target)?id",
        r"(frame)?(first|start|from)(frame)?",
        r"(frame)?(last|end|to)(frame)?",
    )
]


@dataclass(frozen=True, slots=True)
class Stretch:
    id: int
    first_frame: int  # counted from 0
    boxes: list[Box | None]  # from that frame on; None where the ID has no label


def read_targets(path: Path, truth: Truth, frames: int) -> list[Stretch]:
    """A stretch for each row. Its frames count from 1, as in gt.txt, and include the last."""
    header, unread = read_rows(path)
    if not 0 < len(rows := list(unread)) <= MOST_TARGETS:
        cause = f"lists {len(rows):,} targets. Give 1 to {MOST_TARGETS:,} rows of {_FORM}."
        raise InputError(f"{path} {cause}")
    places = _places(header, rows[0])
    return [_stretch(row, places, truth, frames) for row in rows]


def _places(header: list[str], first: Row) -> list[int]:
    words = [re.sub(r"[\W_]", "", word) for word in header]
    named = [n for name in _COLUMN_NAMES for n, word in enumerate(words) if name.fullmatch(word)]
    if len(named) == len(_COLUMN_NAMES):
        return named
    # A first row with a faulty value passes for a header, and its target must not go missing.
    if len(words) == len(first.cells) and any(map(str.isdigit, words)):
        raise first.fault(f"{','.join(header)!r} above it is neither a header nor three numbers.")
    if named[1:] or len(first.cells) != len(_COLUMN_NAMES):
        raise first.fault(f"the columns are not {_FORM}. Name those three in the first line.")
    return [0, 1, 2]


def _stretch(row: Row, places: list[int], truth: Truth, frames: int) -> Stretch:
    if len(row.cells) <= max(places):
        raise row.fault(f"the row has only {len(row.cells)} values. Give {_FORM}.")
    numbers = [row.number(place, f"Give {_FORM}.", 2**53) for place in places]
    if not all(number.is_integer() for number in numbers):
        raise row.fault(f"a value is not a whole number. Give {_FORM}.")
    target, first, last = map(int, numbers)
    if not 1 <= first < last <= frames:
        raise row.fault(
            f"frames {first} to {last} are no stretch of this sequence. Count from 1 to {frames}, "
            "with the first before the last."
        )
    paths = truth.paths
    own = truth.scored & (paths.ids == target)
    labels = dict(zip(paths.frames[own].tolist(), paths.boxes[own].tolist(), strict=True))
    if first - 1 not in labels:
        raise row.fault(f"gt.txt has no box for ID {target} in frame {first}, to seed from.")
    boxes = [Box(*labels[n]) if n in labels else None for n in range(first - 1, last)]
    return Stretch(target, first - 1, [box if box and box.area > 0 else None for box in boxes])
