import random

import pytest

from heattrail_service.events import EventQuery
from support.hub import site

pytestmark = pytest.mark.anyio


async def test_exactly_the_alarms_that_were_not_acknowledged_wait(tmp_path):
    async def listed(**options):
        events = await hub.events(EventQuery(waiting_only=True, **options))
        return [event["event_id"] for event in events]

    rng, waiting = random.Random(0), []
    for _ in range(4):
        async with site(tmp_path) as hub:
            for _ in range(8):
                for is_alarm in rng.choices([True, False], k=8):
                    waiting += hub.emit(1, rule="gate", alarm=is_alarm)[:is_alarm]
                await hub.flush()
                seen = rng.sample(waiting, len(waiting) // 2)
                await hub.acknowledged.add((number, number) for number in seen)
                waiting = [number for number in waiting if number not in seen]
                assert all(number in hub.acknowledged for number in seen)
                assert not any(number in hub.acknowledged for number in waiting)
                assert await listed() == waiting
                assert (
                    await listed(newest_first=True, before=waiting[-1], limit=2)
                    == waiting[-2::-1][:2]
                )
                assert len(hub.acknowledged.ranges) <= len(waiting) + 1
