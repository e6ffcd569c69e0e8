"""Finished work, kept under a digest of all that it depends on, so that a survey can resume."""

from __future__ import annotations

import hashlib
import os
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from heattrail import InputError

VERSION = 1  # of the table and of what is pickled in it

_TABLE = "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, result, carried, retry)"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes when the file does, even if a copy has kept its size and date."""
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0, 0
    return os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


class State:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._wanted: set[str] = set()
        database.execute(_TABLE)
        database.execute("DELETE FROM work WHERE retry")

    def get(self, key: str) -> Any:
        self._wanted.add(key)
        row = self._database.execute("SELECT result FROM work WHERE key = ?", [key]).fetchone()
        return row and pickle.loads(row[0])

    def carried(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT carried FROM work WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def put(self, key: str, result: object, carried: bytes | None = None, *, retry: bool) -> None:
        """`retry` is for work that met a fault, which a loose cable may have caused."""
        row = key, pickle.dumps(result), carried, retry
        self._database.execute("REPLACE INTO work VALUES (?, ?, ?, ?)", row)

    def drop_carried(self, key: str) -> None:
        self._database.execute("UPDATE work SET carried = NULL WHERE key = ?", [key])

    def drop_unwanted(self) -> None:
        """That of other options, and of files that have changed or gone."""
        keys = self._database.execute("SELECT key FROM work").fetchall()
        stale = [row for row in keys if row[0] not in self._wanted]
        self._database.executemany("DELETE FROM work WHERE key = ?", stale)


@contextmanager
def open_state(table: Path | None) -> Iterator[State]:
    """In the user's own cache, since a pickle in a shared data folder could hold anything."""
    path = ":memory:"
    if table is not None:
        folder = platformdirs.user_cache_path("heattrail") / "survey"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = digest(str(table.resolve()), metadata.version("heattrail"))
        path = str(folder / f"{name}.v{VERSION}.sqlite")
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("PRAGMA auto_vacuum = FULL")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            yield State(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another survey is writing {table}. Name another file.") from None
        raise InputError(
            f"The survey's progress cannot be kept in {path}: {error}. Free some space, or delete "
            "that file to start afresh."
        ) from None
