"""Opens the SQLite file, whose `user_version` is the format's version."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from heattrail import InputError

# Events are ordered by ID, since the wall clock may step. A block of 2**12 IDs keeps the range of
# its times, which turns a query by time into one by ID.
BLOCK_BITS = 12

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
WAL_BYTES = 4 * 2**20


def connect(path: Path) -> sqlite3.Connection:
    """For one thread at a time."""
    path.touch(mode=0o600)  # it holds cameras' passwords
    connection = sqlite3.connect(path, check_same_thread=False)
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise InputError(
                f"{path} has format {version}, from a newer heattrail. Upgrade, or give another "
                "--data-dir."
            )
        if version == 0:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut too
        connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    except sqlite3.Error as error:
        connection.close()
        raise InputError(
            f"The store {path} cannot be opened: {error}. Check the disk, restore a backup, or "
            "move the file away to start afresh."
        ) from None
    return connection
