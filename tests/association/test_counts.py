"""Scenes whose true count is known: random rates, sizes, speeds, gaps and entry sides."""

import math
from collections import Counter
from itertools import pairwise

import cv2
import numpy as np
import pytest

from heattrail import Box, Engine, Frame, State
from heattrail.detection import Detection
from heattrail.rules import Line, RuleEvent
from heattrail_drivers import open_source
from heattrail_drivers.labels.mot import read_detections
from support import needs
from support.identities import started

GATE = Line("gate", ((160, 240), (160, 0)))


def crossings(engine, steps):
    engine.conclude_rules()
    events = [event for step in [*steps, engine.report()] for event in step.events]
    return Counter(event.direction for event in events if isinstance(event, RuleEvent))


class Procession:
    """Identical bodies that cross a 240×240 picture one after the other, all the same way."""

    SIZE, COUNT = 240, 4

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.fps = float(rng.choice([1, 2, 3, 5, 9, 15, 30, 60]))
        side = math.exp(rng.uniform(math.log(5), math.log(50)))
        aspect = rng.uniform(0.6, 1.4)
        self.w, self.h = max(side * aspect, 4), max(side / aspect, 4)
        # It takes from 7 to 90 frames to cross, and at most 12 s.
        crossing_s = min(math.exp(rng.uniform(math.log(7), math.log(90))) / self.fps, 12)
        self.speed_px_s = min(self.SIZE / crossing_s, max(10 * side, 30 * self.fps * (side < 14)))
        self.is_vertical, self.is_backward = rng.random(2) < 0.5
        self.length = self.h if self.is_vertical else self.w
        self.period_s = (self.SIZE + self.length) / self.speed_px_s + rng.uniform(0.3, 3)
        self.lane = rng.uniform(60, 180)
        self.times_s = np.arange(0, 2 + self.COUNT * self.period_s, 1 / self.fps).tolist()
        # Drawn so that they cross to its right.
        ends = [(120, 240), (120, 0)] if not self.is_vertical else [(0, 120), (240, 120)]
        self.gate = Line("gate", tuple(ends[::-1] if self.is_backward else ends))
        self._ground = cv2.GaussianBlur(rng.normal(0, 300, (240, 240)), (0, 0), 4) + 8000

    def box(self, time_s):
        number, since_s = divmod(time_s - 2, self.period_s)
        along = since_s * self.speed_px_s - self.length / 2
        along = self.SIZE - along if self.is_backward else along
        centre = (self.lane, along) if self.is_vertical else (along, self.lane)
        box = Box.around(*centre, self.w, self.h).clipped(self.SIZE, self.SIZE)
        return box if 0 <= number < self.COUNT and box.area else None

    def frames(self):
        noise = self.rng.normal(0, 5, (300, 240))
        for index, time_s in enumerate(self.times_s):
            counts = self._ground.copy()
            if box := self.box(time_s):
                counts[box.region(240, 240)] = 8400
            counts += noise[self.rng.integers(60) :][:240]
            yield Frame(counts.astype(np.uint16), index, time_s)

    def detections(self, time_s):
        if (box := self.box(time_s)) is None:
            return []
        dx, dy = self.rng.normal(0, 0.03, 2) * (self.w, self.h)
        return [Detection(box.moved(dx, dy), self.rng.uniform(0.6, 0.95))]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("given", ["boxes", "boxes and pictures", "pictures"])
def test_each_body_of_a_procession_has_one_id_and_crosses_once(given, seed):
    scene = Procession(seed)
    engine = Engine("warm" if given == "pictures" else None, rules=[scene.gate])
    if given == "boxes":
        steps = [engine.step_unseen(n, t, scene.detections(t)) for n, t in enumerate(scene.times_s)]
    elif given == "pictures":
        steps = [engine.step(frame) for frame in scene.frames()]
    else:
        steps = [engine.step(frame, scene.detections(frame.time_s)) for frame in scene.frames()]
    assert (len(started(steps)), crossings(engine, steps)) == (scene.COUNT, {"right": scene.COUNT})


@pytest.mark.parametrize("seed", range(12))
def test_thirty_specks_that_outrun_their_own_length_count_as_thirty(seed):
    rng = np.random.default_rng(seed)
    fps, sides = rng.choice([9, 30, 60]), rng.uniform(4, 14, 30)
    headings = rng.uniform(-0.25, 0.25, 30)
    steps_px = rng.uniform(10, 35, (30, 1)) * np.c_[np.cos(headings), np.sin(headings)]
    entries, first_frames = np.c_[np.zeros(30), rng.uniform(90, 390, 30)], rng.integers(0, 60, 30)
    engine, steps = Engine(rules=[Line("gate", ((320, 480), (320, 0)))]), []
    for index in range(130):
        places = entries + steps_px * (index - first_frames[:, None]) + rng.normal(0, 0.5, (30, 2))
        found = [
            Detection(Box.around(x, y, side, side), 0.9)
            for (x, y), side in zip(places, sides, strict=True)
            if 0 <= x < 640 and 0 <= y < 480
        ]
        steps.append(engine.step_unseen(index, index / fps, found))
    assert (len(started(steps)), crossings(engine, steps)) == (30, {"right": 30})


@pytest.mark.parametrize(
    ("video", "boxes"),
    [
        ("one_way/oneway.mp4", None),
        ("one_way/oneway.mp4", "one_way/det.txt"),
        ("low_rate/walk2.mp4", None),
        ("low_rate/walk3.mp4", None),
        ("low_rate/walk3.mp4", "low_rate/det3.txt"),
        ("edge_twice/walkers.mp4", None),
    ],
)
def test_six_people_who_walk_right_are_six(video, boxes):
    engine = Engine(None if boxes else "warm", rules=[GATE])
    found = boxes and read_detections(needs.data(f"cases/{boxes}"))
    with open_source(needs.data(f"cases/{video}")) as source:
        steps = [engine.step(f, found.get(f.index, []) if found else None) for f in source]
    assert (len(started(steps)), crossings(engine, steps)) == (6, {"right": 6})


@pytest.mark.parametrize("first", [0, 3])
def test_pets09_at_one_frame_a_second_counts_within_two(first):
    labels = np.loadtxt(needs.data("multi/PETS09-S2L1/gt/gt.txt"), delimiter=",")
    engine, steps = Engine(rules=[Line("gate", ((550, 576), (550, 0)))]), []
    for index, frame in enumerate(range(1 + first, 796, 7)):
        found = [Detection(Box(*row[2:6]), 1.0) for row in labels[labels[:, 0] == frame].tolist()]
        steps.append(engine.step_unseen(index, float(index), found))
    counts = crossings(engine, steps)
    assert (counts["right"], counts["left"]) == pytest.approx((15, 19), abs=2)


def test_no_id_jumps_from_one_bat_to_another_far_away():
    engine, paths = Engine("warm"), {}
    with open_source(needs.data("wildlife/bats.mp4")) as source:
        for frame in source:
            for track in engine.step(frame).tracks:
                if track.state is State.TRACKING:
                    paths.setdefault(track.id, []).append((frame.index, track.box.centre))
    assert len(paths) > 60
    for path in paths.values():
        for (then, there), (now, here) in pairwise(path):
            assert math.dist(there, here) < min(70 * (now - then), frame.width / 4)
