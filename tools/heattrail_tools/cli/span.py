"""The part of a source between --start and --end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import typer

from heattrail import InputError
from heattrail_drivers import Shot, Source

StartOption = Annotated[
    str | None, typer.Option(help="The first frame, or a time such as 12.5s or 1:30:00.")
]
EndOption = Annotated[str | None, typer.Option(help="The last frame, or a time.")]

_TIME = re.compile(r"(\d+(\.\d*)?)s|(\d+:){1,2}\d+(\.\d*)?", re.IGNORECASE)
_ROUNDING_S = 1e-6


@dataclass(frozen=True, slots=True)
class _Mark:
    """A frame's index or a time; the other is None."""

    index: int | None
    time_s: float | None

    @classmethod
    def parse(cls, text: str, option: str) -> _Mark:
        if re.fullmatch(r"\d{1,15}", text):
            return cls(int(text), None)
        if not _TIME.fullmatch(text):
            raise InputError(
                f"{option} {text!r} cannot be read. Give a frame such as 300, or a time such as "
                "12.5s or 1:30:00."
            )
        parts = reversed(text.rstrip("sS").split(":"))
        return cls(None, sum(float(part) * 60**place for place, part in enumerate(parts)))

    def offset_of(self, shot: Shot) -> float:
        """Below 0 for a shot before the mark, above 0 for one after it."""
        if self.time_s is None:
            return shot.index - (self.index or 0)
        return 0 if abs(shot.time_s - self.time_s) < _ROUNDING_S else shot.time_s - self.time_s


class Span:
    def __init__(self, start: str | None, end: str | None) -> None:
        self._start = _Mark.parse(start or "0", "--start")
        self._end = _Mark.parse(end, "--end") if end else None

    @property
    def is_open(self) -> bool:
        return self._end is None

    def shots(self, source: Source) -> Iterator[Shot]:
        found = False
        for shot in source.shots(self._start.index or 0):
            if self._start.offset_of(shot) < 0:
                continue
            if self._end is not None and self._end.offset_of(shot) > 0:
                if not found:
                    raise InputError("There is no frame between --start and --end. Widen them.")
                return
            found = True
            yield shot
        if not found:
            raise InputError(f"--start lies past the end of the {source.count_frames()} frames.")

    def estimate_frames(self, source: Source) -> int | None:
        def index(mark: _Mark) -> int:
            return mark.index or round((mark.time_s or 0) * source.info.fps)

        ends = [source.count_frames(), index(self._end) + 1 if self._end else None]
        end = min((end for end in ends if end is not None), default=None)
        return None if end is None else max(end - index(self._start), 0)
