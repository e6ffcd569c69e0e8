"""The store on disks that are small, full or slow."""

import asyncio
import shutil
import threading
import time

import pytest

from heattrail_service.events import NotSaved, database, event_log
from support.disk import fill
from support.hub import eventually, site
from support.webhook import Receiver

pytestmark = pytest.mark.anyio

CLIP = bytes(200_000)


async def fill_until_nothing_is_stored(hub, folder):
    await eventually((folder / ".heattrail-reserve").exists)
    while not hub.announced or hub.announced[-1]["stored"]:
        fill(folder)
        hub.emit(50)
        await hub.flush()


async def add_clips(hub, count):
    for _ in range(count):
        (event_id,) = hub.emit()
        hub.store.evidence.add((event_id, ".mp4"), CLIP)
        assert (await hub.store.evidence.find((event_id, ".mp4"))).is_file()


async def test_evidence_leaves_a_small_disk_room_for_events(small_disk):
    async with site(small_disk) as hub:
        await add_clips(hub, 60)  # one and a half times the disk
        await hub.save()
        assert not hub.problem_text() and shutil.disk_usage(small_disk).free > 2**20
        assert await hub.store.evidence.find((1, ".mp4")) is None


async def test_evidence_gives_way_when_another_program_fills_the_disk(small_disk):
    async with site(small_disk) as hub:
        await add_clips(hub, 20)
        fill(small_disk)
        hub.store.saved("rule", str).set("gate", "line")
        ids = hub.emit(300)
        await hub.save()
    fill(small_disk)
    async with site(small_disk) as hub:  # it starts on a full disk, too
        assert (await hub.event_ids())[-300:] == ids
        assert hub.store.saved("rule", str).get("gate") == "line"


async def test_events_alone_never_fill_a_small_disk(small_disk):
    async with site(small_disk) as hub:
        for _ in range(40):
            ids = hub.emit(100, padding="x" * 3000)
            await hub.save()
            await asyncio.sleep(0.02)  # retention takes its turn
        await eventually(lambda: 0 < hub.store.event_bytes <= 4 * 2**20)
        assert (await hub.event_ids())[-100:] == ids


async def test_on_a_full_disk_events_go_out_and_a_stop_loses_none(small_disk):
    with Receiver() as receiver:
        async with site(small_disk, webhook=receiver.url) as hub:
            await fill_until_nothing_is_stored(hub, small_disk)
            hub.store.saved("rule", str).set("gate", "x" * 50_000)
            with pytest.raises(NotSaved, match=r"not saved.*full"):
                await hub.save()
            assert hub.report("store").waiting_events and hub.delivery_problem() is None
            ids = await hub.event_ids()
            await eventually(lambda: [event["event_id"] for event in receiver.taken()] == ids)
    (small_disk / "filler").unlink()
    async with site(small_disk) as hub:
        assert await hub.event_ids() == ids and hub.next_event_id == len(ids) + 1
        assert hub.store.saved("rule", str).get("gate")


async def test_the_store_opens_on_a_disk_that_was_filled_while_it_was_closed(small_disk):
    async with site(small_disk) as hub:
        ids = hub.emit(3)
    fill(small_disk)
    async with site(small_disk) as hub:
        ids += hub.emit()
        assert await hub.event_ids() == ids


async def test_what_waits_for_a_full_disk_is_bounded_counted_and_written_later(
    small_disk, monkeypatch
):
    monkeypatch.setattr(event_log, "MAX_UNSTORED_EVENTS", 100)
    async with site(small_disk) as hub:
        await fill_until_nothing_is_stored(hub, small_disk)
        last_id = hub.emit(70)[-1]
        hub.store.evidence.add((last_id, ".mp4"), CLIP)
        assert await hub.store.evidence.find((last_id, ".mp4")) == CLIP
        assert "Snapshots and clips cannot be stored" in hub.problem_text()
        (small_disk / "filler").unlink()
        await eventually(
            lambda: hub.problem_text() == "store: 20 events were lost while the disk took none."
        )
        assert len(await hub.event_ids()) == last_id - 20
        assert (await hub.store.evidence.find((last_id, ".mp4"))).read_bytes() == CLIP


async def test_a_slow_disk_delays_no_alarm_and_vouches_for_no_id(tmp_path, monkeypatch):
    commit, is_back = database.commit, threading.Event()
    monkeypatch.setattr(event_log, "SLOW_S", 0.05)
    async with site(tmp_path) as hub:
        await eventually((tmp_path / "ids-are-stored").exists)
        monkeypatch.setattr(database, "commit", lambda *given: is_back.wait() and commit(*given))
        try:
            hub.emit()
            saving = asyncio.create_task(hub.save())
            await eventually(lambda: hub.announced and not (tmp_path / "ids-are-stored").exists())
            assert hub.announced[0]["stored"] is False and not saving.done()
        finally:
            is_back.set()
        await saving


async def test_a_flush_waits_for_no_later_event(tmp_path, monkeypatch):
    async def keep_emitting():
        while hub.emit():
            await asyncio.sleep(0.005)

    commit = database.commit
    monkeypatch.setattr(database, "commit", lambda *given: time.sleep(0.05) or commit(*given))
    async with site(tmp_path) as hub:
        hub.emit()
        emitting = asyncio.create_task(keep_emitting())
        await hub.flush()
        emitting.cancel()
        assert hub.announced


async def test_a_commit_that_is_repeated_counts_once(tmp_path):
    async with site(tmp_path) as hub:
        hub.emit()
        await hub.save()
        await hub.store.log.file.write(database.commit, [(hub.announced[0], 0.0)], {})
    async with site(tmp_path) as hub:
        assert hub.store.totals.total() == 1


async def test_retention_by_age_takes_events_with_their_evidence_and_leaves_the_totals(tmp_path):
    async with site(tmp_path) as hub:
        await add_clips(hub, 2)
    async with site(tmp_path, max_age_s=0) as hub:
        await eventually(lambda: not list(tmp_path.glob("evidence/*")))
        assert await hub.event_ids() == [] and hub.store.totals.total() == 2


async def test_retention_by_size_takes_the_oldest_evidence_first(tmp_path):
    async with site(tmp_path, max_bytes=2**20) as hub:
        await add_clips(hub, 8)
        await eventually(lambda: hub.store.evidence.used_bytes + hub.store.event_bytes <= 2**20)
        kept = sorted(int(path.stem) for path in tmp_path.glob("evidence/*/*"))
        assert kept[-4:] == [5, 6, 7, 8] and len(kept) <= 5
        assert await hub.event_ids() == list(range(1, 9))
