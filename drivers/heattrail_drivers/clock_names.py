"""Times in file names, such as 1715032800.25.png, gate_20240506_222009.mp4 or 20.09.mp4."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from fractions import Fraction
from itertools import groupby, pairwise
from pathlib import PurePath
from statistics import median

from natsort import natsorted, ns

from heattrail_drivers.clock_spelling import spellings

_HOUR_S, _DAY_S = 3600, 86_400
_FASTEST_FPS = 250  # digits that would mean more are a counter, and no part of a second
_TIME_MARK = "<time>"  # its place in a series' name

_DATE = r"(?P<year>(?:19|20)\d\d)\D?(?P<month>\d\d)\D?(?P<day>\d\d)"
_TIME = r"(?P<hour>[01]\d|2[0-3])(?P<mark>[-_.:h]?)(?P<minute>[0-5]\d)[-_.:m]?(?P<second>[0-5]\d)"
_PART = r"(?:(?:[.,]|[-_]?(?=(?:\d{3}){1,3}(?!\d)))(?P<part>\d{1,9}))?"
_UNIX = re.compile(rf"(?<!\d)(?P<unix>[1-3]\d{{9}}){_PART}(?!\d)", re.A)
_DATED = re.compile(rf"(?<!\d){_DATE}\D{{0,4}}{_TIME}{_PART}(?!\d)", re.A)
_OF_DAY = re.compile(rf"(?<!\d)(?=(?P<whole>{_TIME}{_PART})(?!\d))", re.A)
_TO_THE_MINUTE = re.compile(rf"(?<!\d){_DATE}\D{{0,4}}(\d\d)\D?(\d\d)(?!\d)", re.A)
_TWO_FIELDS = re.compile(r"(?<!\d)([0-5]\d)[-_.:hm]([0-5]\d)\D*$", re.A)
_HOUR_FOLDER = re.compile(rf"{_DATE}/([01]\d|2[0-3])(?=/)", re.A)  # as Frigate has it
_ANY_DATE = re.compile(rf"(?<!\d){_DATE}(?!\d)", re.A)
_NUMBER_BEFORE_TIME = re.compile(rf"(?<![^\W_])\d+(?=[-_ ]{_TIME_MARK})", re.A)
_DECIMAL = re.compile(r"(?<![\d.])(\d+)\.(\d+)(?!\.?\d)", re.A)


@dataclass(frozen=True, slots=True)
class _Reading:
    """One way to take a name as a time."""

    series: str  # what the files of one camera share
    second: int
    part: str = ""  # the digits of a part of that second
    cycle_s: int | None = None  # after which such names start again
    is_utc: bool = False
    is_certain: bool = True  # it cannot well be a plain number

    @property
    def time_s(self) -> Fraction:
        return self.second + Fraction(f"0.{self.part or 0}")


@dataclass(frozen=True, slots=True)
class NamedPicture:
    name: str
    time_s: Fraction | None = None  # from any origin
    recorded_at: datetime | None = None


def successive(paths: Sequence[PurePath]) -> Iterator[tuple[int, int, float]]:
    """Files that are neighbours in time, by index, with the seconds between their names.

    A name such as 20.09 has two meanings, and each gives its own pairs. Only the files' lengths
    can tell which is right.
    """
    for series in _series(paths):
        files = [(reading.time_s, index) for index, reading in series]
        for (begun_s, one), (next_s, other) in pairwise(_in_turn(files, series[0][1].cycle_s)):
            if next_s > begun_s:
                yield one, other, float(next_s - begun_s)


def counts_files(stem: str) -> bool:
    """Of the first file in a series: False if its last number is a day or a time of day."""
    for name in spellings(stem):
        for pattern in (_DATED, _TO_THE_MINUTE, _ANY_DATE):
            if (found := pattern.search(name)) and not re.search(r"\d", name[found.end() :]):
                with suppress(ValueError):
                    _midnight_s(found)
                    after_day = re.sub(r"\D", "", name[found.end("day") : found.end()])
                    has_part = bool(found.groupdict().get("part"))
                    return has_part or (bool(after_day) and int(after_day) < 100)
    return True


def in_time_order(names: Sequence[str]) -> list[NamedPicture]:
    """By the clock, with their times, if all the names tell it. Else by the numbers in them."""
    names = _by_number(names)
    ways = [
        _timed(names, [reading for _, reading in series])
        for series in _series([PurePath(name).with_suffix(".png") for name in names])
        if len(series) == len(names) and all(reading.is_certain for _, reading in series)
    ]
    # 01-05 and 02-05 are two days of May, and not January and February.
    return min(filter(None, ways), key=_span_s, default=list(map(NamedPicture, names)))


def _series(paths: Sequence[PurePath]) -> list[list[tuple[int, _Reading]]]:
    """The files, by index, that one way of reading takes for one camera's."""
    alike = defaultdict(list)
    for index, path in enumerate(paths):
        for way, name in enumerate(spellings((path.parent / path.stem).as_posix())):
            for reading in _readings(name):
                unnumbered = _NUMBER_BEFORE_TIME.sub("", reading.series)
                alike[way, unnumbered, reading.cycle_s, path.suffix].append((index, reading))
    series: list[list[tuple[int, _Reading]]] = []
    for files in alike.values():
        by_number = defaultdict(list)
        for index, reading in files:
            by_number[reading.series].append((index, reading))
        # A number before the time is a camera's if it repeats, and else counts the files.
        series += [files] if len(by_number) == len(files) else by_number.values()
    return series


