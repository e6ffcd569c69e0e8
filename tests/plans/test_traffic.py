import asyncio
import time

from heattrail_service.events import NotSaved, open_store
from heattrail_service.plans.traffic import HOUR_S, SHARE_OF_STORE, Traffic

ALWAYS = range(10**9)


def hear(traffic, time_s, feet, stream="a", state="tracking"):
    boxes = [{"x": x, "y": y - 9, "w": 0, "h": 9} for x, y in feet]
    tracks = [{"id": number, "state": state, "box": box} for number, box in enumerate(boxes)]
    size = {"width": 128, "height": 256}
    traffic.hear({"type": "tracks", "stream": stream, "time_s": time_s, "tracks": tracks, **size})


def run(folder, check):
    async def main():
        async with open_store(folder, 86_400, 2**30) as store:
            await check(store, Traffic(store))

    asyncio.run(main())


def test_only_feet_that_are_seen_while_time_runs_count(tmp_path):
    async def check(_, traffic):
        for time_s in 0, 1, 1, 1.5, 60, 0:  # a repeat, an outage and a seek add nothing
            hear(traffic, time_s, [(5, 7), (5, 256), (-1, 7)])
        hear(traffic, 1, [(9, 9)], state="coasting")
        hear(traffic, 2, [(5, 7)])
        seconds = await traffic.seconds("a", ALWAYS)
        assert seconds[7, 5] == seconds.sum() == 1.5 + 2

    run(tmp_path, check)


def test_a_failed_save_loses_nothing_and_counts_nothing_twice(tmp_path, monkeypatch):
    async def refuse(*_):
        raise NotSaved

    async def check(store, traffic):
        for stream in "ab":
            hear(traffic, 0, [(5, 7)], stream)
            hear(traffic, 1, [(5, 7)], stream)
        await traffic.save()
        hear(traffic, 2, [(5, 7)])
        traffic.forget("b")
        with monkeypatch.context() as broken:
            broken.setattr(store, "write", refuse)
            await traffic.save()
        assert [(await traffic.seconds(name, ALWAYS)).sum() for name in "ab"] == [2, 0]
        await traffic.save()
        assert [(await Traffic(store).seconds(name, ALWAYS)).sum() for name in "ab"] == [2, 0]

    run(tmp_path, check)


def test_the_oldest_hours_give_way(tmp_path, monkeypatch):
    async def check(store, traffic):
        for hour in range(11):
            with monkeypatch.context() as clock:
                clock.setattr(time, "time", lambda hour=hour: hour * HOUR_S)
                hear(traffic, hour, [(x, 7) for x in range(100)])
            store.room_bytes = 2000 / SHARE_OF_STORE  # an hour takes 600
            await traffic.save()
        totals = [(await traffic.seconds("a", range(hour, hour + 1))).sum() for hour in range(11)]
        assert totals == [0] * 8 + [100] * 3

    run(tmp_path, check)
