"""The SQLite file, whose `user_version` is its format's version. A change is one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from heattrail import InputError
from heattrail_service.events.query import BLOCK_BITS, EventKind, time_ms
from heattrail_service.formats.messages import Json, dumps

# Entry n takes the format from version n to n + 1. A released entry never changes.
MIGRATIONS = (
    """
    CREATE TABLE notes (key TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE kinds (
        id INTEGER PRIMARY KEY, stream TEXT NOT NULL, type TEXT NOT NULL, rule TEXT NOT NULL,
        direction TEXT NOT NULL, alarm INTEGER NOT NULL, total INTEGER NOT NULL,
        UNIQUE (stream, type, rule, direction, alarm)
    );
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, time_ms INTEGER NOT NULL,
        age_clock_s REAL NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX events_by_kind ON events (kind, id, time_ms);
    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY, first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL
    );
    """,
)
WAL_PAGES = 128  # a short write-ahead log leaves a small disk to the events
PURGE_ROWS = 2000  # at a time, so that no new event waits for long


def connect(path: Path) -> sqlite3.Connection:
    """For one thread at a time."""
    path.touch(mode=0o600)  # it holds cameras' passwords
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise InputError(
                f"{path} has format {version}, from a newer heattrail. Upgrade, or give another "
                "--data-dir."
            )
        if version == 0:
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut too
        database.execute(f"PRAGMA wal_autocheckpoint = {WAL_PAGES}")
        database.execute(f"PRAGMA journal_size_limit = {2 * WAL_PAGES * 4096}")
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            database.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    except BaseException:
        database.close()
        raise
    return database


def commit(
    database: sqlite3.Connection,
    events: Iterable[tuple[Json, float]],
    notes: Mapping[str, str | None],
) -> None:
    """Each event comes with the age clock's time. `notes` are JSON texts, or None to delete."""
    with database:
        for event, age_clock_s in events:
            event_id, when_ms = event["event_id"], time_ms(event)
            if database.execute("SELECT 1 FROM events WHERE id = ?", (event_id,)).fetchone():
                continue  # by a commit that was reported as failed, and went through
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


def purge(
    database: sqlite3.Connection, before_age_clock_s: float, max_bytes: int
) -> dict[int, str]:
    """Deletes some of the oldest events, if any must go. Returns their types by ID."""
    oldest = database.execute(
        "SELECT events.id, type, age_clock_s < ?, length(json) "
        f"FROM events LEFT JOIN kinds ON kinds.id = kind ORDER BY events.id LIMIT {PURGE_ROWS}",
        (before_age_clock_s,),
    )
    excess_bytes, purged = used_bytes(database) - max_bytes, {}
    for event_id, event_type, is_old, size in oldest:
        if excess_bytes <= 0 and not is_old:
            break
        excess_bytes, purged[event_id] = excess_bytes - (size or 0), event_type
    oldest.close()
    if purged:
        with database:
            database.execute("DELETE FROM events WHERE id <= ?", (max(purged),))
            database.execute("DELETE FROM blocks WHERE id < ?", (max(purged) >> BLOCK_BITS,))
    return purged


def shrink(database: sqlite3.Connection) -> None:
    database.executescript("PRAGMA incremental_vacuum")
