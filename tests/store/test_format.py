"""Format 2: the way there from the released folder, and the tables beside the events'."""

import contextlib
import json
import sqlite3
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from heattrail_service.events import EventQuery, database, schema
from support.hub import DAY_S, eventually, site

pytestmark = pytest.mark.anyio

# It dies as a power cut would end it, just before the statement that would end the migration.
CRASH = """
import os, sqlite3, sys
from pathlib import Path
from heattrail_service.events import database

class Dying(sqlite3.Connection):
    def executescript(self, script):
        self.execute("PRAGMA cache_size = 1")  # so that half of the work is on the disk
        self.set_trace_callback(lambda sql: "COMMIT" in sql and os._exit(9))
        super().executescript(script)

connect = sqlite3.connect
sqlite3.connect = lambda *given, **options: connect(*given, factory=Dying, **options)
database.connect(Path(sys.argv[1]))
"""


@pytest.fixture
def released(tmp_path):
    """The released version's store, and its events."""
    with tarfile.open(Path(__file__).with_name("released_folder.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "data/heattrail.db", json.loads((tmp_path / "answers.json").read_text())[
        "events"
    ]


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return *connection.execute("PRAGMA user_version").fetchone(), list(connection.iterdump())


def ruin_page_with(path, text):
    content = path.read_bytes()
    start = content.index(text) // 4096 * 4096
    path.write_bytes(content[:start] + b"\xff" * 4096 + content[start + 4096 :])


def select(connection, sql):
    return [value for (value,) in connection.execute(sql)]


async def test_a_crash_in_the_migration_leaves_format_1_as_it_was(released):
    path, events = released
    before = dump(path)
    assert subprocess.run([sys.executable, "-c", CRASH, path], check=False).returncode == 9
    assert path.with_name("heattrail.db-wal").stat().st_size > 0
    assert dump(path) == before and before[0] == 1
    async with site(path.parent, max_age_s=1e12) as hub:
        stored = await hub.events(EventQuery())
        assert stored[: len(events)] == events and not hub.problem_text()
        tallied = await hub.store.read(select, "SELECT sum(count) FROM tallies")
        assert tallied == [sum("rule" in event for event in stored)]
    assert dump(path)[0] == 2


async def test_a_damaged_store_of_format_1_is_repaired_into_format_2(released):
    path, events = released
    with contextlib.closing(sqlite3.connect(path)) as connection:
        total = select(connection, "SELECT sum(total) FROM kinds")
    path.write_bytes(path.read_bytes().replace(b'"event_id":1,', b'"event_id":{,'))
    async with site(path.parent, max_age_s=1e12) as hub:
        assert events[-1] in await hub.events(EventQuery())
        assert "1 event was lost" in hub.problem_text() and [hub.store.totals.total()] == total
    assert dump(path)[0] == 2


@pytest.fixture
def more_tables(monkeypatch):
    tables = (
        "CREATE TABLE work (id INTEGER PRIMARY KEY, text); CREATE TABLE trail (age_clock_s, text);"
    )
    monkeypatch.setattr(database, "MIGRATIONS", (*schema.MIGRATIONS, tables))


async def add_rows(hub, count):
    def insert(connection, age_clock_s):
        texts = [f"row {n:04}" + "." * 400 for n in range(count)]
        connection.executemany("INSERT INTO work VALUES (NULL, 'work ' || ?)", zip(texts))
        connection.executemany(f"INSERT INTO trail VALUES ({age_clock_s}, ?)", zip(texts))

    await hub.store.write(insert, hub.store.age_clock_s)


async def row_counts(hub):
    return await hub.store.read(
        select, "SELECT count(*) FROM work UNION ALL SELECT count(*) FROM trail"
    )


async def test_other_tables_are_repaired_past_a_bad_page(tmp_path, more_tables):
    async with site(tmp_path) as hub:
        await add_rows(hub, 100)
    ruin_page_with(tmp_path / "heattrail.db", b"work row 0050")
    async with site(tmp_path) as hub:
        work, trail = await row_counts(hub)
        assert 90 <= work < 100 == trail
        await eventually(lambda: "was damaged" in hub.problem_text())


@pytest.mark.parametrize(("max_age_s", "max_bytes", "events"), [(0, 2**30, 0), (DAY_S, 2**21, 3)])
async def test_rows_with_an_age_go_before_newer_events_and_others_stay(
    tmp_path, more_tables, max_age_s, max_bytes, events
):
    async with site(tmp_path) as hub:
        await add_rows(hub, 1500)
        hub.emit(3)
    async with site(tmp_path, max_age_s=max_age_s, max_bytes=max_bytes) as hub:
        await eventually(lambda: hub.store.event_bytes)
        assert await row_counts(hub) == [1500, 0] and len(await hub.event_ids()) == events


async def test_a_write_that_raises_changes_nothing(tmp_path, more_tables):
    def change(connection):
        connection.execute("INSERT INTO work VALUES (NULL, 'half')")
        raise KeyError

    async with site(tmp_path) as hub:
        with pytest.raises(KeyError):
            await hub.store.write(change)
        assert await row_counts(hub) == [0, 0]
