"""A folder of pictures, one frame each, in time order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from fractions import Fraction
from functools import partial
from itertools import islice

from heattrail import InputError
from heattrail_drivers.clock_names import in_time_order
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.files.location import Location
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.labels.mot import find_sequence_info
from heattrail_drivers.suffixes import PICTURE_SUFFIXES

_SUBFOLDERS = ("img", "img1")  # where OTB and MOTChallenge keep a sequence's pictures


class FolderReader(Reader):
    """Holds no file open between frames."""

    def __init__(self, folder: Location, open_file: Callable[[Location], Reader]) -> None:
        super().__init__(folder.name)
        self._open_file = open_file
        self._folder, names = find_pictures(folder)
        self._pictures, self._present = in_time_order(names), set(names)
        self._clocks: dict[str, tuple[Fraction | None, datetime | None]] = {}  # by name
        with closing(self._open(0)) as reader:
            # Without a clock, each file's time counts from its own start.
            self._timed = _only_entry(reader).recorded_at is not None
            self.nominal_fps, interval_s = reader.nominal_fps, reader.interval_s
        self._stated_fps = _sequence_fps(self._folder)
        if interval_s and not self._stated_fps and self._pictures[0].time_s is None:
            self._stated_fps = 1 / interval_s

    def entries(self, start: int = 0) -> Iterator[Entry]:
        for index, picture in enumerate(self._pictures):
            if index >= start and picture.name not in self._present:
                continue
            read = partial(self._read, index)
            if self._timed and (picture.name in self._present or picture.name in self._clocks):
                if picture.name not in self._clocks:
                    with closing(self._open(index)) as reader:
                        entry = _only_entry(reader)
                    self._clocks[picture.name] = entry.stated_s, entry.recorded_at
                yield Entry(index, read, *self._clocks[picture.name])
            elif self._stated_fps:
                yield Entry(index, read, index / self._stated_fps)
            else:
                yield Entry(index, read, picture.time_s, picture.recorded_at)

    def continues(self, earlier: Reader, first_digest: int) -> bool:
        """Pictures keep their numbers when older ones are deleted, or as many would be skipped."""
        if not isinstance(earlier, FolderReader):
            return False
        known = {picture.name for picture in earlier._pictures}
        if not known <= self._present:
            new = [picture for picture in self._pictures if picture.name not in known]
            self._pictures, self._clocks = earlier._pictures + new, earlier._clocks
        return True

    def count(self) -> int:
        return len(self._pictures)

    def close(self) -> None:
        pass

    def _samples(self) -> list[Entry]:
        spread = {(len(self._pictures) - 1) * quarter // 4 for quarter in range(1, 5)} - {0}
        return [Entry(index, partial(self._read, index)) for index in sorted(spread)]

    def _open(self, index: int) -> Reader:
        return self._open_file(self._folder.child(self._pictures[index].name))

    def _read(self, index: int) -> Picture:
        with closing(self._open(index)) as reader:
            return _only_entry(reader).read()


def _only_entry(reader: Reader) -> Entry:
    entries = list(islice(reader.entries(), 2))
    if not entries:
        raise damaged(reader.name, "it holds no whole frame")
    if entries[1:]:
        raise InputError(
            f"{reader.name} holds several frames, and a folder takes one from each file. "
            "Open that file itself, or move it out of the folder."
        )
    return entries[0]


def find_pictures(folder: Location) -> tuple[Location, list[str]]:
    listed = folder.list_folder()
    if names := _pictures(listed):
        return folder, names
    for inner in (folder.child(name) for name in _SUBFOLDERS if name in listed):
        if inner.is_folder() and (names := _pictures(inner.list_folder())):
            return inner, names
    raise InputError(
        f"The folder {folder.name} holds no pictures ({' '.join(PICTURE_SUFFIXES)}). "
        "Give a folder that does, or name a recording's file."
    )


def _pictures(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(PICTURE_SUFFIXES) and name[0] != "."]


def _sequence_fps(pictures: Location) -> Fraction | None:
    """MOTChallenge states the rate of the pictures in img1/ beside that folder."""
    sequence, name = pictures.split()
    if name == "img1":
        with suppress(InputError):
            path = sequence.child("seqinfo.ini").resolve()  # which keeps it in the media folder
            if path.is_file() and (info := find_sequence_info(path)) and info.path == path:
                return Fraction(info.fps) if info.fps else None
    return None
