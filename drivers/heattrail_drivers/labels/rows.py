"""From a label file's text to rows of cells."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from heattrail import InputError
from heattrail_drivers.labels.text import fault, read_text

LARGEST_PX = 1e6
LONGEST_ROW = 1000

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan)", re.IGNORECASE | re.ASCII)
_WORD = re.compile(r"[^,;\s\"]+")
_SPACED_CELL = re.compile(r"(?<=\t)[^\s\d]+(?: [^\s\d]+)+|\S+")  # after a tab, "wild boar" is one
_DECIMAL_COMMA = re.compile(r"\d,\d|\d\s*[;\s]\s*[-+]?\d")  # in what should be one number
FAR_CORNER = re.compile(r"[xy]_?(2|max)|(bb.)?(right|bottom)")  # in a header


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int  # counted from 1
    cells: list[str]

    def fault(self, cause: str) -> InputError:
        return fault(self.path, self.line, cause)

    def number(self, place: int, remedy: str, largest: float = LARGEST_PX) -> float:
        cell = self.cells[place]
        if NUMBER.fullmatch(cell) and not abs(value := float(cell)) > largest:
            return value
        if _DECIMAL_COMMA.search(cell):
            cause = "has a decimal comma or mixed separators. Use decimal points and one separator."
        else:
            cause = f"is not a number, or is too large. {remedy}"
        raise self.fault(f"{cell[:40]!r} {cause}")

    def check_width(self, first: Row) -> None:
        if len(self.cells) != len(first.cells):
            raise self.fault(
                f"the row has {len(self.cells)} numbers, and line {first.line} has "
                f"{len(first.cells)}. Keep to one form, with decimal points."
            )


def read_rows(path: Path) -> tuple[list[str], Iterator[Row]]:
    """The names in the last line of text above the numbers, in lower case, and the rows."""
    header: list[str] = []
    lines = enumerate(read_text(path).split("\n"), 1)
    for line, text in lines:
        if _has_numbers(text):
            return header, _rows(chain([(line, text)], lines), path)
        if _WORD.search(text):
            names = _cells(text[:LONGEST_ROW].lstrip("# ").replace("\t", ",").lower())
            header = list(filter(None, names))
    return header, iter(())


def _has_numbers(text: str) -> bool:
    # A row with a slip of the finger or a spreadsheet's #REF! still has three numbers, and
    # must be refused: skipping it would shift every later label by a frame.
    words = _WORD.findall(text)
    return bool(words) and sum(bool(NUMBER.fullmatch(w)) for w in words) >= min(len(words), 3)


def _rows(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[Row]:
    for line, text in lines:
        if not _WORD.search(text) or (text.startswith("# ") and not _has_numbers(text)):
            continue
        if len(text) > LONGEST_ROW:
            raise fault(path, line, "the row is too long. Give each box its own line.")
        yield Row(path, line, _cells(text))


def _cells(text: str) -> list[str]:
    """Each row names its own separator, since some published files change it halfway."""
    separator = next((mark for mark in ";," if mark in text), None)
    if separator is None:
        return [cell.strip('"') for cell in _SPACED_CELL.findall(text)]
    padless = text.strip(f"{separator} \t")  # spreadsheets pad rows with empty cells
    cells = next(csv.reader([padless], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
