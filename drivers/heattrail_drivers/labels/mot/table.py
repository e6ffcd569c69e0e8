"""The columns that det.txt, gt.txt and result files share."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from heattrail import InputError
from heattrail.arrays import Array
from heattrail.geometry import Size
from heattrail_drivers.labels.rows import FAR_CORNER, LARGEST_PX, LONGEST_ROW, Row, read_rows
from heattrail_drivers.labels.text import fault, read_text

MOST_FRAMES = 10_000_000  # nearly four days at 30 frames a second
MOST_BOXES_A_FRAME = 2000  # MOT20's densest crowds have under 300; matching costs the square
_LARGEST_ID = 2**53  # the last whole number that a float holds exactly
_FORM = "frame,id,x,y,w,h,score"
_ABSENT = -1.0  # MOTChallenge's own mark for a value that does not apply
_FEWEST_COLUMNS, _MOST_COLUMNS = 6, 10
_FEWEST_TO_JUDGE = 10  # rows, to tell corners from sizes
_OWN_MARKS = {"time_s", "track_id", "state"}
_MOST_TITLE_LINES = 20
_CENTRE = re.compile(r"(bb|bbox)?(c|cent(er|re|roid))[xy]|(bb|bbox)?[xy](c|cent(er|re))")
_OWN_COLUMNS = ("frame", "track_id", "x", "y", "w", "h", "score", "label")
_COLUMN_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"frame(id|no|num|number|index|idx)?",
        r"(track|object|target|obj)?id(entity)?",
        r"(bb|bbox)?(left|x1?|xmin)",
        r"(bb|bbox)?(top|y1?|ymin)",
        r"(bb|bbox)?w(idth)?",
        r"(bb|bbox)?h(eight)?",
        r"conf(idence)?|score|flag|consider|active|mark",
        r"(class|cls|category)(id|name)?|label",
    )
]


@dataclass(frozen=True, slots=True)
class Table:
    """One entry for each row of the file."""

    path: Path
    lines: Array
    frames: Array  # counted from 0
    ids: Array
    boxes: Array  # (n, 4)
    scores: Array  # in gt.txt, 0 marks a row to ignore
    classes: Array
    class_cells: list[str]  # as written; empty where there is none
    header: list[str]

    def refuse(self, wrong: Array | np.bool, cause: str) -> None:
        """Names the first row that `wrong` marks, if there is one."""
        if wrong.any():
            raise fault(self.path, int(self.lines[wrong.argmax()]), cause)


def read_table(
    path: Path, frames: int | None, *, classed: bool = False, picture: Size | None = None
) -> Table:
    """No row may lie beyond `frames`. A column that the file lacks, or an unread class, is −1."""
    header, rows = _own_rows(path) or read_rows(path)
    class_cells: list[str] = []
    ordered = _ordered(header, rows, classed, class_cells)
    cells = np.fromiter(ordered, (np.float64, len(_COLUMN_NAMES) + 1))
    if header and not len(cells) and not _named_columns(header):
        raise InputError(f"{path} holds text, and no boxes. Give rows of {_FORM}.")
    lines, numbers, ids, *_, scores, classes = cells.T
    whole = np.nan_to_num(numbers).astype(np.int64)
    table = Table(path, lines, whole - 1, ids, cells[:, 3:7], scores, classes, class_cells, header)
    table.refuse(np.isnan(cells).any(axis=1), "a value is NaN. Correct it, or remove the row.")
    table.refuse(whole != numbers, f"the frame is not a whole number. Give {_FORM}.")
    table.refuse(whole < 1, "frames are counted from 1 in this form. Add 1 to every frame.")
    table.refuse(whole > MOST_FRAMES, f"the frame is beyond {MOST_FRAMES:,}. Count from 1.")
    if frames is not None:
        cause = f"the frame is beyond the sequence's {frames}. Check that the file belongs to it."
        table.refuse(whole > frames, cause)
    too_far = (np.abs(table.boxes) > LARGEST_PX).any(axis=1)
    table.refuse(too_far, f"the box is beyond {LARGEST_PX:,.0f} px. Give {_FORM}.")
    _, places, counts = np.unique(whole, return_inverse=True, return_counts=True)
    cause = f"this frame has over {MOST_BOXES_A_FRAME} boxes. Keep only the surest."
    table.refuse(counts[places] > MOST_BOXES_A_FRAME, cause)
    _check_form(table, picture)
    return table


def _check_form(table: Table, picture: Size | None) -> None:
    """Boxes in another form read as valid ones, and give wrong tracks without a word."""
    corners, sizes = table.boxes[:, :2], table.boxes[:, 2:]
    if sizes.any() and sizes.max() <= 1 and 0 < sizes.mean() < 1 and corners.max() <= 1:
        raise InputError(
            f"{table.path} seems to give boxes as fractions of the picture. Give {_FORM}, with "
            "the top-left corner and the size in pixels."
        )
    if _named_columns(table.header) or len(sizes) < _FEWEST_TO_JUDGE or (sizes <= corners).any():
        return
    # A far corner goes wherever the near one goes, and a size does not.
    goes_along = (sizes - corners).var(axis=0).sum() < sizes.var(axis=0).sum() / 2
    if goes_along or (picture and _fit_only_as_corners(corners, sizes, picture)):
        raise InputError(
            f"{table.path} seems to give two corners (x1,y1,x2,y2). Give {_FORM}; if it is in that "
            "form, say so with that text as its first line."
        )


def _fit_only_as_corners(corners: Array, sizes: Array, picture: Size) -> bool:
    inside_shares = ((picture - corners) / np.maximum(sizes, 1)).clip(0, 1).prod(axis=1)
    return bool((sizes <= np.add(picture, 1)).all() and np.median(inside_shares) < 0.75)


def _own_rows(path: Path) -> tuple[list[str], Iterator[Row]] | None:
    """The CSV of `heattrail track`, which counts frames from 0 and lists lost tracks too."""
    lines = io.StringIO(read_text(path))
    if not (header := _own_header(lines)):
        return None
    header_line, separator, names = header
    if missing := [name for name in _OWN_COLUMNS[:6] if name not in names]:
        raise fault(path, header_line, f"the table of tracks has no column {missing[0]}.")

    def rows() -> Iterator[Row]:
        reader = csv.DictReader(lines, names, restval="", delimiter=separator)
        try:
            for fields in reader:
                given = {"score": "-1"} | fields
                cells = [given.get(name, "").strip() for name in _OWN_COLUMNS]
                if not any(cells[:6]) or given["state"].strip().lower() == "lost":
                    continue
                cells[-1] = "" if cells[-1] == "NA" else cells[-1]  # R's word for no label
                row = Row(path, header_line + reader.line_num, cells)
                row.cells[0] = f"{row.number(0, 'Count from 0.', MOST_FRAMES) + 1}"
                yield row
        except csv.Error as error:
            line = header_line + reader.line_num
            raise fault(path, line, f"{error}. Give each box its own line.") from None

    return list(_OWN_COLUMNS), rows()


def _own_header(lines: Iterator[str]) -> tuple[int, str, list[str]] | None:
    """Its line, separator and names, however a spreadsheet, R or pandas has saved them again."""
    for line, text in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for separator in ",;\t":
            cells = text[:LONGEST_ROW].lower().split(separator)
            names = ["_".join(re.findall(r"[a-z0-9]+", cell)) for cell in cells]
            if _OWN_MARKS.issubset(names):
                return line, separator, names
    return None


def _ordered(
    header: list[str], rows: Iterator[Row], classed: bool, class_cells: list[str]
) -> Iterator[list[float]]:
    """Each row's line, and then its values in the standard order. Fills `class_cells`."""
    if (first := next(rows, None)) is None:
        return
    places, remedy = _places(header, first), f"Give {_FORM}."
    class_place = places[-1]
    if not classed:
        places[-1] = None
    for row in chain([first], rows):
        row.check_width(first)
        class_cells.append("" if class_place is None else row.cells[class_place])
        values = (_ABSENT if p is None else row.number(p, remedy, _LARGEST_ID) for p in places)
        yield [row.line, *values]


