"""Finding events."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from heattrail_service.formats.messages import Json

LARGEST = 2**62
# Events are ordered by ID, since the wall clock may step. A block of 2**12 IDs keeps the range of
# its times, which turns a query by time into one by ID.
BLOCK_BITS = 12


class Damaged(sqlite3.DatabaseError):
    """Damage that SQLite itself does not report."""


class EventKind(NamedTuple):
    """What events are filtered and counted by. An empty text stands for none."""

    stream: str
    type: str
    rule: str
    direction: str
    alarm: bool
    epoch: int = 0  # tells a rule from an earlier one of its name, or one drawn the other way round

    @classmethod
    def of(cls, event: Json) -> EventKind:
        rule, direction = event.get("rule") or "", event.get("direction") or ""
        alarm, epoch = bool(event.get("alarm")), int(event.get("rule_epoch", 0))
        return cls(event["stream"], event["type"], rule, direction, alarm, epoch)


def time_ms(event: Json) -> int:
    return round(datetime.fromisoformat(event["timestamp"]).timestamp() * 1000)


def parse_event(event_id: int, text: str | bytes) -> Json:
    try:
        event: Json = json.loads(text)
        EventKind.of(event), time_ms(event)
        if event["event_id"] == event_id:
            return event
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Damaged(f"event {event_id} is garbled")


@dataclass(frozen=True, slots=True, kw_only=True)
class EventQuery:
    """IDs lie strictly between `after` and `before`; times from `since_ms` to before `until_ms`."""

    after: int = 0
    before: int = LARGEST
    since_ms: int = -LARGEST
    until_ms: int = LARGEST
    stream: str = ""
    types: tuple[str, ...] = ()
    rule: str = ""
    rules_only: bool = False
    alarm: bool | None = None
    waiting_only: bool = False  # alarms that nobody has acknowledged; only the hub knows them
    newest_first: bool = False
    limit: int = 1000

    def takes(self, kind: EventKind) -> bool:
        return (
            self.stream in ("", kind.stream)
            and self.rule in ("", kind.rule)
            and (not self.types or kind.type in self.types)
            and (bool(kind.rule) or not self.rules_only)
            and self.alarm in (None, kind.alarm)
        )

    def matches(self, event: Json) -> bool:
        return (
            self.after < event["event_id"] < self.before
            and self.takes(EventKind.of(event))
            and self.since_ms <= time_ms(event) < self.until_ms
        )


def read_kinds(database: sqlite3.Connection) -> dict[int, tuple[EventKind, int]]:
    """By ID, each with the number of its events that there have ever been."""
    rows = database.execute("SELECT * FROM kinds")  # a repair may meet format 1, which has no epoch
    return {
        key: (EventKind(stream, event_type, rule, direction, bool(alarm), *rest[:1]), total)
        for key, stream, event_type, rule, direction, alarm, total, *rest in rows
    }


def find_names(database: sqlite3.Connection) -> dict[str, list[str]]:
    """The streams that have stored events, each with its rules that have."""
    names: dict[str, list[str]] = {}
    for stream, rule in database.execute(
        "SELECT DISTINCT stream, rule FROM kinds "
        "WHERE EXISTS (SELECT 1 FROM events WHERE kind = kinds.id) ORDER BY stream, rule"
    ):
        names.setdefault(stream, []).extend([rule] if rule else [])
    return names


def find_events(database: sqlite3.Connection, query: EventQuery) -> list[Json]:
    order = "DESC" if query.newest_first else "ASC"
    rows = database.execute(
        f"SELECT id, json FROM events WHERE id IN (SELECT id {_selection(database, query)} "
        f"ORDER BY id {order} LIMIT {query.limit:d}) ORDER BY id {order}"
    )
    events = [parse_event(*row) for row in rows.fetchall()]
    ids = [event["event_id"] for event in events]
    if ids != sorted(set(ids), reverse=query.newest_first):
        raise Damaged("events are out of order")
    return events


def count_events(database: sqlite3.Connection, query: EventQuery) -> dict[EventKind, int]:
    selection = _selection(database, query)
    counts = database.execute(f"SELECT kind, count(*) {selection} GROUP BY kind").fetchall()
    kinds = read_kinds(database)
    if any(key not in kinds for key, _ in counts):
        raise Damaged("an event is of no known kind")
    return {kinds[key][0]: count for key, count in counts}


def _selection(database: sqlite3.Connection, query: EventQuery) -> str:
    """FROM and WHERE. Only integers go into the text."""
    first, last = database.execute(
        "SELECT min(id), max(id) FROM blocks WHERE last_ms >= ? AND first_ms < ?",
        (query.since_ms, query.until_ms),
    ).fetchone()
    if first is None:
        return "FROM events WHERE 0"
    after = max(query.after, (first << BLOCK_BITS) - 1)
    before = min(query.before, (last + 1) << BLOCK_BITS)
    ranges = (
        f"id > {after:d} AND id < {before:d} "
        f"AND time_ms >= {query.since_ms:d} AND time_ms < {query.until_ms:d}"
    )
    kinds = read_kinds(database)
    taken = [key for key, (kind, _) in kinds.items() if query.takes(kind)]
    if len(taken) == len(kinds):
        return f"FROM events NOT INDEXED WHERE {ranges}"
    keys = ",".join(map(str, taken))
    return f"FROM events INDEXED BY events_by_kind WHERE kind IN ({keys}) AND {ranges}"
