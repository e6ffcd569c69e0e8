"""The store on a disk whose commits take their time."""

import asyncio
import time

import pytest

from heattrail_service.events import journal as journal_module
from heattrail_service.events import writing
from heattrail_service.events.journal import Journal

COMMIT_S = 0.1


@pytest.fixture(autouse=True)
def slow_commits(monkeypatch):
    commit = writing.commit
    monkeypatch.setattr(writing, "commit", lambda *given: (time.sleep(COMMIT_S), commit(*given)))


def event(number):
    return {"event_id": number, "stream": "a", "type": "x", "timestamp": "2026-01-01T00:00:00Z"}


async def keep_adding(journal):
    while True:
        journal.add(event(journal.notes.get("last_event_id", 0) + 1))
        await asyncio.sleep(0.005)


def test_a_flush_waits_for_no_later_event(tmp_path):
    async def run():
        journal = Journal(tmp_path)
        journal.add(event(1))
        adding = asyncio.create_task(keep_adding(journal))
        async with asyncio.timeout(10):
            await journal.flush()
        assert journal.stored_id >= 1 or journal.problem
        adding.cancel()
        await journal.close()

    asyncio.run(run())


def test_the_store_never_claims_an_id_that_was_announced_before_its_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "SLOW_S", COMMIT_S / 2)

    async def run():
        journal, claims = Journal(tmp_path), []
        journal.on_progress = lambda: claims.append((tmp_path / "ids-are-stored").exists())
        adding = asyncio.create_task(keep_adding(journal))
        while len(claims) < 6:
            await asyncio.sleep(0.01)
        adding.cancel()
        await journal.close()
        assert not any(claims)

    asyncio.run(run())


def test_a_commit_that_is_repeated_at_the_exit_counts_once(tmp_path):
    async def run():
        journal = Journal(tmp_path)
        for _ in range(2):
            await journal.write(writing.commit, [event(1)], {}, 0.0)
        await journal.close()
        journal = Journal(tmp_path)
        assert journal.totals.total() == 1
        await journal.close()

    asyncio.run(run())
