"""Hours of recording that `heattrail survey` gets through in an hour, on one core and on all."""

from __future__ import annotations

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from common import HEATTRAIL, print_table
from heattrail_drivers.recorder import Recorder
from heattrail_tools.survey.workers import core_count
from support.discs import disc_frame

WIDTH, HEIGHT, FPS, MINUTES = 160, 120, 9, 32  # a Lepton, in one file
VISIT_EVERY_S, VISIT_S = 170, 15


def write_night(path: Path) -> None:
    mottle = np.random.default_rng(0).uniform(0, 600, (HEIGHT, WIDTH))
    ground = cv2.GaussianBlur(mottle, (0, 0), 3).astype(np.uint16)
    with Recorder(path) as recorder:
        for index in range(MINUTES * 60 * FPS):
            share = ((index / FPS + VISIT_EVERY_S / 2) % VISIT_EVERY_S) / VISIT_S
            discs = [(share * (WIDTH + 12) - 6, 60, 30, 6)] if share < 1 else []
            frame = disc_frame(discs, index, index / FPS, size=(WIDTH, HEIGHT))
            recorder.add(replace(frame, pixels=frame.pixels + ground))


def timed(*arguments: object) -> tuple[float, float, bytes]:
    """Seconds by the clock and of CPU, and the output."""
    before = os.times()
    result = subprocess.run([HEATTRAIL, *map(str, arguments)], capture_output=True, check=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]), result.stdout


def main() -> None:
    rows, recorded_s = [], MINUTES * 60
    with tempfile.TemporaryDirectory() as folder:
        write_night(night := Path(folder, "night.tiff"))
        _, track_cpu_s, _ = timed("track", night, "--detector", "warm")
        for skipping in ([], ["--every", "1"]):
            runs = {n: timed("survey", night, "--jobs", n, *skipping) for n in (1, core_count())}
            for jobs, (clock_s, cpu_s, table) in runs.items():
                assert table == runs[1][2]
                speeds = (f"{recorded_s / seconds:.0f}" for seconds in (clock_s, cpu_s))
                ratios = f"{runs[1][0] / clock_s:.2f}", f"{cpu_s / track_cpu_s:.2f}"
                visits = len(table.splitlines()) - 1
                rows.append([" ".join(skipping) or "none", jobs, visits, *speeds, *ratios])
    titles = ["Hours an hour", "Hours a CPU hour", "Speed-up", "CPU ÷ `track`'s"]
    print_table(["Skipping", "Cores", "Visits", *titles], rows)


if __name__ == "__main__":
    main()
