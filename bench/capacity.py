"""How many 640×480 streams at 30 fps the machine carries, through the real service.

Name parts to run only those: seeded, busy, peers, detectors, fence, gige, overload. `peers` needs
the benchmarks' environment, for CSRT, and `gige` needs root.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import psutil

from common import FENCE_RULES, REPOSITORY, print_table, write_scene
from support.gige import FakeCamera
from support.gige_features import A700
from support.identities import scene
from support.network import loopback_only
from support.service import Service

SCENE, FPS = "walkers?seed=1", 30
SETTLING_S, WATCH_S = 4, 30
ENOUGH_SHARE = 0.99
HEADER = ["Streams", "Frames tracked", "Delay, ms: median", "99%", "Cores used", "Memory, MB"]


@dataclass(frozen=True)
class Result:
    streams: int
    tracked_share: float
    delays_ms: list[float]  # from capture to a ZeroMQ subscriber, in order
    cores: float
    memory_mb: float  # proportional sets, which count a shared library once

    def row(self) -> list[object]:
        median_ms, late_ms = np.percentile(self.delays_ms, [50, 99])
        figures = (
            f"{median_ms:.1f}",
            f"{late_ms:.1f}",
            f"{self.cores:.2f}",
            f"{self.memory_mb:.0f}",
        )
        return [self.streams, f"{self.tracked_share:.2%}", *figures]


def measure(service: Service, names: list[str], watch_s: float) -> Result:
    subscriber, heard = service.subscribe(), []
    for name in names:
        service.play(name)
    front = psutil.Process(service.process.pid)
    processes = [front, *front.children()]

    def listen(for_s: float) -> float:
        """Returns the service's processor time so far."""
        end_s = time.monotonic() + for_s
        while time.monotonic() < end_s:
            heard.append((subscriber.recv_multipart()[1], time.time()))
        return float(sum(sum(process.cpu_times()[:2]) for process in processes))

    spent_s = listen(SETTLING_S)
    heard.clear()
    cores = (listen(watch_s) - spent_s) / watch_s
    memory_mb = sum(process.memory_full_info().pss for process in processes) / 1e6
    frames, delays_ms = defaultdict(set), []
    for text, arrived_s in heard:
        if (state := json.loads(text))["type"] == "tracks" and not state["stale"]:
            frames[state["stream"]].add(state["frame"])
            captured_s = datetime.fromisoformat(state["timestamp"]).timestamp()
            delays_ms.append(1000 * (arrived_s - captured_s))
    assert sorted(frames) == sorted(names), "a stream sent nothing"
    # By the clock, since a recording with a drawn track slows down where a camera would drop.
    due = len(names) * FPS * (heard[-1][1] - heard[0][1])
    tracked_share = min(sum(map(len, frames.values())) / due, 1)
    return Result(len(names), tracked_share, delays_ms, cores, memory_mb)


@contextlib.contextmanager
def site(
    film: Path, streams: list[dict[str, object]], env: dict[str, str] | None = None
) -> Iterator[tuple[Service, list[str]]]:
    names = [f"cam{number}" for number in range(len(streams))]
    specs = [
        {"id": name, "source": str(film), "paused": True, **fields}
        for name, fields in zip(names, streams, strict=True)
    ]
    settings = {"HEATTRAIL_STREAMS": json.dumps(specs), **(env or {})}
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), env=settings) as service:
        yield service, names


def seeded(film: Path, count: int, tracker: str = "fused", watch_s: float = WATCH_S) -> Result:
    env = {"PYTHONPATH": str(REPOSITORY / "bench/with_csrt")} if tracker == "csrt" else None
    with site(film, [{}] * count, env) as (service, names):
        for name in names:
            service.seed(name, scene(SCENE).truth(0)[0].box, tracker=tracker)
        return measure(service, names, watch_s)


def detected(film: Path, count: int, watch_s: float = WATCH_S) -> Result:
    with site(film, [{"detector": "warm", "loop": True}] * count) as (service, names):
        return measure(service, names, watch_s)


def fence(film: Path, sources: list[str]) -> Result:
    """Each stream has `warm`, three rules with their clips, and an MJPEG viewer."""
    fields: list[dict[str, object]]
    fields = [
        {"source": source, "detector": "warm", "rules": FENCE_RULES, "loop": "://" not in source}
        for source in sources
    ]
    with site(film, fields) as (service, names):

        def view(name: str) -> None:
            url = f"{service.url}/api/v1/streams/{name}/video.mjpg"
            with contextlib.suppress(httpx.HTTPError), httpx.stream("GET", url) as video:
                for _ in video.iter_raw():
                    pass

        for name in names:
            threading.Thread(target=view, args=(name,), daemon=True).start()
        result = measure(service, names, WATCH_S)
        print("Rule events:", sum(row["count"] for row in service.call("GET", "/counts")))
        return result


def gige_fence(film: Path) -> Result:
    with loopback_only(), contextlib.ExitStack() as stack:
        cameras = (FakeCamera(A700, number=n + 2, size=(640, 480), fps=FPS) for n in range(4))
        return fence(film, [stack.enter_context(camera).url for camera in cameras])


def most(run: Callable[[int], Result], counts: tuple[int, ...]) -> Iterator[Result]:
    """Up to the first number of streams that is too many."""
    for count in counts:
        yield (result := run(count))
        if result.tracked_share < ENOUGH_SHARE:
            return


def rows(part: str, film: Path) -> Iterator[tuple[str, Result]]:
    if part == "seeded":
        yield from (("`fused`", seeded(film, count)) for count in (20, 24))
    elif part == "busy":
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_loop:
            try:
                yield "`fused`, beside a busy loop", seeded(film, 12)
            finally:
                busy_loop.kill()
    elif part == "peers":
        for name, counts in (("csrt", (1, 2, 3, 4)), ("meanshift", (24, 32))):
            trials = most(lambda count: seeded(film, count, name, 10), counts)  # noqa: B023
            yield from ((f"`{name}`", result) for result in trials)
    elif part == "detectors":
        yield from (("`warm`", r) for r in most(lambda n: detected(film, n, 10), (6, 8, 10, 12)))
    elif part == "fence":
        yield "Fence, from files", fence(film, [str(film)] * 4)
    elif part == "gige":
        yield "Fence, from `gige://`", gige_fence(film)
    elif part == "overload":
        result = detected(film, 24)
        for label, third in zip(
            ("first", "last"), np.array_split(result.delays_ms, 3)[::2], strict=True
        ):
            print(f"Median delay in the {label} third: {np.median(third):.0f} ms")
        yield "`warm`, overloaded", result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["seeded", "busy", "peers", "detectors", "fence", "gige", "overload"]
    parser.add_argument("parts", nargs="*", default=usual)
    parts = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        film = write_scene(Path(folder, "yard.tiff"), SCENE, FPS * (WATCH_S + 3 * SETTLING_S))
        os.sync()
        results = (found for part in parts for found in rows(part, film))
        print_table(["Load", *HEADER], ([label, *result.row()] for label, result in results))


if __name__ == "__main__":
    main()
