"""Finds damage in the SQLite file, and copies what can be read of it into a new one."""

from __future__ import annotations

import contextlib
import json
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heattrail_service.events import database as db
from heattrail_service.events.query import LARGEST, Damaged, EventKind, parse_event, read_kinds
from heattrail_service.formats.messages import Json, dumps

BATCH_ROWS = 512
KEPT_FREE_BYTES = 2 * 2**20  # with less, the copy stops, and the oldest events are left behind
LONGEST_GAP = 10**6  # a longer one between two IDs is a leap, and tells no number of events
_DAMAGE = (
    *("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_CONSTRAINT", "SQLITE_ERROR"),  # as a lost table
    *("SQLITE_IOERR_READ", "SQLITE_IOERR_SHORT_READ", "SQLITE_IOERR_CORRUPTFS", "SQLITE_TOOBIG"),
)
_UNREADABLE = (sqlite3.Error, ValueError, TypeError, OverflowError, MemoryError)
_GARBLED_EVENT = """
    SELECT id FROM events WHERE CASE WHEN json_valid(json)
    THEN json_extract(json, '$.event_id') IS NOT id ELSE 1 END LIMIT 1
"""

Row = tuple[Json, float]  # an event, and the age clock's time


def is_damage(error: BaseException) -> bool:
    """As opposed to a disk that is full, slow or read-only."""
    if not isinstance(error, sqlite3.DatabaseError) or isinstance(error, sqlite3.ProgrammingError):
        return isinstance(error, UnicodeDecodeError)  # SQLite's message quotes a garbled name
    # Without a name, it is `Damaged`, or text that Python could not decode.
    return getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE)


def damaged_copy(path: Path) -> Path:
    return path.with_name(f"{path.name}.damaged")


@dataclass(slots=True)
class Contents:
    """All but the events."""

    notes: dict[str, Any] = field(default_factory=dict)
    totals: Counter[EventKind] = field(default_factory=Counter)

    def read_notes(self, database: sqlite3.Connection) -> None:
        """Keeps what it has read, even if it raises."""
        is_whole = True
        for key, text in database.execute(
            "SELECT CAST(key AS BLOB), CAST(json AS BLOB) FROM notes"
        ):
            try:
                self.notes[key.decode()] = json.loads(text)
            except (ValueError, TypeError, AttributeError):
                is_whole = False
        if not is_whole:
            raise Damaged("a saved value is garbled")

    def read_totals(self, database: sqlite3.Connection) -> None:
        self.totals.update(dict(read_kinds(database).values()))


def check(database: sqlite3.Connection) -> None:
    """Reads the whole file, and raises what it meets."""
    if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise Damaged("it fails SQLite's integrity check")
    if garbled := database.execute(_GARBLED_EVENT).fetchone():
        raise Damaged(f"event {garbled[0]} is garbled")


def salvage_contents(damaged: sqlite3.Connection) -> Contents:
    contents = Contents()
    _be_lenient(damaged)
    for read in (contents.read_notes, contents.read_totals):
        with contextlib.suppress(*_UNREADABLE):
            read(damaged)
    return contents


def copy_readable(damaged: sqlite3.Connection, path: Path, contents: Contents) -> int:
    """Into a draft, for `swap_in`. Returns how many events are missing from it."""
    _be_lenient(damaged)
    _delete(draft := _draft(path))
    above_id, lost = contents.notes.get("last_event_id", 0) + 1, 0
    try:
        with contextlib.closing(db.connect(draft)) as copy:
            db.commit(copy, [], {key: dumps(value) for key, value in contents.notes.items()})
            follows_damage = False
            for rows in _newest_first(damaged):
                if rows and follows_damage:
                    lost += _ids_between(rows[0][0]["event_id"], above_id)
                if follows_damage := not rows:
                    continue
                db.commit(copy, rows, {})
                above_id = rows[-1][0]["event_id"]
                if follows_damage := shutil.disk_usage(path.parent).free < KEPT_FREE_BYTES:
                    break
            if follows_damage:
                lost += _ids_between(contents.notes.get("purged_id", 0), above_id)
            _keep_counts(damaged, copy, contents.totals)
            _keep_traffic(damaged, copy, path)
    except BaseException:
        _delete(draft)
        raise
    return lost


def swap_in(path: Path) -> None:
    """With no connection open. The damaged file is kept, in place of any earlier one."""
    _delete(damaged_copy(path))
    for source, target in ((path, damaged_copy(path)), (_draft(path), path)):
        for old, new in zip(_parts(source), _parts(target), strict=True):
            with contextlib.suppress(FileNotFoundError):
                old.replace(new)


