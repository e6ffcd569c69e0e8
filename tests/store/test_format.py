"""Format 2: the migration of the released version's store, and the table of traffic."""

import contextlib
import json
import sqlite3
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from heattrail_service.events import EventQuery
from heattrail_service.events.query import time_ms
from heattrail_service.formats.rules import RuleSpec
from support.hub import eventually, site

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


async def test_counts_own_up_to_the_events_that_format_1_had_purged(released):
    path, events = released
    (crossing,) = (event for event in events if event["type"] == "line.crossed")
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM events WHERE id <= ?", (crossing["event_id"],))
    gate = RuleSpec(name="gate", kind="line", points=[(48.0, 48.0), (48.0, 0.0)])
    async with site(path.parent, max_age_s=1e12) as hub:
        for since_ms, missing in (time_ms(crossing), 1), (time_ms(events[-1]) + 1, 0):
            counted = await hub.rule_counts.in_period("walk", gate, [since_ms, 2**45])
            assert counted == ([{"right": 0, "left": 0}], missing)


async def test_traffic_is_written_whole_repaired_past_a_bad_page_and_purged(tmp_path):
    def add(connection, hours):
        rows = [(hour, hub.store.age_clock_s, b"hour %03d" % hour * 50) for hour in hours]
        connection.executemany("INSERT INTO traffic VALUES ('yard', ?, ?, ?)", rows)
        if len(hours) == 1:
            raise KeyError

    async with site(tmp_path) as hub:
        await hub.store.write(add, range(100))
        with pytest.raises(KeyError):
            await hub.store.write(add, [100])
    content = (path := tmp_path / "heattrail.db").read_bytes()
    start = content.index(b"hour 050") // 4096 * 4096
    path.write_bytes(content[:start] + b"\xff" * 4096 + content[start + 4096 :])
    async with site(tmp_path) as hub:
        hours = await hub.store.read(select, "SELECT hour FROM traffic ORDER BY hour")
        assert (hours[0], hours[-1]) == (0, 99) and 88 <= len(hours) < 100
    async with site(tmp_path, max_age_s=0) as hub:
        await eventually(lambda: hub.store.event_bytes)
        assert await hub.store.read(select, "SELECT hour FROM traffic") == []
