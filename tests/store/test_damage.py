"""Whatever happens to the data folder, no ID repeats, and new events are stored and delivered."""

import contextlib
import random
import shutil
import sqlite3

import pytest

from heattrail import InputError
from heattrail_service.events import EventKind, EventQuery
from support.hub import eventually, site
from support.webhook import Receiver

pytestmark = pytest.mark.anyio

PAGE_BYTES = 4096
CROSSING = EventKind("yard", "line.crossed", "gate", "", False)


async def fill_store(folder, count=300, **settings):
    async with site(folder, **settings) as hub:
        hub.store.saved("stream", str).set("yard", "sim://size")
        track_id = hub.start_track()
        hub.emit(count, rule="gate", padding="x" * 300)
        return await hub.event_ids(), track_id


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def ruin_page_of(path, event_id):
    """Returns how many events the page held."""
    content = path.read_bytes()
    start = content.index(b'"event_id":%d,' % event_id) // PAGE_BYTES * PAGE_BYTES
    overwrite(path, start, b"\xff" * PAGE_BYTES)
    return content[start : start + PAGE_BYTES].count(b'"event_id":')


def run_sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def ruin_root_of(name):
    def ruin(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
            (page,) = database.execute(query, (name,)).fetchone()
        overwrite(path, (page - 1) * PAGE_BYTES, random.Random(0).randbytes(PAGE_BYTES))

    return ruin


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def garble(text):
    return lambda path: overwrite(path, path.read_bytes().index(text), b"\xfe\x00{")


# With the fewest of the 301 events that must survive.
DAMAGE = {
    "oldest page": (lambda path: ruin_page_of(path, 2), 290),
    "newest page": (lambda path: ruin_page_of(path, 301), 290),
    "index": (ruin_root_of("events_by_kind"), 301),
    "kinds": (ruin_root_of("kinds"), 301),
    "blocks": (ruin_root_of("blocks"), 301),
    "notes": (ruin_root_of("notes"), 301),
    "root of events": (ruin_root_of("events"), 0),
    "one event's text": (garble(b'"event_id":150,'), 300),
    "one note's text": (garble(b'"sim://size"'), 301),
    "a lost table": (lambda path: run_sql(path, "DROP TABLE blocks"), 301),
    "schema": (lambda path: overwrite(path, 100, bytes(PAGE_BYTES - 100)), 0),
    "header": (lambda path: overwrite(path, 0, bytes(100)), 0),
    "cut short": (lambda path: cut(path, 0.6), 120),
    "empty": (lambda path: cut(path, 0), 0),
    "gone": (lambda path: path.unlink(), 0),
}


@pytest.mark.parametrize("name", DAMAGE)
async def test_damage_shows_and_the_store_goes_on_with_what_can_be_read(tmp_path, name):
    ruin, fewest = DAMAGE[name]
    with Receiver() as receiver:
        hook = {"webhook": receiver.url, "webhook_types": ["temperature.alarm"]}
        old_ids, old_track_id = await fill_store(tmp_path, **hook)
        ruin(tmp_path / "heattrail.db")
        async with site(tmp_path, **hook) as hub:
            (alarm_id,) = hub.emit(1, "temperature.alarm")
            await eventually(lambda: "was damaged" in hub.problem_text())
            await eventually(lambda: alarm_id in [event["event_id"] for event in receiver.taken()])
            assert alarm_id > old_ids[-1] and hub.start_track() > old_track_id
    (tmp_path / "heattrail.db.damaged").unlink()
    async with site(tmp_path) as hub:
        await hub.store.log.file.check()
        *survivors, alarm, _ = await hub.event_ids()
        assert alarm == alarm_id and len(survivors) >= fewest and set(survivors) <= set(old_ids)
        assert "was damaged" not in hub.problem_text()
        if fewest:
            assert hub.report("store").lost_events["damaged"] == len(old_ids) - len(survivors)
            assert hub.store.totals[CROSSING] == 300
        if fewest and "note" not in name:
            assert hub.store.saved("stream", str).get("yard") == "sim://size"


@pytest.mark.parametrize("seed", range(8))
async def test_random_bytes_never_stop_new_events(tmp_path, seed):
    old_ids, _ = await fill_store(tmp_path)
    rng, path = random.Random(seed), tmp_path / "heattrail.db"
    for _ in range(rng.randint(1, 6)):
        noise = rng.randbytes(rng.choice([1, 30, 5000]))
        overwrite(path, rng.randrange(100, path.stat().st_size - 5000), noise)
    async with site(tmp_path) as hub:
        new_ids = hub.emit(3)
        await hub.save()
        assert (await hub.event_ids())[-3:] == new_ids and new_ids[0] > old_ids[-1]
    async with site(tmp_path, max_age_s=0) as hub:
        await eventually(lambda: hub.store.log.notes.values.get("purged_id") == new_ids[-1])
        assert await hub.event_ids() == []


async def test_a_backlog_is_delivered_past_a_bad_page(tmp_path):
    def delivered():
        return list(dict.fromkeys(event["event_id"] for event in receiver.taken()))

    with Receiver() as receiver:
        receiver.stop()
        old_ids, _ = await fill_store(tmp_path, 60, webhook=receiver.url)
        on_page = ruin_page_of(tmp_path / "heattrail.db", 30)
        receiver.start()
        async with site(tmp_path, webhook=receiver.url) as hub:
            await eventually(lambda: old_ids[-1] in delivered())
            assert delivered() == await hub.event_ids() and len(delivered()) == 61 - on_page
            assert f"{on_page} events were lost to damage" in hub.problem_text()


async def test_a_store_that_is_deleted_while_it_runs_is_made_again(tmp_path):
    async with site(tmp_path) as hub:
        ids = hub.emit(5)
        await hub.save()
        (tmp_path / "heattrail.db").unlink()
        ids += hub.emit(5)
        await hub.save()
    async with site(tmp_path) as hub:
        assert await hub.event_ids() == ids


async def test_after_the_store_is_moved_away_ids_go_on_and_new_evidence_stays(tmp_path):
    async def add_evidence(hub):
        for event_id in hub.emit(30):
            hub.store.evidence.add((event_id, ".mp4"), bytes(50_000))
        assert await hub.store.evidence.find((event_id, ".mp4"))
        await eventually(lambda: hub.store.evidence.used_bytes < 2**20)
        assert await hub.store.evidence.find((event_id, ".mp4"))
        return event_id, hub.start_track()

    async with site(tmp_path, max_bytes=2**20) as hub:
        old_id, old_track_id = await add_evidence(hub)
    (tmp_path / "heattrail.db").rename(tmp_path / "away.db")
    async with site(tmp_path, max_bytes=2**20) as hub:
        assert hub.next_event_id > old_id + 1
        assert (await add_evidence(hub))[1] > old_track_id
        assert hub.problem_text().startswith("The store was damaged or gone")


def restore_whole(copy_function):
    def restore(backup, folder):
        shutil.rmtree(folder)
        shutil.copytree(backup, folder, copy_function=copy_function)

    return restore


@pytest.mark.parametrize(
    "restore",
    [
        restore_whole(shutil.copy),
        restore_whole(shutil.copy2),
        lambda backup, folder: shutil.copy(backup / "heattrail.db", folder),
    ],
    ids=["cp", "cp -a", "the store alone"],
)
async def test_no_id_repeats_however_often_a_backup_is_restored(tmp_path, restore):
    async def run():
        async with site(folder) as hub:
            track_ids.append(hub.start_track())
            event_ids.extend(hub.emit(2))

    folder, event_ids, track_ids = tmp_path / "data", [], []
    await run()
    for backup in (tmp_path / "first", tmp_path / "after a restore"):
        shutil.copytree(folder, backup)
        await run()
        for _ in range(2):
            restore(backup, folder)
            await run()
    assert (event_ids, track_ids) == (sorted(set(event_ids)), sorted(set(track_ids)))
    assert track_ids[:2] == [1, 2] and event_ids[-1] < 2**53  # which JavaScript still holds


async def test_a_store_that_is_in_use_or_newer_is_left_alone(tmp_path):
    async def refusal():
        with pytest.raises(InputError) as error:
            async with site(tmp_path):
                pass
        return str(error.value)

    async with site(tmp_path) as hub:
        assert "Another heattrail" in await refusal()
        assert await hub.events(EventQuery()) == []
    run_sql(tmp_path / "heattrail.db", "PRAGMA user_version = 99")
    content = (tmp_path / "heattrail.db").read_bytes()
    assert "newer heattrail" in await refusal()
    assert (tmp_path / "heattrail.db").read_bytes() == content
