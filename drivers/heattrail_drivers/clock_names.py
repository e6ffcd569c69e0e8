"""Times in file names, such as 1715032800.25.png, gate_20240506_222009.mp4 or 20.09.mp4."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from fractions import Fraction
from itertools import groupby, pairwise
from pathlib import PurePath
from statistics import median

from natsort import natsorted, ns

_HOUR_S, _DAY_S = 3600, 86_400
_FASTEST_FPS = 250  # digits that would mean more are a counter, and no part of a second

_DATE = r"(?P<year>(?:19|20)\d\d)\D?(?P<month>\d\d)\D?(?P<day>\d\d)"
_TIME = r"(?P<hour>[01]\d|2[0-3])(?P<mark>[-_.:h]?)(?P<minute>[0-5]\d)[-_.:m]?(?P<second>[0-5]\d)"
_PART = r"(?:(?:[.,]|[-_]?(?=(?:\d{3}){1,3}(?!\d)))(?P<part>\d{1,9}))?"
_UNIX = re.compile(rf"(?<!\d)(?P<unix>[1-3]\d{{9}}){_PART}(?!\d)", re.A)
_DATED = re.compile(rf"(?<!\d){_DATE}\D{{0,4}}{_TIME}{_PART}(?!\d)", re.A)
_OF_DAY = re.compile(rf"(?<!\d)(?=(?P<whole>{_TIME}{_PART})(?!\d))", re.A)
_TO_THE_MINUTE = re.compile(rf"(?<!\d){_DATE}\D{{0,4}}(\d\d)\D?(\d\d)(?!\d)", re.A)
_TWO_FIELDS = re.compile(r"(?<!\d)([0-5]\d)[-_.:hm]([0-5]\d)\D*$", re.A)
_HOUR_FOLDER = re.compile(rf"{_DATE}/([01]\d|2[0-3])(?=/)", re.A)  # as Frigate has it
_DECIMAL = re.compile(r"(?<![\d.])(\d+)\.(\d+)(?!\.?\d)", re.A)


@dataclass(frozen=True, slots=True)
class _Reading:
    """One way to take a name as a time."""

    series: str  # what the files of one camera share
    second: int
    part_s: Fraction = Fraction(0)
    cycle_s: int | None = None  # after which such names start again
    is_utc: bool = False
    is_certain: bool = True  # it cannot well be a plain number

    @property
    def time_s(self) -> Fraction:
        return self.second + self.part_s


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
    series = defaultdict(list)
    for index, path in enumerate(paths):
        for reading in _readings(path):
            series[reading.series, reading.cycle_s, path.suffix].append((reading.time_s, index))
    for (_, cycle_s, _), files in series.items():
        for (begun_s, one), (next_s, other) in pairwise(_in_turn(files, cycle_s)):
            if next_s > begun_s:
                yield one, other, float(next_s - begun_s)


def in_time_order(names: Sequence[str]) -> list[NamedPicture]:
    """By the clock, with their times, if all the names tell it. Else by the numbers in them."""
    names = _by_number(names)
    readings = []
    for name in names:
        reading = next(_readings(PurePath(name)), None)
        if reading is None or not reading.is_certain:
            return list(map(NamedPicture, names))
        readings.append(reading)
    if len({(reading.series, reading.cycle_s) for reading in readings}) == 1:
        files = [(reading.time_s, index) for index, reading in enumerate(readings)]
        times_s, order = zip(*_in_turn(files, readings[0].cycle_s), strict=True)
        if spread_s := _spread(times_s):
            is_utc = readings[0].is_utc
            return [
                NamedPicture(names[index], time_s, _utc(time_s) if is_utc else None)
                for index, time_s in zip(order, spread_s, strict=True)
            ]
    return list(map(NamedPicture, names))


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


def _readings(path: PurePath) -> Iterator[_Reading]:
    stem, folder = path.stem, path.parent.as_posix() + "/"
    # Folders are named by the day or hour too, and a name may also hold its end or a counter.
    anywhen = re.sub(_DATE, "", _HOUR_FOLDER.sub("", folder), flags=re.A)

    def series(place: str, start: int, end: int) -> str:
        return place + stem[:start] + re.sub(r"\d+", "", stem[end:])

    with suppress(ValueError):  # no such day
        if found := _DATED.search(stem):
            second = _midnight_s(found) + _second_of_day(found)
            yield _Reading(series(anywhen, *found.span()), second, _part_s(found))
            return
    with suppress(ValueError):
        if found := _TO_THE_MINUTE.search(stem):
            second = _midnight_s(found) + int(found[4]) * _HOUR_S + int(found[5]) * 60
            yield _Reading(series(anywhen, *found.span()), second, is_certain=False)
            return
    if found := _UNIX.search(stem):
        unix_s, part_s = int(found["unix"]), _part_s(found)
        yield _Reading(series(anywhen, *found.span()), unix_s, part_s, is_utc=True)
        return
    times = list(_OF_DAY.finditer(stem))
    for found in times:  # a day such as 06-05-24 looks like a time too
        yield _Reading(
            series(folder, *found.span("whole")),
            _second_of_day(found),
            _part_s(found),
            _DAY_S,
            is_certain=len(times) == 1 and found["mark"] not in ("", "_"),
        )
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


def _part_s(found: re.Match[str]) -> Fraction:
    return Fraction(f"0.{found['part'] or 0}")


def _utc(unix_s: Fraction) -> datetime:
    return datetime.fromtimestamp(float(unix_s), UTC)