def _newest_first(damaged: sqlite3.Connection) -> Iterator[list[Row]]:
    """In batches, with an empty one for each stretch that cannot be read."""
    below_id, limit = LARGEST, BATCH_ROWS
    while (rows := _rows_below(damaged, below_id, limit)) != []:
        if rows is not None:
            yield rows
            below_id, limit = rows[-1][0]["event_id"], min(2 * limit, BATCH_ROWS)
        elif limit > 1:
            limit //= 2
        else:
            yield []
            below_id = _past_damage(damaged, below_id)


def _past_damage(damaged: sqlite3.Connection, bad_id: int) -> int:
    """The next lower ID below which a row can be read: in growing strides, then by halving."""
    stride = 1
    while (good_id := max(bad_id - stride, 0)) and _rows_below(damaged, good_id, 1) is None:
        bad_id, stride = good_id, stride * 2
    while bad_id - good_id > 1:
        middle_id = (good_id + bad_id) // 2
        if _rows_below(damaged, middle_id, 1) is None:
            bad_id = middle_id
        else:
            good_id = middle_id
    return good_id


def _rows_below(damaged: sqlite3.Connection, below_id: int, limit: int) -> list[Row] | None:
    """None if any of them cannot be read."""
    if below_id <= 1:
        return []
    try:
        rows = damaged.execute(
            "SELECT id, json, age_clock_s FROM events WHERE id <= ? ORDER BY id DESC LIMIT ?",
            (below_id - 1, limit),  # with `<`, SQLite would visit the page of `below_id`
        ).fetchall()
        events = [(parse_event(event_id, text), float(age_s)) for event_id, text, age_s in rows]
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return None
    except (ValueError, TypeError, MemoryError):  # a garbled value, or length of one
        return None
    return events if all(row[0] < below_id for row in rows) else None


def _ids_between(lower_id: int, upper_id: int) -> int:
    between = upper_id - lower_id - 1
    return max(between, 0) if between < LONGEST_GAP else 1


def _keep_counts(
    damaged: sqlite3.Connection, copy: sqlite3.Connection, totals: Mapping[EventKind, int]
) -> None:
    """Totals and tallies also count the events that are gone."""
    old_keys: dict[EventKind, int] = {}
    with contextlib.suppress(*_UNREADABLE):
        old_keys = {kind: key for key, (kind, _) in read_kinds(damaged).items()}
    with copy:
        for kind, total in totals.items():
            tallies = []
            with contextlib.suppress(*_UNREADABLE):
                query = "SELECT quarter, count FROM tallies WHERE kind = ?"
                for quarter, count in damaged.execute(query, (old_keys.get(kind),)):
                    tallies.append((int(quarter), int(count)))
            with contextlib.suppress(sqlite3.IntegrityError):  # a garbled kind
                key = db.add_to_kind(copy, kind, 0)
                copy.execute("UPDATE kinds SET total = max(total, ?) WHERE id = ?", (total, key))
                copy.executemany(
                    f"INSERT INTO tallies VALUES ({key:d}, ?, ?) "
                    "ON CONFLICT DO UPDATE SET count = max(count, excluded.count)",
                    tallies,
                )
        copy.execute("UPDATE kinds SET untallied_until_ms = ?", (round(time.time() * 1000),))


def _keep_traffic(damaged: sqlite3.Connection, copy: sqlite3.Connection, path: Path) -> None:
    """From both ends, as far as the damage."""
    for order in ("DESC", "ASC"):
        with copy, contextlib.suppress(*_UNREADABLE):
            for row in damaged.execute(f"SELECT rowid, * FROM traffic ORDER BY rowid {order}"):
                if shutil.disk_usage(path.parent).free < KEPT_FREE_BYTES:
                    return
                copy.execute(
                    "INSERT OR IGNORE INTO traffic (rowid, stream, hour, age_clock_s, cells) "
                    "VALUES (?, ?, ?, ?, ?)",
                    row,
                )


def _be_lenient(damaged: sqlite3.Connection) -> None:
    """With this, SQLite reads on in a file that was cut short, or whose schema has a flaw."""
    with contextlib.suppress(sqlite3.Error):
        damaged.execute("PRAGMA writable_schema = ON")


def _draft(path: Path) -> Path:
    return path.with_name(".heattrail-repair.db")


def _parts(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-shm", "-wal", "")]


def _delete(path: Path) -> None:
    for part in _parts(path):
        part.unlink(missing_ok=True)
