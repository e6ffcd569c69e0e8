"""The hours in which a rule alarms, by the site's own clocks and sun."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from heattrail.errors import InputError

DAY, NOON, HOUR = timedelta(days=1), timedelta(hours=12), timedelta(hours=1)
MAX_SUN_OFFSET = timedelta(hours=6)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EVERY_DAY = frozenset(range(7))
_DAY_GROUPS = {"daily": _EVERY_DAY, "weekday": range(5), "weekend": (5, 6)}
# The elevation of the sun's centre in degrees, and whether it is the evening's.
_SUN = {
    "sunrise": (-0.833, False),
    "sunset": (-0.833, True),
    "dawn": (-6, False),
    "dusk": (-6, True),
}
_EXAMPLES = 'Write it like "22:00-06:00", "sat,sun", "mon-fri 18:00-07:00" or "sunset+30m-sunrise"'

_TIME = (
    rf"(?:{'|'.join(_SUN)})(?: ?[+-] ?\d{{1,3}} ?(?:minutes?|mins?|m|hours?|h)\b)?|midnight|noon"
    r"|\d{1,2}(?:[:.h]?\d\d(?::00)?)?(?: ?[ap]m| ?h)?"
)
_HOURS = re.compile(rf"(?<![\d:.])({_TIME}) ?- ?({_TIME})(?![\w:.])")


@dataclass(frozen=True, slots=True)
class Site:
    """Where the cameras are. Without a `timezone`, the machine's own holds."""

    timezone: str | None = None
    latitude: float | None = None
    longitude: float | None = None

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise InputError("latitude and longitude go together. Give both, or neither.")
        for name, limit in ("latitude", 90), ("longitude", 180):
            if not -limit <= (value := getattr(self, name) or 0) <= limit:
                raise InputError(f"{name} is {value:g}. Give degrees from -{limit} to {limit}.")
        if self.timezone is not None:
            object.__setattr__(self, "timezone", _zone_name(self.timezone))
            self._check_side()

    def _check_side(self) -> None:
        """A forgotten minus would turn night into day."""
        clock_h = (datetime(2026, 1, 1, tzinfo=self.zone).utcoffset() or timedelta()) / HOUR
        east = self.longitude or 0
        off_h, mirrored_h = (abs((deg / 15 - clock_h + 12) % 24 - 12) for deg in (east, -east))
        if off_h > 4 and mirrored_h < 2:
            raise InputError(
                f"longitude {east:g} is far from {self.timezone}. West is negative and east is "
                f"positive, so give {-east:g}."
            )

    @property
    def zone(self) -> ZoneInfo | None:
        """None is the machine's, as `datetime.astimezone` takes it."""
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def zone_name(self) -> str | None:
        """The machine's is known where it is set by name, as most Linux systems do."""
        name = self.timezone or os.environ.get("TZ") or os.path.realpath("/etc/localtime")
        return _zone_names().get(name.lstrip(":").rpartition("zoneinfo/")[2].lower())

    def local(self, when: datetime) -> datetime:
        return when.astimezone(self.zone)


@dataclass(frozen=True, slots=True)
class _Time:
    offset: timedelta  # from the day's start on the clock, or from `sun`
    sun: str | None = None

    @property
    def is_evening(self) -> bool:
        return _SUN[self.sun][1] if self.sun else self.offset >= NOON

    def on(self, day: date, site: Site) -> datetime:
        """As the site's clocks show it."""
        if self.sun is None:
            return datetime.combine(day, time()) + self.offset
        return site.local(_sun_time(self.sun, day, site) + self.offset).replace(tzinfo=None)


@dataclass(frozen=True, slots=True)
class _Period:
    weekdays: frozenset[int]  # on which it starts
    start: _Time
    end: _Time

    def covers(self, clock: datetime, site: Site) -> bool:
        start, end = self.start, self.end
        # "sunset-23:00" is empty when the sun sets later, and must not run on for a day instead.
        by_sun = start.is_evening and not end.is_evening
        ends_next_day = by_sun if start.sun or end.sun else end.offset <= start.offset
        return any(
            start.on(day, site) <= clock < end.on(day + ends_next_day * DAY, site)
            for day in (clock.date() - DAY, clock.date(), clock.date() + DAY)
            if day.weekday() in self.weekdays
        )


class Schedule:
    """Entries such as "22:00-06:00" or "sat,sun". It holds whenever one of them does.

    It keeps no state, so a clock may be set at any time. Hours are those on the site's clocks: one
    that daylight saving repeats holds twice, and one that it skips never comes.
    """

    def __init__(self, entries: str | Iterable[str]) -> None:
        entries = [entries] if isinstance(entries, str) else entries
        self._periods = [period for entry in entries for period in _parse(entry)]

    @property
    def needs_sun(self) -> bool:
        return any(period.start.sun or period.end.sun for period in self._periods)

    def covers(self, when: datetime, site: Site) -> bool:
        clock = site.local(when).replace(tzinfo=None)
        return any(period.covers(clock, site) for period in self._periods)


