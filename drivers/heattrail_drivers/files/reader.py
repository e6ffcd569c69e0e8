"""What a file format has to supply. `FileSource` makes a source of it."""

from __future__ import annotations

import logging
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import islice

from heattrail import Calibration, InputError
from heattrail.arrays import Array
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.files.timeline import Timeline
from heattrail_drivers.source import DEFAULT_FPS

log = logging.getLogger("heattrail_drivers")

# How far opening looks into a recording, for its rate and for colour.
HEAD_FRAMES = 61

# The fields of a FlirCalibration as a camera stored them: hashable, and not yet checked.
Constants = tuple[tuple[str, float], ...]


@dataclass(frozen=True, slots=True)
class Picture:
    name: str  # of its file
    pixels: Array  # grey (h, w) or BGR (h, w, 3); uint8, uint16 or float32
    constants: Constants | None = None
    camera: str | None = None
    note: str | None = None  # why there are no temperatures, if the format knows better
    stored: Calibration | None = None  # as it was in force when the frame was recorded
    background: Array | None = None  # the camera's own picture of the empty scene
    max_count: int | None = None  # where the camera saturates, if the format says
    no_data_count: int | None = None

    @property
    def digest(self) -> int:
        return zlib.crc32(self.pixels.tobytes())


@dataclass(frozen=True, slots=True)
class Entry:
    """A whole frame, found but not decoded."""

    index: int
    read: Callable[[], Picture]
    stated_s: Fraction | None = None  # on the file's own clock, from any origin
    recorded_at: datetime | None = None
    in_ffc: bool = False


class Reader(ABC):
    nominal_fps = DEFAULT_FPS  # paces the frames that have no usable time
    interval_s: Fraction | None = None  # between frames, if even a file of one states it
    pixel_aspect = 1.0  # known once the first frame is read
    is_growing = False  # then a cut at its end is no fault

    def __init__(self, name: str) -> None:
        self.name = name
        self._warned = False

    @abstractmethod
    def entries(self, start: int = 0) -> Iterator[Entry]:
        """From frame 0 on. Frames between it and `start` may be left out if their times grow."""

    @abstractmethod
    def close(self) -> None: ...

    def continues(self, earlier: Reader, first_digest: int) -> bool:
        """Whether this is the recording that `earlier` read, whose first picture had that CRC."""
        return self.first().digest == first_digest

    def first(self) -> Picture:
        for entry in self.entries():
            return entry.read()
        raise damaged(self.name, "it holds no whole frame")

    def count(self) -> int:
        return sum(1 for _ in self.entries())

    def mean_fps(self) -> float:
        timeline, times_s = Timeline(self.nominal_fps), []
        with suppress(InputError):  # a fault is reported when its frame is reached
            for entry in islice(self.entries(), HEAD_FRAMES):
                times_s.append(timeline.advance(entry.stated_s))
        return round((len(times_s) - 1) / times_s[-1], 9) if times_s[1:] else self.nominal_fps

    def states_times(self) -> bool:
        return any(entry.stated_s is not None for entry in islice(self.entries(), 1))

    def is_color(self, first: Picture) -> bool:
        """Three equal channels are grey. One frame is too few to tell: it may be a black one."""
        if first.pixels.ndim == 2 and first.pixels.itemsize > 1:
            return False
        if _has_color(first):
            return True
        with suppress(InputError):  # a fault is reported when its frame is reached
            for entry in self._samples():
                with suppress(InputError):
                    if _has_color(entry.read()):
                        return True
        return False

    def _samples(self) -> Iterable[Entry]:
        return islice(self.entries(), 15, HEAD_FRAMES, 15)

    def _warn_once(self, text: str) -> None:
        if not self._warned:
            self._warned = True
            log.warning("%s %s", self.name, text)

    def _warn_cut_off(self, whole_frames: int) -> None:
        if whole_frames and not self.is_growing:  # with none, there is an error instead
            self._warn_once(f"is cut off. Its whole frames ({whole_frames}) are used.")


def _has_color(picture: Picture) -> bool:
    pixels = picture.pixels
    return pixels.ndim == 3 and bool((pixels[..., :2] != pixels[..., 1:]).any())
