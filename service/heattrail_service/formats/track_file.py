"""A recording's tracks in a SQLite file, whose `user_version` is its format's version.

Its stream's worker writes it, and the front only reads. It lies apart from the store, where so
many rows would push out the events, and would hold up alarms while they are written.
"""

from __future__ import annotations

import contextlib
import itertools
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from heattrail import Box, InputError, State
from heattrail_service.formats.messages import Json, TrackJson

VERSION = 1
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE notes (key TEXT PRIMARY KEY, json BLOB NOT NULL);
    -- A track has a seed for as long as it is to be followed past its last row.
    CREATE TABLE tracks (id INTEGER PRIMARY KEY, drawn INTEGER, corrected INTEGER, seed BLOB);
    CREATE TABLE boxes (
        position INTEGER, track INTEGER, time_s REAL, recorded_at TEXT, is_seen INTEGER,
        label TEXT, json BLOB, PRIMARY KEY (position, track)
    ) WITHOUT ROWID;
    CREATE INDEX boxes_by_track ON boxes (track, position);
    -- A frame that the detector has searched stands for those that were dropped before it.
    CREATE TABLE searched (position INTEGER PRIMARY KEY, since INTEGER);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_LAST_ROW = "FROM boxes WHERE track = tracks.id ORDER BY position DESC LIMIT 1"
MAX_LISTED = 2000


class KeptFrame(NamedTuple):
    position: int
    time_s: float
    recorded_at: str | None
    tracks: list[TrackJson]


class Seed(msgspec.Struct, frozen=True):
    position: int
    box: Box
    options: Json  # as `Engine.seed` takes them


class TrackSummary(NamedTuple):
    id: int
    drawn: bool
    label: str | None
    first: int
    last: int
    frames: int


def track_files(stem: Path) -> list[Path]:
    """One for each content that a source has had, the last written last."""
    return sorted(stem.parent.glob(f"{stem.name}-*.db"), key=lambda path: path.stat().st_mtime)


