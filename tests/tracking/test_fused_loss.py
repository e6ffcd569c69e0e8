"""Losing a target, admitting it, and finding it again."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np
import pytest

from heattrail import Box, Engine, Frame, start_tracker
from heattrail_drivers import open_source
from heattrail_drivers.sim import PanTiltHead
from support.discs import disc_box, disc_frame


def follow(frames, box):
    """The steps after the seed, by frame."""
    first, *rest = frames
    engine = Engine()
    engine.seed([first], box, "fused")
    engine.report()
    return {frame.index: engine.step(frame) for frame in rest}


def events(steps):
    return [event.type for step in steps.values() for event in step.events]


def assert_honest_and_back(run):
    hidden = [estimate.state for estimate, truth in run if truth.visible == 0]
    assert hidden.count("tracking") <= 0.1 * len(hidden)
    assert np.mean([estimate.state == "tracking" for estimate, _ in run[-20:]]) >= 0.9
    assert np.mean([estimate.box.iou(truth.box) for estimate, truth in run[-20:]]) > 0.4


@pytest.mark.parametrize(("scene", "seed"), [("decoy", 0), ("return", 1), ("shutter", 0)])
def test_it_comes_back_to_the_target_and_admits_when_it_is_hidden(scene, seed):
    with open_source(f"sim://{scene}?seed={seed}") as source:
        frames = iter(source)
        tracker = start_tracker("fused", next(frames), source.truth(0)[0].box)
        assert_honest_and_back([(tracker.update(f), source.truth(f.index)[0]) for f in frames])


def test_a_pan_tilt_head_steered_with_100_ms_of_lag_keeps_the_walker_near_the_centre():
    head, aim, centre = PanTiltHead(0), np.zeros(2), np.array([320, 240])
    frame, truth = head.look(0, *aim)
    tracker, run = start_tracker("fused", frame, truth.box), []
    errors = deque([np.zeros(2)] * 3)  # three frames are 100 ms
    for index in range(1, head.frames):
        aim = aim + 0.15 * errors.popleft()
        frame, truth = head.look(index, *aim)
        estimate = tracker.update(frame)
        errors.append((estimate.box.centre - centre) * (estimate.state != "lost"))
        run.append((estimate, truth))
    assert_honest_and_back(run)
    off_centre_px = [np.hypot(*(truth.box.centre - centre)) for _, truth in run]
    assert max(off_centre_px) < 100
    assert np.median(off_centre_px) < 30


@pytest.mark.parametrize("frames_are", ["frozen", "missing"])
def test_a_flat_field_correction_costs_neither_the_id_nor_an_event(frames_are):
    def scene(index, jump_k):
        # The other animal is as much cooler as the jump is high, so after it they swap levels.
        discs = [(40 + index, 100, 30 + jump_k), (200 - index / 2, 170, 28 + jump_k)]
        return disc_frame(discs, index, ground_c=10 + jump_k)

    before = [scene(index, 0) for index in range(30)]
    during = [replace(before[-1], index=index, time_s=index / 30) for index in range(30, 120)]
    after = [scene(index, 2) for index in range(120, 150)]
    steps = follow([*before, *during * (frames_are == "frozen"), *after], disc_box(40, 100))
    assert events(steps) == []
    if frames_are == "frozen":
        assert steps[100].tracks[0].state == "coasting"
    for index in (121, 149):
        (track,) = steps[index].tracks
        assert (track.id, track.state) == (1, "tracking")
        assert track.box.iou(disc_box(40 + index, 100)) > 0.7


def test_a_target_that_leaves_is_lost_in_two_seconds_and_no_warm_rock_takes_its_place():
    rock = (270, 150, 34)  # of the target's own size and temperature
    frames = [disc_frame([(200 + 3 * i, 120, 34), rock], i) for i in range(200)]
    steps = follow(frames, disc_box(200, 120))
    gone = 44  # the first frame with nothing of it in the picture
    assert steps[gone].tracks[0].state == "coasting"
    assert {steps[index].tracks[0].state for index in range(gone + 60, 200)} == {"lost"}
    assert max(step.tracks[0].box.area for step in steps.values()) < 1.3 * 24 * 24
    assert events(steps) == ["track.lost"]


def test_a_covered_lens_loses_the_target_until_it_is_clear():
    def frame(index):
        if 20 <= index < 120:
            return disc_frame([], index, ground_c=33)
        return disc_frame([(40 + index, 120, 34), (200, 40, 18, 30)], index)

    steps = follow(map(frame, range(150)), disc_box(40, 120))
    assert [steps[i].tracks[0].state for i in (21, 80, 149)] == ["coasting", "lost", "tracking"]
    assert steps[149].tracks[0].box.iou(disc_box(189, 120)) > 0.7


@pytest.mark.parametrize("radius", [3, 12])
def test_it_is_found_across_the_frame_and_not_in_a_newcomer_two_kelvin_cooler(radius):
    def frame(index):
        discs = [(60, 60, 34, radius)] if index < 20 else []
        discs += [(60 + index - 40, 60, 32, radius)] if index >= 40 else []
        discs += [(560, 420, 34, radius)] if index >= 110 else []
        return disc_frame(discs, index, size=(640, 480))

    steps = follow(map(frame, range(150)), disc_box(60, 60, radius))
    assert "tracking" not in {steps[index].tracks[0].state for index in range(20, 110)}
    assert steps[149].tracks[0].box.iou(disc_box(560, 420, radius)) > 0.6
    assert events(steps) == ["track.lost", "track.found"]


def texture(rng, width, height, low, high):
    coarse = rng.uniform(low, high, (height // 4, width // 4))
    return cv2.resize(coarse, (width, height))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("pace_px", "cover_pace_px"), [(0, -3), (1, -2), (1, 0)])
def test_in_8_bits_what_covers_the_target_does_not_take_its_box(pace_px, cover_pace_px, seed):
    """A passer-by or a pillar, of the target's own brightness, hides it wholly at frame 40."""
    rng = np.random.default_rng(seed)
    ground = texture(rng, 320, 120, 40, 90)
    target, cover = texture(rng, 16, 40, 130, 250), texture(rng, 24, 64, 130, 250)

    def left(index):
        return 150 + pace_px * (index - 40)

    def frame(index):
        pixels, cover_left = ground.copy(), 146 + cover_pace_px * (index - 40)
        pixels[40:80, left(index) : left(index) + 16] = target
        pixels[30:94, cover_left : cover_left + 24] = cover
        return Frame(rng.normal(pixels, 1).astype(np.uint8), index, index / 30)

    tracker = start_tracker("fused", frame(0), Box(left(0), 40, 16, 40))
    estimates = {index: tracker.update(frame(index)) for index in range(1, 85)}
    ious = {n: e.box.iou(Box(left(n), 40, 16, 40)) for n, e in estimates.items()}
    assert sum(e.state == "tracking" and ious[n] == 0 for n, e in estimates.items()) <= 3
    assert estimates[84].state == "tracking"
    assert ious[84] > 0.6