def _timed(names: Sequence[str], readings: list[_Reading]) -> list[NamedPicture]:
    """Empty if the names tell no pace."""
    first = readings[0]
    midnight_s, is_dated = first.second // _DAY_S * _DAY_S, not (first.is_utc or first.cycle_s)
    if is_dated and all(not one.part and 0 <= one.second - midnight_s < 60 for one in readings):
        return []  # a date and a counter, such as 2024-05-06_000001
    if is_dated and all(len(one.part) == 3 and one.second == first.second for one in readings):
        return []  # the time of the start and a counter, such as 222009_010
    readings = _with_whole_parts(readings)
    files = [(reading.time_s, index) for index, reading in enumerate(readings)]
    times_s, order = zip(*_in_turn(files, first.cycle_s), strict=True)
    return [
        NamedPicture(names[index], time_s, _utc(time_s) if first.is_utc else None)
        for index, time_s in zip(order, _spread(times_s), strict=False)
    ]


def _with_whole_parts(readings: list[_Reading]) -> list[_Reading]:
    """Beside .110, a .90 is 90 ms: a decimal would have no 0 at its end, or always one width."""
    parts = {reading.part for reading in readings if reading.part}
    widths = set(map(len, parts))
    if len(widths) < 2 or not any(len(part) > 1 and part.endswith("0") for part in parts):
        return readings
    width = max(widths) if max(widths) < 3 else 3 * math.ceil(max(widths) / 3)
    return [replace(reading, part=reading.part.zfill(width)) for reading in readings]


def _span_s(pictures: list[NamedPicture]) -> Fraction:
    return (pictures[-1].time_s or Fraction(0)) - (pictures[0].time_s or 0)


def _by_number(names: Sequence[str]) -> list[str]:
    """2 before 10, and 0.25 before 0.5, unless a name such as 1.10 shows that both parts count."""
    stems = {name: name.rpartition(".")[0] for name in names}
    parts = [found[2] for stem in stems.values() for found in _DECIMAL.finditer(stem)]
    if parts and not any(len(part) > 1 and part.endswith("0") for part in parts):
        width = max(map(len, parts))
        for name, stem in stems.items():
            stems[name] = _DECIMAL.sub(lambda found: f"{found[1]}.{found[2]:0<{width}}", stem)
    # The plain sort settles ties, such as 1.png and 01.png, the same way on every disk.
    return natsorted(sorted(names), key=stems.__getitem__, alg=ns.IGNORECASE)


