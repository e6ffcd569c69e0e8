"""What every driver offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from heattrail import Frame, InputError

DEFAULT_FPS = 30.0
MAX_PIXELS = 8192 * 8192


@dataclass(frozen=True, slots=True)
class SourceInfo:
    width: int
    height: int
    fps: float  # the mean rate of the frames' own times
    radiometric: bool
    camera: str | None = None
    note: str | None = None  # why there are no temperatures, and how to get them
    fps_is_assumed: bool = False  # neither the source nor the user has stated any times
    range_c: tuple[float, float] | None = None  # the temperatures that it can give, if limited
    pixel_aspect: float = 1.0  # a pixel's width over its height, as a player shows it
    no_data_count: int | None = None  # marks the pixels that have no reading


@dataclass(frozen=True, slots=True)
class Shot:
    """A frame that is found but not decoded, so that skipping it costs next to nothing."""

    index: int
    time_s: float
    decode: Callable[[], Frame]  # valid until the next shot is taken
    arrived: datetime | None = None  # when a camera's frame reached this machine


class Source(ABC):
    """A recording, scene or camera. Input that cannot be read raises `InputError`.

    Every frame has the size in `info`, owns its pixels, and is later than the one before.
    One thread reads a source, through one iterator at a time.
    """

    info: SourceInfo
    identity: int | None = None  # of a file. `refresh` changes it if another has taken its place.

    @abstractmethod
    def shots(self, start: int = 0) -> Iterator[Shot]:
        """The frames from index `start` on, with `time_s` counted from the source's first."""

    @abstractmethod
    def count_frames(self) -> int | None:
        """How many whole frames there are, or None for no end. It may walk the file, once."""

    @property
    def dropped_frames(self) -> int:
        """Those of a camera that came incomplete, or while the reader was too far behind."""
        return 0

    def refresh(self) -> bool:
        """Whether a recording has gained whole frames, which the next `shots` then includes."""
        return False

    def number_as(self, earlier: Source) -> None:  # noqa: B027 - only a folder can lose its start
        """Give frames the indices that they have in the same source as it was opened before."""

    def trigger_ffc(self) -> None:
        """Ask for a flat-field correction. Any thread may."""
        raise InputError("This source is no camera, and takes no flat-field command.")

    def close(self) -> None:  # noqa: B027 - many sources hold nothing open
        """Release the file or camera."""

    def __iter__(self) -> Iterator[Frame]:
        return (shot.decode() for shot in self.shots())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
