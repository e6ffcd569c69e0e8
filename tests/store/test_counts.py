"""Counts for a period, and a rule's running counts."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest

from heattrail_service.api.periods import ms, starts_ms
from heattrail_service.events import database, event_log
from heattrail_service.formats.rules import RuleSpec
from support.hub import eventually, site

pytestmark = pytest.mark.anyio

GATE = RuleSpec(name="gate", kind="line", points=[(50.0, 100.0), (50.0, 0.0)])
REVERSED = GATE.model_copy(update={"points": [(52.0, 0.0), (48.0, 100.0)]})
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


def cross(hub, *moments, direction="right"):
    for moment in moments:
        body = {"type": "line.crossed", "rule": "gate", "direction": direction}
        hub.publish_event("yard", {"timestamp": moment.isoformat()}, body)


def after(*minutes):
    return [NOON + timedelta(minutes=minute) for minute in minutes]


async def between(hub, first_minute, last_minute, rule=GATE):
    edges_ms = [ms(moment) for moment in after(first_minute, last_minute)]
    (counts,), missing = await hub.rule_counts.in_period("yard", rule, edges_ms)
    return counts["right"], counts["left"], missing


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Oslo", "2026-03-29", 23),
        ("Europe/Oslo", "2026-10-25", 25),
        ("Asia/Kathmandu", "2026-05-01", 24),  # 5:45 ahead
        ("America/St_Johns", "2026-11-01", 25),
        ("Australia/Lord_Howe", "2026-04-05", 25),  # its clocks move by half an hour
        ("Australia/Lord_Howe", "2026-10-04", 24),
        ("America/Havana", "2026-03-08", 23),  # it has no midnight
        ("America/Havana", "2026-11-01", 25),  # and it has two
    ],
)
async def test_hours_and_days_are_those_of_the_sites_clock(tmp_path, zone, day, hours):
    zone, rng = ZoneInfo(zone), random.Random(day)
    middle = datetime.fromisoformat(day).replace(hour=12, tzinfo=zone).astimezone(UTC)
    *moments, since, until = (
        middle + timedelta(seconds=rng.randint(*span))
        for span in [(-90_000, 90_000)] * 300 + [(-80_000, -60_000), (60_000, 80_000)]
    )
    async with site(tmp_path) as hub:
        cross(hub, *moments, since, until)
        await hub.save()
        for unit, name in ("day", "%F"), ("hour", "%F %H %z"):
            starts = takewhile(ms(until).__gt__, starts_ms(unit, ms(since), zone))
            edges_ms = [ms(since), *starts, ms(until)]
            bins, missing = await hub.rule_counts.in_period("yard", GATE, edges_ms)
            names = [datetime.fromtimestamp(t / 1000, zone).strftime(name) for t in edges_ms[:-1]]
            inside = [moment for moment in (*moments, since) if since <= moment < until]
            truth = Counter(moment.astimezone(zone).strftime(name) for moment in inside)
            assert [counts["right"] for counts in bins] == [truth[name] for name in names]
            assert sum(counts["right"] for counts in bins) == len(inside) and not missing
        assert sum(name.startswith(day) for name in names) == hours


async def test_counts_outlive_their_events_and_say_what_a_cut_quarter_lacks(tmp_path):
    async with site(tmp_path) as hub:
        cross(hub, *after(1, 7, 20, 40))
        assert await between(hub, 5, 60) == (3, 0, 0)
    async with site(tmp_path, max_age_s=0) as hub:
        await eventually(lambda: hub.store.log.notes.values.get("purged_id") == 4)
        assert await between(hub, 0, 60) == (4, 0, 0)
        assert await between(hub, 5, 60) == (2, 0, 2)
        await hub.store.log.file.write(database.purge_tallies, 2 * database.TALLY_BYTES)
        assert await between(hub, 0, 60) == (2, 0, 2)
        assert await between(hub, 30, 60) == (1, 0, 0)


async def test_a_repair_keeps_the_counts_of_purged_events(tmp_path):
    async with site(tmp_path, max_age_s=0) as hub:
        cross(hub, *after(1, 20))
        await eventually(lambda: hub.store.log.notes.values.get("purged_id") == 2)
        (tmp_path / "heattrail.db").unlink()
        cross(hub, *after(21))
        await hub.save()
        assert await between(hub, 0, 60) == (3, 0, 0)


async def test_events_that_wait_for_the_disk_are_counted(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("the disk is away")

    monkeypatch.setattr(event_log, "RETRY_S", 0.001)
    async with site(tmp_path) as hub:
        with monkeypatch.context() as patch:
            patch.setattr(database, "commit", refuse)
            cross(hub, *after(1, 70))
            assert await between(hub, 0, 60) == (1, 0, 0)
        await hub.save()
        assert await between(hub, 0, 60) == (1, 0, 0)


async def test_counts_follow_a_rule_through_turns_resets_deletions_and_restarts(tmp_path):
    """The truth is kept by east and west, of which a line's right is now one, now the other."""
    rng, rule = random.Random(1), GATE
    running, all_time = Counter(), Counter()
    for _ in range(4):
        async with site(tmp_path) as hub:
            counts = hub.rule_counts
            counts.follow("yard", [rule])
            for step in rng.choices(["cross", "turn", "reset", "delete"], [12, 4, 2, 1], k=40):
                if step == "turn":
                    rule = REVERSED if rule is GATE else GATE
                elif step == "delete":
                    counts.follow("yard", [])
                    running, all_time = Counter(), Counter()
                counts.follow("yard", [rule])
                ways = dict(zip(("right", "left"), "EW" if rule is GATE else "WE", strict=True))
                if step == "cross":
                    cross(hub, *after(rng.uniform(1, 59)), direction=(side := rng.choice([*ways])))
                    running[ways[side]] += 1
                    all_time[ways[side]] += 1
                elif step == "reset":
                    counts.reset("yard", rule)
                    running.clear()
                assert counts.running("yard", rule)[0] == {s: running[w] for s, w in ways.items()}
                expected = (*(all_time[way] for way in ways.values()), 0)
                assert await between(hub, 0.5, 59.5, rule) == expected
