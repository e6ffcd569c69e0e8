"""Files that continue one another form a sitting, which is cut into pieces of work."""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise, takewhile

import numpy as np

from heattrail_drivers.clock_names import counts_files, successive
from heattrail_tools.survey.recordings import Recording

PIECE_S = 120.0  # long beside a lead-in, and little to lose to a crash
MOST_PIECES = 48  # in a file, since most formats are walked from their start to reach one
CLOCK_SLACK_S = 1.0  # a video states its start in whole seconds
LONGEST_BREAK_S = 30.0  # between files; after more, the background is learned afresh
# Pictures match if they differ by less than these multiples of flicker and of their own contrast.
FLICKERS, CONTRAST_SHARE = 2.0, 0.15

_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9/]*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Piece:
    recording: Recording
    start: int
    stop: int | None  # None reads to the end
    offset_s: float  # from the file's time to the sitting's
    clock_lag_s: float = 0.0  # a segment may state the time at which the first one began


def sittings(recordings: Sequence[Recording], *, join: bool) -> list[list[Piece]]:
    """The cuts depend on the files alone, and so results do not depend on the number of cores."""
    ways = (_by_clock, _by_clock_in_name, _by_number) if join else ()
    links = [link for way in ways for link in way(recordings)]

    def shared_name(link: tuple[int, int, float]) -> int:
        one, other = (str(recordings[index].found.path) for index in link[:2])
        return len(list(takewhile(bool, map(str.__eq__, one, other))))

    following: dict[int, tuple[int, float]] = {}
    continuations = set()

    def leads(start: int, end: int) -> bool:
        """Names and clocks may disagree, and a ring of files would have no first."""
        while start != end and start in following:
            start = following[start][0]
        return start == end

    # Two cameras may change files at the same moment.
    for one, other, gap_s in sorted(links, key=lambda link: (-shared_name(link), link[2])):
        if one not in following and other not in continuations and not leads(other, one):
            following[one] = other, gap_s
            continuations.add(other)
    found = []
    for index in sorted(set(range(len(recordings))) - continuations):
        offset_s = lag_s = 0.0
        pieces = cut(recordings[index], offset_s, lag_s)
        while index in following and (last := (before := recordings[index]).last):
            index, gap_s = following[index]
            later_s = last.time_s + gap_s
            offset_s += later_s
            lag_s = lag_s + later_s if _begun_at(before) == _begun_at(recordings[index]) else 0.0
            pieces += cut(recordings[index], offset_s, lag_s)
        found.append(pieces)
    return found


def cut(recording: Recording, offset_s: float, clock_lag_s: float = 0.0) -> list[Piece]:
    count = max(min(math.ceil(recording.duration_s / PIECE_S), MOST_PIECES, recording.frames), 1)
    starts = [recording.frames * number // count for number in range(count)]
    stops = [*starts[1:], None]
    spans = zip(starts, stops, strict=True)
    return [Piece(recording, *span, offset_s, clock_lag_s) for span in spans]


def _by_clock(recordings: Sequence[Recording]) -> Iterator[tuple[int, int, float]]:
    begun_s = {
        index: recording.first.recorded_at.timestamp()
        for index, recording in enumerate(recordings)
        if recording.first and recording.first.recorded_at
    }
    order = sorted(begun_s, key=begun_s.__getitem__)
    for index in order:
        one = recordings[index]
        if not (one.last and one.last.recorded_at):
            continue
        end_s, period_s = one.last.recorded_at.timestamp(), 1 / one.fps
        low, high = (
            bisect.bisect(order, time_s, key=begun_s.__getitem__)
            for time_s in (
                max(end_s - CLOCK_SLACK_S, begun_s[index]),
                end_s + period_s + LONGEST_BREAK_S,
            )
        )
        for later in order[low:high]:
            other = recordings[later]
            namesakes = _unnumbered(one) == _unnumbered(other)
            if one.kind == other.kind and _matches(one, other, loosely=namesakes):
                yield index, later, max(begun_s[later] - end_s, period_s)


def _by_clock_in_name(recordings: Sequence[Recording]) -> Iterator[tuple[int, int, float]]:
    for index, later, apart_s in successive([recording.found.path for recording in recordings]):
        one, other = recordings[index], recordings[later]
        if not one.last or _have_own_clocks(one, other):
            continue
        gap_s, period_s = apart_s - one.last.time_s, 1 / one.fps
        follows = -CLOCK_SLACK_S <= gap_s <= period_s + LONGEST_BREAK_S
        if follows and one.kind == other.kind and _matches(one, other, loosely=True):
            # Names state whole seconds, so a smaller gap is their rounding.
            yield index, later, gap_s if gap_s > period_s + CLOCK_SLACK_S else period_s


def _by_number(recordings: Sequence[Recording]) -> Iterator[tuple[int, int, float]]:
    numbered = []
    for index, recording in enumerate(recordings):
        path = recording.found.path
        if name := _NUMBERED.fullmatch(path.stem):
            numbered.append(((path.parent, name[1], name[3], path.suffix), int(name[2]), index))
    for _, series in groupby(sorted(numbered), key=lambda file: file[0]):
        files = [(number, index) for _, number, index in series]
        if not counts_files(recordings[files[0][1]].found.path.stem):
            continue
        for (number, index), (next_number, later) in pairwise(files):
            one, other = recordings[index], recordings[later]
            in_turn = number + 1 == next_number and _begun_at(one) == _begun_at(other)
            if in_turn and one.kind == other.kind and _matches(one, other, loosely=False):
                yield index, later, 1 / one.fps


def _begun_at(recording: Recording) -> datetime | None:
    return recording.first.recorded_at if recording.first else None


def _have_own_clocks(one: Recording, other: Recording) -> bool:
    """FFmpeg gives every segment of a recording the time of the first."""
    return None not in (_begun_at(one), _begun_at(other)) and _begun_at(one) != _begun_at(other)


def _unnumbered(recording: Recording) -> str:
    return re.sub("[0-9]+", "", str(recording.found.path))


def _matches(one: Recording, other: Recording, *, loosely: bool) -> bool:
    """Whether one ends with the picture that the other begins with; `loosely`, at any level."""
    if not (one.last and other.first):
        return False
    before, after = one.last.levels, other.first.levels
    change = after - before
    allowed = FLICKERS * one.flicker
    contrast = np.median(np.abs(before - np.median(before)))
    if loosely:
        return bool(np.median(np.abs(change - np.median(change))) <= allowed + contrast / 2)
    return bool(np.median(np.abs(change)) <= allowed + CONTRAST_SHARE * contrast)
