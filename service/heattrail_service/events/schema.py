"""The tables of the SQLite file, whose `user_version` is its format's version."""

TALLY_MS = 900_000  # every time zone's hours and days begin on a quarter of an hour

_FORMAT_1 = """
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
"""

# Tallies count the rules' events by the quarter of an hour, and outlive them. Some of a kind's
# events may be in no tally, as those that format 1 purged: they came before `untallied_until_ms`.
# Traffic is where tracks stood: see plans/traffic.py.
_FORMAT_2 = f"""
    ALTER TABLE kinds RENAME TO old_kinds;
    CREATE TABLE kinds (
        id INTEGER PRIMARY KEY, stream TEXT NOT NULL, type TEXT NOT NULL, rule TEXT NOT NULL,
        direction TEXT NOT NULL, alarm INTEGER NOT NULL, total INTEGER NOT NULL,
        epoch INTEGER NOT NULL, untallied_until_ms INTEGER NOT NULL,
        UNIQUE (stream, type, rule, direction, alarm, epoch)
    );
    INSERT INTO kinds SELECT *, 0,
        coalesce((SELECT time_ms FROM events ORDER BY id LIMIT 1), strftime('%s') * 1000)
        FROM old_kinds;
    DROP TABLE old_kinds;
    CREATE TABLE tallies (
        kind INTEGER NOT NULL, quarter INTEGER NOT NULL, count INTEGER NOT NULL,
        PRIMARY KEY (kind, quarter)
    ) WITHOUT ROWID;
    INSERT INTO tallies SELECT kind, time_ms / {TALLY_MS}, count(*) FROM events
        WHERE kind IN (SELECT id FROM kinds WHERE rule != '') GROUP BY 1, 2;
    CREATE TABLE traffic (
        stream TEXT NOT NULL, hour INTEGER NOT NULL, age_clock_s REAL NOT NULL, cells BLOB NOT NULL,
        UNIQUE (stream, hour)
    );
"""

# Entry n takes the format from version n to n + 1, all or nothing. A released one never changes.
MIGRATIONS = (_FORMAT_1, _FORMAT_2)
