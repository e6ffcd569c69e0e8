"""Simulated nights: warm animals that cross a mottled field, small and at a low rate."""

import copy
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import tifffile

from heattrail import Frame
from heattrail_drivers.recorder import Recorder
from heattrail_tools.survey.finding import Search
from heattrail_tools.survey.job import Survey
from heattrail_tools.survey.recordings import SurveySettings
from heattrail_tools.survey.state import open_cache
from heattrail_tools.survey.watching import PieceTracker
from heattrail_tools.survey.workers import Workers
from heattrail_tools.survey.writing import Outputs, write_all
from support.discs import CENTIKELVIN, disc_celsius, to_counts

WIDTH, HEIGHT, FPS, RADIUS_PX = 96, 72, 3, 5
DUSK = datetime(2025, 6, 1, 21, tzinfo=UTC)
LEFT, RIGHT = -RADIUS_PX, WIDTH + RADIUS_PX

_MOTTLE_K = 4 * cv2.GaussianBlur(np.random.default_rng(0).normal(size=(HEIGHT, WIDTH)), (0, 0), 3)


@dataclass
class Animal:
    course: list  # of (seconds, x)
    y: float = 36
    celsius: float = 30

    @property
    def span_s(self):
        return self.course[0][0], self.course[-1][0]

    @property
    def path_px(self):
        return np.abs(np.diff(np.clip([x for _, x in self.course], 0, WIDTH))).sum()

    def discs(self, time_s):
        if not self.span_s[0] <= time_s <= self.span_s[1]:
            return []
        x = np.interp(time_s, *zip(*self.course, strict=True))
        return [(x, self.y, self.celsius, RADIUS_PX)]


def crossing(start_s, seconds=16, **traits):
    return Animal([(start_s, LEFT), (start_s + seconds, RIGHT)], **traits)


def frames(animals, start_s, end_s, day=0, ground_c=10.0):
    for index in range(round(start_s * FPS), round(end_s * FPS)):
        time_s = index / FPS
        discs = [disc for animal in animals for disc in animal.discs(time_s)]
        celsius = disc_celsius(discs, size=(WIDTH, HEIGHT), ground_c=ground_c, seed=[day, index])
        celsius += _MOTTLE_K * (celsius < ground_c + 0.5) + 0.001 * time_s
        recorded_at = DUSK + timedelta(days=day, seconds=time_s)
        yield Frame(to_counts(celsius), index, time_s, CENTIKELVIN, recorded_at)


def record(path, shown, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with Recorder(path, **options) as recorder:
        for frame in shown:
            recorder.add(frame)
    return path


def write_stack(path, shown):
    """With no calibration and no times."""
    tifffile.imwrite(path, np.stack([frame.pixels for frame in shown]), photometric="minisblack")
    return path


class InProcess(Workers):
    """Does each job at once, and lists the first frame of each piece."""

    def __init__(self, stop_after=None):
        super().__init__(1)
        self.starts, self._stop_after = [], stop_after

    def start(self, key, job, *arguments):
        self._job = job
        self.call_again(key, *arguments)

    def call_again(self, key, *arguments):
        if isinstance(self._job, PieceTracker):
            if len(self.starts) == self._stop_after:
                raise KeyboardInterrupt
            self.starts.append(arguments[0].start)
        self._busy[key] = copy.deepcopy(self._job(*arguments))

    def finish(self):
        return self._busy.popitem()


def survey(path, table, workers=None, *, every_s=1.0, merge_gap_s=10):
    """As the command does it, without the cost of new processes."""
    outputs, settings = Outputs.beside(table), SurveySettings("warm", {}, {}, every_s)
    with open_cache(table) as cache:
        quiet = lambda *_: nullcontext(int)  # noqa: E731
        job = Survey(settings, cache, workers or InProcess(), quiet, outputs.thumbnails)
        report = job.run(Search([path], []), merge_gap_s=merge_gap_s, join=True)
        write_all(report, outputs, cache)
    return report
