"""An upload's cost: the service's memory, and the frames that streams drop meanwhile.

`bench/upload.py [MEGABYTES]`, 2000 by default.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from common import print_table, write_scene
from support.service import Service

STREAMS = 4
MEGABYTE = os.urandom(10**6)


def totals(service: Service) -> tuple[int, int]:
    streams = service.call("GET", "/streams")
    return sum(s["frame"] for s in streams), sum(s["dropped_frames"] for s in streams)


def dropped(before: tuple[int, int], after: tuple[int, int]) -> str:
    return f"{after[1] - before[1]} of {after[0] - before[0]}"


def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        write_scene(service.media / "scene.tiff", "walkers?seed=1", 90)
        for number in range(STREAMS):
            service.add(f"s{number}", "scene.tiff", loop=True, detector="warm")
        os.nice(19)  # the sender would be another machine
        time.sleep(3)
        front = psutil.Process(service.process.pid)
        resident_mb = [front.memory_info().rss / 1e6]

        def body() -> Iterator[bytes]:
            for _ in range(megabytes):
                yield MEGABYTE
                resident_mb.append(front.memory_info().rss / 1e6)

        before, started_s = totals(service), time.perf_counter()
        busy_s = -sum(front.cpu_times()[:2])
        reply = service.api.put("/media/large.bin", content=body()).raise_for_status()
        upload_s, after = time.perf_counter() - started_s, totals(service)
        busy_s += sum(front.cpu_times()[:2])
        time.sleep(upload_s)
        later = totals(service)
    rows = {
        "Uploaded": f"{reply.json()['bytes'] / 1e6:.0f} MB in {upload_s:.1f} s",
        "The front's share of a core": f"{busy_s / upload_s:.0%}",
        "The front's memory": f"{resident_mb[0]:.0f} MB before, at most {max(resident_mb):.0f} MB",
        f"Frames that {STREAMS} streams dropped": dropped(before, after),
        "The same, for as long without an upload": dropped(after, later),
    }
    print_table(["Measure", "Result"], rows.items())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
