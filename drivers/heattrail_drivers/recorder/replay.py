"""A recording's files, read as one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from heattrail import InputError
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.files.location import Location
from heattrail_drivers.files.reader import Entry, Picture, Reader, log
from heattrail_drivers.recorder.layout import (
    CONTINUED_AT,
    FrameDescription,
    Header,
    Pages,
    read_header,
    read_word,
)
from heattrail_drivers.recorder.parts import first_name_of, part_name, part_numbers


@dataclass(frozen=True, slots=True)
class _Part:
    location: Location
    pages: Pages
    start: int  # the index of its first frame in the whole recording
    frames: int
    shift_s: Fraction  # not 0 once the recorder's clock has started again
    last: FrameDescription


class ReplayReader(Reader):
    """Reads from the named file on, with one file open at a time."""

    def __init__(self, location: Location, blob: Blob) -> None:
        super().__init__(blob.name)
        self._parts: list[_Part] = []
        self._open_location, self._blob = location, blob
        if (header := read_header(blob)) is not None:
            self._add(location, blob, header)
            self._add_later_parts(location.followed(), header)
        if not self._parts:
            raise damaged(self.name, "it holds no whole frame")
        self.pixel_aspect = self._parts[0].last.pixel_aspect

    def entries(self, start: int = 0) -> Iterator[Entry]:
        if start > 0:
            yield self._entry(self._parts[0], 0)
        for part in self._parts:
            for page in range(max(start - part.start, 0), part.frames):
                yield self._entry(part, page)

    def count(self) -> int:
        return self._parts[-1].start + self._parts[-1].frames if self._parts else 0

    def states_times(self) -> bool:
        return not any(part.last.fps_is_assumed for part in self._parts)

    def is_color(self, first: Picture) -> bool:
        return bool(first.pixels.ndim == 3)

    def close(self) -> None:
        self._blob.close()

    def _add_later_parts(self, location: Location, first: Header) -> None:
        folder, name = location.split()
        first_name = first_name_of(name, first.number)
        expected, continued = first.number + 1, read_word(self._blob, CONTINUED_AT)
        numbers = part_numbers(first_name, folder.list_folder())
        for number in (n for n in numbers if n > first.number):
            if number > expected:
                _warn_missing(folder.child(part_name(first_name, expected)), number - expected)
            expected, continued = number + 1, False
            if not (part := folder.child(part_name(first_name, number))).size():
                continue  # a crash came before its first frame
            with closing(part.open()) as blob:
                if (header := read_header(blob)) is None:
                    log.warning("%s is cut off before its first frame.", part.name)
                    continue
                if (header.recording_id, header.number) != (first.recording_id, number):
                    raise InputError(
                        f"{part.name} is not part {number} of {self.name}. Move or rename it."
                    )
                if header.first_number != first.first_number:
                    log.warning(
                        "%s goes on with frames of another size or kind. Open %s to play those.",
                        self.name,
                        part.name,
                        extra={"loses_frames": False},
                    )
                    return
                self._add(part, blob, header)
                continued = read_word(blob, CONTINUED_AT)
        if continued:
            _warn_missing(folder.child(part_name(first_name, expected)), 1)

    def _add(self, location: Location, blob: Blob, header: Header) -> None:
        pages = Pages(header)
        frames = pages.count_whole(blob)
        cut_off = blob.size > pages.offset(frames) or (
            frames and read_word(blob, pages.link_offset(frames - 1))
        )
        if cut_off and (frames or self._parts):
            log.warning("%s is cut off. Its whole frames (%d) are used.", blob.name, frames)
        if frames:
            shift_s = self._shift_s(pages.read_description(blob, 0))
            last = pages.read_description(blob, frames - 1)
            self._parts.append(_Part(location, pages, self.count(), frames, shift_s, last))

    def _shift_s(self, first: FrameDescription) -> Fraction:
        """Where times start again, the gap is the wall clock's, or else one period."""
        if not self._parts:
            return Fraction(0)
        last, shift_s = self._parts[-1].last, self._parts[-1].shift_s
        if first.time_s > last.time_s:
            return shift_s
        gap_s = 1 / self.nominal_fps
        if first.recorded_at and last.recorded_at:
            gap_s = max(gap_s, first.recorded_at.timestamp() - last.recorded_at.timestamp())
        return shift_s + Fraction(last.time_s) + Fraction(gap_s) - Fraction(first.time_s)

    def _blob_of(self, part: _Part) -> Blob:
        if part.location is not self._open_location:
            blob = part.location.open()
            self._blob.close()
            self._open_location, self._blob = part.location, blob
        return self._blob

    def _entry(self, part: _Part, page: int) -> Entry:
        said = part.pages.read_description(self._blob_of(part), page)
        read = partial(self._picture, part, page, said)
        stated_s = Fraction(said.time_s) + part.shift_s
        return Entry(part.start + page, read, stated_s, said.recorded_at, said.in_ffc)

    def _picture(self, part: _Part, page: int, said: FrameDescription) -> Picture:
        blob = self._blob_of(part)
        pixels = part.pages.read_pixels(blob, page)
        camera = part.pages.header.camera.decode(errors="replace") or None
        stored, no_data = said.calibration, said.no_data_count
        return Picture(blob.name, pixels, camera=camera, stored=stored, no_data_count=no_data)


def _warn_missing(location: Location, files: int) -> None:
    others = f", as are the {files - 1} after it" if files > 1 else ""
    log.warning("%s is missing%s. The recording plays without those frames.", location.name, others)
