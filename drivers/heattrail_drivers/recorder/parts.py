"""The names of a recording's files: walk.tiff, walk.part0002.tiff and so on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from heattrail import InputError
from heattrail_drivers.files.location import Location
from heattrail_drivers.recorder.layout import read_header


def part_name(first_name: str, number: int) -> str:
    first = Path(first_name)
    return first_name if number == 1 else f"{first.stem}.part{number:04d}{first.suffix}"


def first_name_of(name: str, number: int) -> str:
    before, _, after = name.rpartition(f".part{number:04d}")
    return before + after


def part_numbers(first_name: str, names: Iterable[str]) -> list[int]:
    """Those of the recording's files that are among `names`, in order."""
    found = []
    for name in names:
        digits = re.findall(r"\.part([0-9]{4,9})", name)
        found += [n for n in {1, *map(int, digits)} if n and part_name(first_name, n) == name]
    return sorted(found)


def is_continuation(path: str | os.PathLike[str]) -> bool:
    """Whether this file is replayed anyway, as part of an earlier one in its folder."""
    path = Path(path)
    try:
        with closing(Location(str(path)).open()) as blob:
            header = read_header(blob)
        if header is None or header.number == header.first_number:
            return False
        first_name = first_name_of(path.name, header.number)
        numbers = part_numbers(first_name, Location(str(path.parent)).list_folder())
    except InputError:
        return False
    return any(header.first_number <= number < header.number for number in numbers)
