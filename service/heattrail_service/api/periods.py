"""The period that a request names, and its hours and days by the site's clock."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, Query
from pydantic import TypeAdapter, ValidationError

from heattrail import InputError
from heattrail_service.api.context import AllStreams
from heattrail_service.events.schema import TALLY_MS

HOUR_MS = 3_600_000
LAST_MS = 253_370_764_800_000  # the year 9999, near whose end dates overflow

Named = Literal["last_hour", "last_24_hours", "today", "yesterday", "last_7_days", "last_30_days"]
Unit = Literal["quarter_hour", "hour", "day"]
_HOURS = {"last_hour": 1, "last_24_hours": 24}
_DAYS_AGO = {"today": (0, 0), "yesterday": (1, 1), "last_7_days": (6, 0), "last_30_days": (29, 0)}
_MOMENT = TypeAdapter(datetime)

Time = Annotated[str, Query(description="A time, or a date for that whole day at the site.")]


class Period(NamedTuple):
    """From `since_ms` to before `until_ms`. None is an open end."""

    since_ms: int | None
    until_ms: int | None


def ms(moment: datetime) -> int:
    """One without a zone is by the machine's clock."""
    return round(moment.timestamp() * 1000)


def local(time_ms: int, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC).astimezone(zone)


def midnight_ms(day: date, zone: tzinfo | None, days_later: int = 0) -> int:
    """Where the clocks skip midnight, it is the moment at which they do."""
    return ms(datetime.combine(day + timedelta(days_later), time(), zone))


def starts_ms(unit: Unit, after_ms: int, zone: tzinfo | None) -> Iterator[int]:
    """When each of the following quarters, hours or days begins."""
    start_ms = after_ms
    while True:
        before = local(start_ms, zone)
        if unit == "day":
            start_ms = midnight_ms(before.date(), zone, 1)
        else:
            start_ms += TALLY_MS - start_ms % TALLY_MS
        start = local(start_ms, zone)
        if unit != "hour" or start.minute < 15 or start.utcoffset() != before.utcoffset():
            yield start_ms


def _parse(name: str, text: str, zone: tzinfo | None, *, is_local: bool) -> int | None:
    if not text:
        return None
    with contextlib.suppress(ValidationError):
        # 20260329 is a date, and not so many seconds after 1970.
        moment = _MOMENT.validate_python(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
        if not 1 < moment.year < 9999:
            return 0 if moment.year == 1 else LAST_MS
        if moment.tzinfo is None and ":" not in text:
            return midnight_ms(moment.date(), zone, name == "until")
        return ms(moment.replace(tzinfo=moment.tzinfo or (zone if is_local else UTC)))
    raise InputError(
        f"{name} must be a date or a time, such as 2026-03-29 or 2026-03-29T22:00Z, not "
        f"{text[:40]!r}. In an address, write an offset's + as %2B."
    )


async def _period(
    streams: AllStreams,
    since: Time = "",
    until: Time = "",
    is_local: Annotated[
        bool, Query(alias="local", description="Times without an offset are the site's, not UTC.")
    ] = False,
    period: Named | None = None,
) -> Period:
    zone, now_ms = streams.settings.site.zone, ms(datetime.now(UTC))
    if period is None:
        return Period(
            _parse("since", since, zone, is_local=is_local),
            _parse("until", until, zone, is_local=is_local),
        )
    if since or until:
        raise InputError("Give either period, or since and until.")
    if period in _HOURS:
        return Period(now_ms - _HOURS[period] * HOUR_MS, None)
    today, (first, last) = local(now_ms, zone).date(), _DAYS_AGO[period]
    return Period(midnight_ms(today, zone, -first), midnight_ms(today, zone, 1 - last))


AskedPeriod = Annotated[Period, Depends(_period)]
