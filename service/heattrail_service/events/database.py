"""Opens and changes the SQLite file. A change is one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from heattrail import InputError
from heattrail_service.events.query import BLOCK_BITS, EventKind, read_kinds, time_ms
from heattrail_service.events.schema import MIGRATIONS, TALLY_MS
from heattrail_service.formats.messages import Json, dumps

WAL_PAGES = 128  # a short write-ahead log leaves a small disk to the events
PURGE_ROWS = 2000  # at a time, so that no new event waits for long
TALLY_BYTES = 16


def connect(path: Path) -> sqlite3.Connection:
    """For one thread at a time."""
    path.touch(mode=0o600)  # it holds cameras' passwords
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise InputError(
                f"{path} has format {version}, from a newer heattrail; this one reads up to "
                f"{len(MIGRATIONS)}. Upgrade, or give another --data-dir."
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
            kind = add_to_kind(database, EventKind.of(event), 1)
            if event.get("rule"):
                database.execute(
                    "INSERT INTO tallies VALUES (?, ?, 1) "
                    "ON CONFLICT DO UPDATE SET count = count + 1",
                    (kind, when_ms // TALLY_MS),
                )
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


def add_to_kind(database: sqlite3.Connection, kind: EventKind, events: int) -> int:
    """Returns its ID."""
    ((key,),) = database.execute(
        "INSERT INTO kinds "
        "VALUES (NULL, :stream, :type, :rule, :direction, :alarm, :events, :epoch, 0) "
        "ON CONFLICT DO UPDATE SET total = total + :events RETURNING id",
        {**kind._asdict(), "events": events},
    ).fetchall()
    return int(key)


def used_bytes(database: sqlite3.Connection) -> int:
    (size,) = database.execute(
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return int(size)


def purge(
    database: sqlite3.Connection, before_age_clock_s: float, max_bytes: int
) -> dict[int, EventKind]:
    """Deletes some of the oldest events, if any must go. Returns their kinds by ID."""
    oldest = database.execute(
        "SELECT id, kind, age_clock_s < ?, length(json) FROM events ORDER BY id LIMIT ?",
        (before_age_clock_s, PURGE_ROWS),
    )
    excess_bytes, purged = used_bytes(database) - max_bytes, {}
    for event_id, key, is_old, size in oldest:
        if excess_bytes <= 0 and not is_old:
            break
        excess_bytes, purged[event_id] = excess_bytes - (size or 0), key
    oldest.close()
    if not purged:
        return {}
    with database:
        database.execute("DELETE FROM events WHERE id <= ?", (max(purged),))
        database.execute("DELETE FROM blocks WHERE id < ?", (max(purged) >> BLOCK_BITS,))
    kinds, garbled = read_kinds(database), (EventKind("", "", "", "", False), 0)
    return {event_id: kinds.get(key, garbled)[0] for event_id, key in purged.items()}


def purge_traffic(database: sqlite3.Connection, before_age_clock_s: float) -> None:
    with database:
        database.execute("DELETE FROM traffic WHERE age_clock_s < ?", (before_age_clock_s,))


def purge_tallies(database: sqlite3.Connection, max_bytes: int) -> None:
    (rows,) = database.execute("SELECT count(*) FROM tallies").fetchone()
    if (excess := rows - max_bytes // TALLY_BYTES) <= 0:
        return
    oldest = "SELECT quarter FROM tallies ORDER BY quarter LIMIT 1 OFFSET ?"
    (last,) = database.execute(oldest, (excess - 1,)).fetchone()
    with database:
        database.execute("DELETE FROM tallies WHERE quarter <= ?", (last,))
        database.execute(
            "UPDATE kinds SET untallied_until_ms = max(untallied_until_ms, ?)",
            ((last + 1) * TALLY_MS,),
        )


def shrink(database: sqlite3.Connection) -> None:
    database.executescript("PRAGMA incremental_vacuum")