@lru_cache(maxsize=64)
def _sun_time(name: str, day: date, site: Site) -> datetime:
    """A sun that stays up sets and rises at its lowest, and one that stays down at its highest."""
    from astral import Observer, sun

    if site.latitude is None or site.longitude is None:
        raise InputError(f"{name} depends on the place. Give the site's latitude and longitude.")
    observer, (elevation_deg, is_evening) = Observer(site.latitude, site.longitude), _SUN[name]
    midday = datetime.combine(day, time(12), site.zone).astimezone(UTC)
    dates = (midday.date() - DAY, midday.date(), midday.date() + DAY)
    turn = min(dates, key=lambda one: abs(sun.noon(observer, one) - midday))
    high = sun.noon(observer, turn)
    low = high + (sun.noon(observer, turn + (DAY if is_evening else -DAY)) - high) / 2
    if sun.elevation(observer, low, with_refraction=False) >= elevation_deg:
        return low
    # astral's own sunset() raises on polar days, and on those whose sunset is after midnight.
    while abs(low - high) > timedelta(seconds=1):
        middle = high + (low - high) / 2
        is_up = sun.elevation(observer, middle, with_refraction=False) >= elevation_deg
        high, low = (middle, low) if is_up else (high, middle)
    return high


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _zone_name(given: str) -> str:
    names, wanted = _zone_names(), given.strip().lower().replace(" ", "_")
    if wanted in names:
        return names[wanted]
    places = [key for key in names if "gmt" not in key]  # Etc/GMT+1 is an hour behind GMT
    near = [key for key in places if key.endswith(f"/{wanted}")]
    near = sorted(near) or difflib.get_close_matches(wanted, places, 1, 0.8) or ["europe/oslo"]
    raise InputError(f"There is no timezone {given!r}. Give a name such as {names[near[0]]}.")


@lru_cache(maxsize=1024)
def _parse(entry: str) -> tuple[_Period, ...]:
    text = " ".join(entry.lower().split()).replace("every day", "daily")
    text = re.sub(r"[\u2010-\u2015\u2212]|\b(?:to|until|till)\b", "-", text)
    try:
        hours = list(_HOURS.finditer(text))
        before, *between = _HOURS.split(text)[::3]
        named = [days for words in (before, *between) if (days := _weekdays(words))]
        if len(named) > 1:
            raise ValueError("Give each set of days an entry of its own")
        if not (hours or named):
            raise ValueError(_EXAMPLES)
        times = [_ends(*one.groups()) for one in hours]
    except ValueError as error:
        raise InputError(f"The schedule {entry!r} cannot be read. {error}.") from None
    days = named[0] if named else _EVERY_DAY
    return tuple(_Period(days, *ends) for ends in times or [(_Time(timedelta()), _Time(DAY))])


def _weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    for word in re.sub(
        r"\b(?:and|from|on)\b|[,;:&/.]", " ", re.sub(r"\.? ?- ?", "-", text)
    ).split():
        if (group := _DAY_GROUPS.get(word.removesuffix("s"))) is not None:
            days.update(group)
            continue
        first, dash, last = word.partition("-")
        start, end = _weekday(first), _weekday(last if dash else first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _weekday(word: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if len(word) >= 2 and f"{name}s".startswith(word):
            return number
    raise ValueError(_EXAMPLES)


def _ends(first: str, last: str) -> tuple[_Time, _Time]:
    """People write "8-11pm" for an evening and "10-6am" for a night, but "9-5pm" for a day."""
    start, end = _time(first), _time(last)
    may_be_either = re.fullmatch(r"[1-9][\d:.]*", first) and start.offset < NOON + HOUR
    if may_be_either and last.endswith(("am", "pm")) and (end.offset - start.offset) % DAY > NOON:
        raise ValueError(f"Say whether {first} is am or pm")
    return start, end


def _time(text: str) -> _Time:
    digits = re.sub(r"\D", "", text)
    if sun := next((name for name in _SUN if text.startswith(name)), None):
        offset = timedelta(minutes=int(digits or 0) * (60 if "h" in text else 1))
        if offset > MAX_SUN_OFFSET:
            raise ValueError(f"Stay within 6 h of {sun}")
        return _Time(-offset if "-" in text else offset, sun)
    if not digits:
        return _Time(NOON if text == "noon" else timedelta())
    digits = digits[:-2] if len(digits) > 4 else digits  # seconds, which are 00
    hour, minute = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    has_twelve_hours = text.endswith("m")
    if minute > 59 or (hour, minute) > (24, 0) or (has_twelve_hours and not 1 <= hour <= 12):
        raise ValueError(f"{text} is no time of day")
    if has_twelve_hours:
        hour = hour % 12 + (12 if text.endswith("pm") else 0)
    return _Time(timedelta(hours=hour, minutes=minute))