def _in_turn(files: list[tuple[Fraction, int]], cycle_s: int | None) -> list[tuple[Fraction, int]]:
    """Sorted. On a clock that comes round, they begin after their longest break."""
    files = sorted(files)
    if cycle_s is None:
        return files
    again = [(time_s + cycle_s, index) for time_s, index in files]
    breaks_s = [later[0] - one[0] for one, later in pairwise([files[-1], *again])]
    first = breaks_s.index(max(breaks_s))
    return files[first:] + again[:first]


def _spread(times_s: Sequence[Fraction]) -> list[Fraction]:
    """Pictures that name the same second share it evenly. Empty if the names tell no pace."""
    if times_s[0] == times_s[-1]:
        return []
    if median(later - one for one, later in pairwise(times_s)) >= Fraction(1, _FASTEST_FPS):
        return list(times_s)
    seconds = [(second, len(list(same))) for second, same in groupby(map(int, times_s))]
    if len(seconds) < 2:
        return []
    counts = [count for _, count in seconds]
    usual = Fraction(median(counts[1:-1] or [max(counts)]))
    spread_s = []
    for second, count in seconds:
        places = max(Fraction(count), usual)
        late = places - count if second == seconds[0][0] else 0
        spread_s += [second + Fraction(late + place) / places for place in range(count)]
    return spread_s


def _readings(name: str) -> Iterator[_Reading]:
    """Of a path without its suffix."""
    stem = name.rpartition("/")[2]
    folder = name.removesuffix(stem)
    # Folders are named by the day or hour too, and a name may also hold its end or a counter.
    anywhen = re.sub(_DATE, "", _HOUR_FOLDER.sub("", folder), flags=re.A)

    def series(place: str, start: int, end: int) -> str:
        return place + stem[:start] + _TIME_MARK + re.sub(r"\d+", "", stem[end:])

    with suppress(ValueError):  # no such day
        if found := _DATED.search(stem):
            second = _midnight_s(found) + _second_of_day(found)
            yield _Reading(series(anywhen, *found.span()), second, found["part"] or "")
            return
    with suppress(ValueError):
        if found := _TO_THE_MINUTE.search(stem):
            second = _midnight_s(found) + int(found[4]) * _HOUR_S + int(found[5]) * 60
            yield _Reading(series(anywhen, *found.span()), second, is_certain=False)
            return
    if found := _UNIX.search(stem):
        unix_s, part = int(found["unix"]), found["part"] or ""
        yield _Reading(series(anywhen, *found.span()), unix_s, part, is_utc=True)
        return
    times = list(_OF_DAY.finditer(stem))
    for found in times:  # a day such as 06-05-24 looks like a time too
        yield _Reading(
            series(folder, *found.span("whole")),
            _second_of_day(found),
            found["part"] or "",
            _DAY_S,
            is_certain=len(times) == 1 and found["mark"] not in ("", "_"),
        )
    with suppress(ValueError):
        if times and (day := _ANY_DATE.search(folder)):
            place = anywhen.replace(f"/{times[0]['hour']}/", "/")
            second = _midnight_s(day) + _second_of_day(times[0])
            yield _Reading(series(place, *times[0].span("whole")), second)
    if not times and (found := _TWO_FIELDS.search(stem)):
        minutes_and_seconds = int(found[1]) * 60 + int(found[2])
        with suppress(ValueError):
            if hour := _HOUR_FOLDER.search(folder):
                second = _midnight_s(hour) + int(hour[4]) * _HOUR_S + minutes_and_seconds
                yield _Reading(series(anywhen, *found.span()), second)
                return
        name = series(folder, *found.span())
        yield _Reading(name, minutes_and_seconds, cycle_s=_HOUR_S, is_certain=False)
        if int(found[1]) < 24:
            yield _Reading(name, minutes_and_seconds * 60, cycle_s=_DAY_S, is_certain=False)


def _midnight_s(found: re.Match[str]) -> int:
    return date(*map(int, found.group("year", "month", "day"))).toordinal() * _DAY_S


def _second_of_day(found: re.Match[str]) -> int:
    return int(found["hour"]) * _HOUR_S + int(found["minute"]) * 60 + int(found["second"])


def _utc(unix_s: Fraction) -> datetime:
    return datetime.fromtimestamp(float(unix_s), UTC)