def _places(header: list[str], first: Row) -> list[int | None]:
    width = len(first.cells)
    if len(header) == width and any(map(FAR_CORNER.fullmatch, header)):
        raise first.fault(f"the header names two corners. Give {_FORM} instead.")
    if named := _named_columns(header):
        if len(header) == width:
            return named
        if named[0] != 0 or named[2:6] != [2, 3, 4, 5] or width > len(header):
            cause = f"the row has {width} numbers, and the header {len(header)} names"
            raise first.fault(f"{cause}. Name each column, and use decimal points.")
    elif any(_CENTRE.fullmatch(re.sub(r"[\W_]", "", word)) for word in header):
        raise first.fault(f"the header names a centre. Give {_FORM}, with the top-left corner.")
    if not _FEWEST_COLUMNS <= width <= _MOST_COLUMNS:
        cause = f"the row has {width} numbers. Give {_FORM}, with decimal points."
        raise first.fault(cause)
    return [place if place < width else None for place in range(len(_COLUMN_NAMES))]


def _named_columns(header: list[str]) -> list[int | None] | None:
    """None unless the header names the frame and the box."""
    words = [re.sub(r"[\W_]", "", word) for word in header]
    # The longest first, since beside bb_left, a bare x is a place on the ground.
    by_length = sorted(range(len(words)), key=lambda place: -len(words[place]))
    places = [
        next((place for place in by_length if name.fullmatch(words[place])), None)
        for name in _COLUMN_NAMES
    ]
    if None in (places[0], *places[2:6]):
        return None
    # An ID or score under a name of the user's own is still read, if it is in its usual place.
    usual = [n if n in (1, 6) and n < len(words) and n not in places else None for n in range(8)]
    return [usual[n] if place is None else place for n, place in enumerate(places)]
