"""Finished work, kept under a digest of all that it depends on, so that a survey can resume."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import platformdirs

from heattrail import InputError

VERSION = 3  # of the table, of the results in it, and of how pictures are drawn

_TABLE = "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, result, retry)"

Result = TypeVar("Result")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes when the file does, even if a copy has kept its size and date."""
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0, 0
    return os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


class WorkCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._wanted: set[str] = set()
        database.execute(_TABLE)
        database.execute("DELETE FROM work WHERE retry")

    def get(self, key: str, kind: type[Result]) -> Result | None:
        self._wanted.add(key)
        row = self._database.execute("SELECT result FROM work WHERE key = ?", [key]).fetchone()
        try:
            return msgspec.msgpack.decode(row[0], type=kind, dec_hook=_path) if row else None
        except msgspec.DecodeError:  # the work is simply done again
            return None

    def put(self, key: str, result: object, *, retry: bool) -> None:
        """`retry` is for work that met a fault, which a loose cable may have caused."""
        self._wanted.add(key)
        row = key, msgspec.msgpack.encode(result, enc_hook=_plain), retry
        self._database.execute("REPLACE INTO work VALUES (?, ?, ?)", row)

    def keep(self, keys: Iterable[str]) -> None:
        self._wanted.update(keys)

    def drop_unwanted(self) -> None:
        """That of other options, and of files that have changed or gone."""
        keys = self._database.execute("SELECT key FROM work").fetchall()
        stale = [row for row in keys if row[0] not in self._wanted]
        with self._database:  # all or none, so that no result outlives the rows that it names
            self._database.execute("BEGIN")
            self._database.executemany("DELETE FROM work WHERE key = ?", stale)


def _plain(value: Any) -> object:
    """A path is stored as bytes, since a file's name need not be text."""
    return value.item() if isinstance(value, np.generic) else os.fsencode(value)


def _path(_: type, name: Any) -> Path:
    return Path(os.fsdecode(name))


@contextmanager
def open_cache(table: Path | None) -> Iterator[WorkCache]:
    """In the user's own cache, since SQLite's locks fail on the network shares that hold data."""
    path = ""  # SQLite then spills to a file that no one else sees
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
            yield WorkCache(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another survey is writing {table}. Name another file.") from None
        raise InputError(
            f"The survey's progress cannot be kept in {path}: {error}. Free some space, or delete "
            "that file to start afresh."
        ) from None
