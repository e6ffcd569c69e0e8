"""The boxes given with --roi."""

from __future__ import annotations

from dataclasses import dataclass, replace

from heattrail import Box, Engine, Frame, InputError, Step
from heattrail.trackers.base import seed_box
from heattrail_drivers import Source
from heattrail_tools.cli.options import Given, parse_numbers


@dataclass(frozen=True, slots=True)
class _Seed:
    track_id: int
    box: Box
    frame: int | None  # None for the first that is read


class Seeds:
    """They get IDs from 1, in the order given."""

    def __init__(self, texts: list[str], tracker_options: Given) -> None:
        self._waiting = [_parse(number, text) for number, text in enumerate(texts, start=1)]
        self._options = tracker_options

    def check(self, source: Source) -> None:
        """Now, and not after an hour's work."""
        for seed in self._waiting:
            seed_box(seed.box, source.info.width, source.info.height)
            if seed.frame and (frames := source.count_frames()) and seed.frame >= frames:
                raise InputError(
                    f"--roi names frame {seed.frame}, but the source has {frames}, counted from 0."
                )

    def plant(self, engine: Engine, frame: Frame, step: Step) -> Step:
        """Start those that are due on the frame that gave `step`, and add them to it."""
        for seed in [seed for seed in self._waiting if (seed.frame or 0) <= frame.index]:
            if seed.frame not in (None, frame.index):
                raise InputError(f"--roi names frame {seed.frame}, which lies before --start.")
            engine.seed([frame], seed.box, track_id=seed.track_id, **self._options)
            self._waiting.remove(seed)
            seeded = engine.report()
            step = replace(seeded, events=step.events + seeded.events)
        return step

    def finish(self) -> None:
        for seed in self._waiting:
            raise InputError(f"--roi names frame {seed.frame}, which lies after --end.")


def _parse(track_id: int, text: str) -> _Seed:
    numbers, at, frame = text.partition("@")
    if at and not frame.strip().isdecimal():
        raise InputError(f"--roi {text!r} cannot be read. After the @, give a frame from 0.")
    box = Box(*parse_numbers(numbers, "--roi", "X,Y,W,H"))
    return _Seed(track_id, box, int(frame) if at else None)
