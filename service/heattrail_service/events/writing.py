"""Changes to the SQLite file. Each function is one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence

from heattrail_service.events.query import EventKind, time_ms
from heattrail_service.events.schema import BLOCK_BITS
from heattrail_service.messages import Json, dumps

PURGE_ROWS = 2000  # at a time, so that no new event waits for long


def commit(
    database: sqlite3.Connection,
    events: Sequence[Json],
    notes: Mapping[str, str | None],
    age_clock_s: float,
) -> None:
    """`notes` are JSON texts, or None to delete."""
    with database:
        (stored_id,) = database.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
        for event in events:
            event_id, when_ms = event["event_id"], time_ms(event)
            if event_id <= stored_id:
                continue  # by a slow commit that was given up on
            ((kind,),) = database.execute(
                "INSERT INTO kinds VALUES (NULL, ?, ?, ?, ?, ?, 1) "
                "ON CONFLICT DO UPDATE SET total = total + 1 RETURNING id",
                EventKind.of(event),
            ).fetchall()
            row = (event_id, kind, when_ms, age_clock_s, dumps({**event, "stored": True}))
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
            database.execute(
                "INSERT INTO blocks VALUES (:block, :ms, :ms) ON CONFLICT DO UPDATE "
                "SET first_ms = min(first_ms, :ms), last_ms = max(last_ms, :ms)",
                {"block": event_id >> BLOCK_BITS, "ms": when_ms},
            )
        for key, text in notes.items():
            if text is None:
                database.execute("DELETE FROM notes WHERE key = ?", (key,))
            else:
                database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, text))


def used_bytes(database: sqlite3.Connection) -> int:
    (size,) = database.execute(
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return int(size)


def purge(database: sqlite3.Connection, before_age_clock_s: float, most_bytes: int) -> int:
    """Delete some of the oldest events, if any must go. Returns the last one's ID, or 0."""
    oldest = database.execute(
        f"SELECT id, age_clock_s, length(json) FROM events ORDER BY id LIMIT {PURGE_ROWS}"
    ).fetchall()
    excess, last = used_bytes(database) - most_bytes, 0
    for event_id, age_clock_s, size in oldest:
        if excess <= 0 and age_clock_s >= before_age_clock_s:
            break
        excess, last = excess - size, event_id
    if last:
        with database:
            database.execute("DELETE FROM events WHERE id <= ?", (last,))
            database.execute("DELETE FROM blocks WHERE id < ?", (last >> BLOCK_BITS,))
        database.executescript("PRAGMA incremental_vacuum")
    return last