class TrackFile:
    """For one thread at a time. `with file.database` makes changes one transaction."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        self.database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._run = self.database.execute
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._run("PRAGMA synchronous = NORMAL")  # a power cut loses only the last frames
            self._run(f"PRAGMA journal_size_limit = {2**22}")
            if (version := self._value("PRAGMA user_version")) > VERSION:
                raise sqlite3.DatabaseError(f"format {version} is of a newer heattrail")
            if version == 0 and create:
                self.database.executescript(_SCHEMA)
            on_failure.pop_all()

    def close(self) -> None:
        self.database.close()

    def size_bytes(self) -> int:
        return int(
            self._value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        )

    def last_id(self) -> int:
        return int(self._value("SELECT max(id) FROM tracks") or 0)

    def last_position(self) -> int:
        """Of anything that is kept, or -1."""
        ends = (self._value(f"SELECT max(position) FROM {name}") for name in ("boxes", "searched"))
        return max((end for end in ends if end is not None), default=-1)

    def has_handiwork(self) -> bool:
        return self._value("SELECT 1 FROM tracks WHERE drawn OR corrected") is not None

    def swap_note(self, key: str, value: Any) -> Any:
        """Returns the one before, or None."""
        before = self._value("SELECT json FROM notes WHERE key = ?", key)
        self._run("REPLACE INTO notes VALUES (?, ?)", (key, msgspec.json.encode(value)))
        return before and msgspec.json.decode(before)

    def frames(self, track_id: int | None = None) -> Iterator[KeptFrame]:
        where, values = ("", ()) if track_id is None else ("WHERE track = ?", (track_id,))
        rows = self._run(
            "SELECT position, time_s, recorded_at, track, label, json "
            f"FROM boxes {where} ORDER BY position, track",
            values,
        )
        for moment, group in itertools.groupby(rows, lambda row: row[:3]):
            yield KeptFrame._make((*moment, [_track(*row[3:]) for row in group]))

    def summaries(self, track_id: int | None = None) -> list[TrackSummary]:
        rows = self._run(
            f"SELECT id, drawn, (SELECT label {_LAST_ROW}), min(position), max(position), count(*) "
            "FROM (SELECT * FROM tracks WHERE id = coalesce(?, id) "
            f"  ORDER BY drawn OR corrected DESC, id LIMIT {MAX_LISTED}) AS tracks "
            "JOIN boxes ON track = id GROUP BY id",
            (track_id,),
        )
        return [TrackSummary(number, bool(drawn), *rest) for number, drawn, *rest in rows]

    def summary(self, track_id: int) -> TrackSummary:
        for summary in self.summaries(track_id):
            return summary
        raise InputError(f"No track {track_id} is kept.")

    def searched_at(self, position: int) -> int | None:
        """The frame whose detections stand for this one's, if the detector has been here."""
        query = "SELECT position, since FROM searched WHERE position >= ? ORDER BY position LIMIT 1"
        found = self._run(query, (position,)).fetchone()
        return found[0] if found and found[1] <= position else None

    def tracks_at(self, position: int, searched_at: int | None) -> list[tuple[TrackJson, bool]]:
        """Each with whether someone has drawn or corrected it."""
        rows = self._run(
            "SELECT track, label, json, drawn OR corrected FROM boxes JOIN tracks ON id = track "
            "WHERE position = ? OR (position = ? AND NOT drawn) ORDER BY position DESC",
            (position, searched_at),
        )
        return list({row[0]: (_track(*row[:3]), bool(row[3])) for row in rows}.values())

    def unfinished(self) -> dict[int, int]:
        """The last position of each drawn track that was cut off while it was in sight."""
        query = (
            f"SELECT id, (SELECT position {_LAST_ROW}) FROM tracks "
            f"WHERE seed NOT NULL AND (SELECT is_seen {_LAST_ROW})"
        )
        return dict(self._run(query).fetchall())

    def seed(self, track_id: int) -> Seed:
        return msgspec.json.decode(
            self._value("SELECT seed FROM tracks WHERE id = ?", track_id), type=Seed
        )

    def set_seed(self, track_id: int, seed: Seed) -> None:
        row = (track_id, msgspec.json.encode(seed))
        self._run("REPLACE INTO tracks VALUES (?, 1, 0, ?)", row)

    def add(self, frame: KeptFrame) -> None:
        for track in frame.tracks:
            self._run("INSERT OR IGNORE INTO tracks VALUES (?, 0, 0, NULL)", (track["id"],))
            row = (
                *(frame.position, track["id"], frame.time_s, frame.recorded_at),
                *(track["state"] == State.TRACKING, track["label"], msgspec.json.encode(track)),
            )
            self._run("REPLACE INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def mark_searched(self, since: int, position: int) -> None:
        self._run("REPLACE INTO searched VALUES (?, ?)", (position, since))

    def label(self, track_id: int, label: str | None) -> None:
        self._run("UPDATE boxes SET label = ? WHERE track = ?", (label, track_id))
        self._run("UPDATE tracks SET corrected = 1 WHERE id = ?", (track_id,))

    def cut(self, track_id: int, position: int) -> None:
        """Deletes the track from there on."""
        self._run("DELETE FROM boxes WHERE track = ? AND position >= ?", (track_id, position))
        self._run("UPDATE tracks SET corrected = 1, seed = NULL WHERE id = ?", (track_id,))
        if self._value("SELECT 1 FROM boxes WHERE track = ?", track_id) is None:
            self._run("DELETE FROM tracks WHERE id = ?", (track_id,))

    def join(self, track_id: int, other_id: int) -> int:
        """Where both have a row, the one that saw its target stays. Returns which saw it last."""
        ids = {"one": track_id, "other": other_id}
        both = (
            "FROM boxes a JOIN boxes b USING (position) WHERE a.track = :one AND b.track = :other"
        )
        first, last = self._run(
            f"SELECT min(position), max(position) {both} AND a.is_seen AND b.is_seen", ids
        ).fetchone()
        if first is not None:
            raise InputError(
                f"Tracks {track_id} and {other_id} are both in sight from frame {first} to {last}. "
                "If they follow one target, end or split one of them there first."
            )
        later: int = self._run(
            "SELECT track FROM boxes WHERE track IN (:one, :other) "
            "ORDER BY is_seen DESC, position DESC LIMIT 1",
            ids,
        ).fetchone()[0]
        self._run(
            "DELETE FROM boxes WHERE track = :one "
            f"AND position IN (SELECT position {both} AND b.is_seen)",
            ids,
        )
        self._run("UPDATE OR IGNORE boxes SET track = :one WHERE track = :other", ids)
        self._run(
            "UPDATE tracks SET corrected = 1, seed = (SELECT seed FROM tracks WHERE id = :later), "
            "drawn = drawn OR (SELECT drawn FROM tracks WHERE id = :other) WHERE id = :one",
            ids | {"later": later},
        )
        self.cut(other_id, 0)
        return later

    def split(self, track_id: int, position: int, new_id: int) -> None:
        ids = (new_id, track_id)
        self._run("INSERT INTO tracks SELECT ?, drawn, 1, seed FROM tracks WHERE id = ?", ids)
        self._run("UPDATE boxes SET track = ? WHERE track = ? AND position >= ?", (*ids, position))
        self.cut(track_id, position)

    def clear(self, *, detected_only: bool) -> None:
        """The detector's frames are then searched again."""
        self._run("DELETE FROM tracks WHERE NOT (? AND (drawn OR corrected))", (detected_only,))
        self._run("DELETE FROM boxes WHERE track NOT IN (SELECT id FROM tracks)")
        self._run("DELETE FROM searched")

    def _value(self, query: str, *values: object) -> Any:
        row = self._run(query, values).fetchone()
        return row and row[0]


def _track(track_id: int, label: str | None, json: bytes) -> TrackJson:
    track: TrackJson = msgspec.json.decode(json)
    track["id"], track["label"] = track_id, label  # an edit changes the columns alone
    return track
