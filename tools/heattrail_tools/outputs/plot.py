"""A figure of each track's path, and its temperature over time."""

from __future__ import annotations

import contextlib
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from heattrail import Frame, InputError, State, Step
from heattrail.arrays import Array
from heattrail.overlay import Overlay

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
MAX_NAMED_TRACKS = 10


class TrackPlot:
    def __init__(self) -> None:
        self._backdrop: Array | None = None
        self._radiometric = False
        # Packed rows of time, x, y, mean, highest and score: hours of them fit in little memory.
        self._rows: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))

    def add(self, frame: Frame | None, step: Step) -> None:
        if frame and (self._backdrop is None or (step.tracks and not self._rows)):
            self._backdrop = Overlay().plain(frame, "white-hot")[..., ::-1]
            self._radiometric = frame.calibration is not None
        for track in step.tracks:
            centre = track.box.centre if track.state is State.TRACKING else (math.nan, math.nan)
            heat = (math.nan if c is None else c for c in (track.temp_mean_c, track.temp_max_c))
            self._rows[track.id].extend((step.moment.time_s, *centre, *heat, track.score))

    def save(self, path: Path) -> None:
        figure = Figure(figsize=(12, 4.6), layout="constrained")
        paths, chart = figure.subplots(1, 2)
        if self._backdrop is not None:
            height, width = self._backdrop.shape[:2]
            paths.imshow(self._backdrop, extent=(0, width, height, 0))
        else:
            paths.invert_yaxis()
        paths.set(title="Path, while seen", xlabel="x (px)", ylabel="y (px)")
        for track_id, packed in self._rows.items():
            time_s, x, y, mean_c, max_c, score = np.array(packed).reshape(-1, 6).T
            (line,) = paths.plot(x, y, marker="o", markevery=[0])
            values = mean_c if self._radiometric else score
            chart.plot(time_s, values, color=line.get_color(), label=f"Track {track_id}")
            chart.plot(time_s, max_c, color=line.get_color(), linestyle=":")
        if self._radiometric:
            chart.set(title="Temperature: mean, and highest (dotted)", ylabel="°C")
        else:
            chart.set(title="Score (this source has no temperatures)", ylim=(0, 1.05))
        chart.set_xlabel("Time (s)")
        chart.grid(alpha=0.3)
        if 0 < len(self._rows) <= MAX_NAMED_TRACKS:
            figure.legend(loc="outside right upper")
        figure.savefig(path, dpi=110)


@contextlib.contextmanager
def track_plot(path: Path) -> Iterator[TrackPlot]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--plot needs a name that ends in {', '.join(SUFFIXES)}.")
    plot = TrackPlot()
    yield plot
    plot.save(path)
