"""A source from any file format: one kind of frame, growing times, and the user's options."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from heattrail import Frame, InputError
from heattrail.arrays import Array
from heattrail_drivers.calibrating import Calibrator
from heattrail_drivers.files.location import Location
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.files.timeline import Timeline
from heattrail_drivers.formats import extent, open_reader
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.source import Shot, Source, SourceInfo

_DEPTHS = {1: "8-bit", 2: "16-bit", 4: "float"}

MOST_STRETCH = 8.0  # a damaged file may state any pixel aspect, and pictures are drawn to it


class FileSource(Source):
    def __init__(self, location: Location, options: SourceOptions) -> None:
        self._location, self._fps = location, options.fps
        self._extent = extent(location)
        self._reader = open_reader(location)
        self._count: int | None = None
        try:
            self._begin(options)
        except BaseException:
            self.close()
            raise

    def _begin(self, options: SourceOptions) -> None:
        reader, confine_to = self._reader, self._location.confine_to
        first = reader.first()
        self._kind, self._first_digest = _kind(first), first.digest
        self.identity = None if self._location.is_folder() else self._first_digest
        self._color = reader.is_color(first)
        pixels = self._pixels(first)
        self._calibrator = Calibrator(
            reader.name, options, replace(first, pixels=pixels), confine_to
        )
        self.info = SourceInfo(
            width=pixels.shape[1],
            height=pixels.shape[0],
            fps=float(options.fps or reader.mean_fps()),
            radiometric=self._calibrator.radiometric,
            camera=first.camera,
            note=first.note or self._calibrator.note,
            fps_is_assumed=options.fps is None and not reader.states_times(),
            range_c=self._calibrator.range_c,
            pixel_aspect=min(max(reader.pixel_aspect, 1 / MOST_STRETCH), MOST_STRETCH),
            no_data_count=first.no_data_count,
        )

    def shots(self, start: int = 0) -> Iterator[Shot]:
        timeline = Timeline(self._reader.nominal_fps)
        for entry in self._reader.entries(start):
            time_s = entry.index / self._fps if self._fps else timeline.advance(entry.stated_s)
            if entry.index >= start:
                yield Shot(entry.index, time_s, partial(self._frame, entry, time_s))

    def count_frames(self) -> int:
        if self._count is None:
            self._count = self._reader.count()
        return self._count

    def refresh(self) -> bool:
        with suppress(InputError), ExitStack() as unless_grown:
            if (now := extent(self._location)) == self._extent:
                return False
            reader = unless_grown.enter_context(closing(open_reader(self._location)))
            reader.is_growing = True
            if not reader.continues(self._reader, self._first_digest):
                if reader.count() == self.count_frames() == 1:  # a still that a camera renews
                    self._take(reader, 1, unless_grown)
                    self._extent = now
                else:
                    self.identity = reader.first().digest
                return False
            if (count := reader.count()) > self.count_frames():
                # A picture that is still being written fails here, and is tried again.
                for entry in reader.entries(count - 1):
                    if entry.index == count - 1:
                        entry.read()
                self._take(reader, count, unless_grown)
            self._extent = now
            return self._reader is reader
        return False

    def number_as(self, earlier: Source) -> None:
        if isinstance(earlier, FileSource) and self.identity is None:
            self._reader.continues(earlier._reader, self._first_digest)

    def close(self) -> None:
        self._reader.close()

    def _take(self, reader: Reader, count: int, closer: ExitStack) -> None:
        self._first_digest = self._first_digest if count > 1 else reader.first().digest
        closer.pop_all()
        self._reader.close()
        self._reader, self._count = reader, count

    def _frame(self, entry: Entry, time_s: float) -> Frame:
        picture = entry.read()
        if (kind := _kind(picture)) != self._kind:
            raise InputError(
                f"{picture.name}: frame {entry.index} is {kind}, but the first is {self._kind}. "
                "Keep frames of one size and kind in a source."
            )
        if (pixels := self._pixels(picture)) is not picture.pixels:
            picture = replace(picture, pixels=pixels)
        calibration = self._calibrator.for_frame(picture)
        return Frame(
            pixels,
            entry.index,
            time_s,
            calibration,
            entry.recorded_at,
            entry.in_ffc,
            picture.background,
            self.info.pixel_aspect,
        )

    def _pixels(self, picture: Picture) -> Array:
        pixels = picture.pixels
        if not self._color:
            return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        if pixels.dtype == np.float32:
            raise InputError(
                f"{picture.name} holds float colour pictures. Export one band, or 8-bit colour."
            )
        if pixels.dtype == np.uint16:
            pixels = (pixels >> 8).astype(np.uint8)
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


def _kind(picture: Picture) -> str:
    height, width = picture.pixels.shape[:2]
    depth = "FLIR radiometric" if picture.constants else _DEPTHS[picture.pixels.itemsize]
    return f"{width}×{height} {depth}"
