"""Pages and counts of events from a million, and what rules and clips cost a stream."""

from __future__ import annotations

import contextlib
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from common import FENCE_RULES, print_table, write_scene
from heattrail_service.events.database import commit, connect
from heattrail_service.formats.messages import Json, rfc3339
from support.service import Service

EVENTS, BATCH = 1_000_000, 50_000
START = datetime(2026, 1, 1, tzinfo=UTC)
TYPES = {"track.started": 4, "track.ended": 4, "line.crossed": 2, "zone.entered": 1, "zone.left": 1}
QUERIES = (
    "after=500000",
    "stream=cam3&type=line.crossed&order=desc",
    "stream=cam3&rule=rule5&type=zone.entered&after=500000",
    "rule=rule5&since=2026-01-20T00:00:00Z&until=2026-01-25T00:00:00Z",
    "type=line.crossed,zone.entered,zone.left&until=2026-01-02T00:00:00Z&order=desc",
    "type=temperature.alarm",
    "stream=cam3&type=stream.blind",
)
PERIODS = ("until=2026-01-20", "since=2026-01-02T10:07Z&until=2026-02-03T10:07Z&by=hour")
WATCH_S = 30


def events() -> Iterator[Json]:
    """Twelve streams with eight rules each, over five weeks. Alarms are one in 100,000."""
    rng = random.Random(0)
    track = {"id": 7, "state": "tracking", "box": dict.fromkeys("xywh", 123.45), "label": "p" * 150}
    for number, kind in enumerate(rng.choices(list(TYPES), list(TYPES.values()), k=EVENTS), 1):
        kind = kind if number % 100_000 else "temperature.alarm"
        rule = {} if kind.startswith("track.") else {"rule": f"rule{rng.randrange(8)}"}
        rule |= {"direction": "right"} if kind == "line.crossed" else {}
        when = rfc3339(START + timedelta(seconds=3 * number))
        origin = {"stream": f"cam{rng.randrange(12)}", "timestamp": when}
        yield {"type": kind, "event_id": number, "track": track, **origin, **rule}


def page_ms(service: Service, path: str) -> float:
    times_s = []
    for _ in range(15):
        started_s = time.perf_counter()
        service.api.get(path).raise_for_status()
        times_s.append(time.perf_counter() - started_s)
    return 1000 * statistics.median(times_s)


def pages(folder: Path) -> None:
    (folder / "data").mkdir()
    with contextlib.closing(connect(folder / "data/heattrail.db")) as database:
        source = events()
        while batch := [event for _, event in zip(range(BATCH), source, strict=False)]:
            commit(database, [(event, 0.0) for event in batch], {"last_event_id": str(EVENTS)})
    (folder / "site.toml").write_text(
        '[[streams]]\nid = "cam3"\nsource = "sim://size"\npaused = true\n'
        'rules = [{name = "rule5", kind = "line", points = [[9, 9], [9, 99]]}]\n'
    )
    with Service(folder, folder / "site.toml") as service:
        empty_ms, rows = page_ms(service, "/streams"), []
        for query in QUERIES:
            small_ms, large_ms = (
                page_ms(service, f"/events?{query}&limit={n}") for n in (100, 1000)
            )
            rows.append(
                [f"`{query}`", f"{small_ms:.1f} ({small_ms / empty_ms:.1f}×)", f"{large_ms:.1f}"]
            )
        rows.append(["`/counts` of all", f"{page_ms(service, '/counts'):.1f}", ""])
        for period in PERIODS:
            took_ms = page_ms(service, f"/streams/cam3/rules/rule5/counts?{period}")
            rows.append([f"Counts `{period}`", f"{took_ms:.1f} ({took_ms / empty_ms:.1f}×)", ""])
    print_table(["Query", "100 events, ms (of an empty reply's)", "1,000 events, ms"], rows)


def cost(folder: Path) -> None:
    """Both streams run at once, so that other load meets them alike."""
    with Service(folder) as service:
        write_scene(service.media / "yard.tiff", "walkers?seed=1", 30 * WATCH_S + 120)
        names = {"bare": [], "ruled": FENCE_RULES}
        pids = [
            service.add(n, "yard.tiff", detector="warm", rules=r)["pid"] for n, r in names.items()
        ]
        processes = [psutil.Process(pid) for pid in (*pids, service.process.pid)]
        before_s = [sum(process.cpu_times()[:2]) for process in processes]
        time.sleep(WATCH_S)
        bare, ruled, front = (
            (sum(process.cpu_times()[:2]) - spent_s) / WATCH_S
            for process, spent_s in zip(processes, before_s, strict=True)
        )
        count = sum(row["count"] for row in service.call("GET", "/counts"))
    print_table(
        ["Rule events", "`warm` alone", "With rules and clips", "Their cost", "The whole front"],
        [
            [
                count,
                f"{bare:.1%}",
                f"{ruled:.1%} ({ruled / bare:.2f}×)",
                f"{ruled - bare:.1%}",
                f"{front:.1%}",
            ]
        ],
    )


if __name__ == "__main__":
    for part in (pages, cost):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
