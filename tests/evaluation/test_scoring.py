import itertools
import weakref
from dataclasses import replace

import numpy as np
import pytest

from heattrail import Box, Estimate, Frame, InputError, State
from heattrail.evaluation import LabelledSequence, evaluate, plan_runs

TRUTH = Box(0, 0, 10, 10)


def sequence(boxes, **fields):
    """Each frame's grey is its index, plus 100 from x = 10 on."""

    def read(start, stop):
        for index in range(start, stop):
            pixels = np.full((60, 60), index, np.uint8)
            pixels[:, 10:] += 100
            yield Frame(pixels, index, index * 7.0)

    return LabelledSequence("test", 60, 60, boxes, read, **fields)


class Scripted:
    def __init__(self, estimates):
        self.estimates, self.frames = iter(estimates), []

    def update(self, frame):
        self.frames.append((int(frame.pixels[0, 0]), frame.time_s))
        return next(self.estimates)


def tracking(box):
    return Estimate(box, State.TRACKING, 1.0)


def stays(_, box):
    return Scripted(itertools.repeat(tracking(box)))


def scores(labelled, start, **options):
    four_ms_a_call = itertools.count(0, 0.004).__next__
    return evaluate(labelled, {"t": start}, four_ms_a_call, **options).scores("t")


def ends(runs):
    return [(run.indices[0], run.indices[-1]) for run in runs]


def test_there_are_four_runs_or_one():
    assert ends(plan_runs(sequence([TRUTH] * 10))) == [(0, 9), (3, 9), (9, 0), (6, 0)]
    assert ends(plan_runs(sequence([TRUTH] * 10), once=True)) == [(0, 9)]


def test_a_run_starts_on_the_next_frame_that_can_seed_it():
    boxes = [None, Box(59, 0, 10, 10), TRUTH, None, TRUTH, TRUTH, TRUTH, TRUTH, TRUTH, None]
    runs = plan_runs(sequence(boxes, partly_hidden=frozenset({6})))
    assert ends(runs) == [(2, 9), (4, 9), (8, 0), (5, 0)]


def test_a_single_label_is_too_few():
    with pytest.raises(InputError, match="nothing to score"):
        plan_runs(sequence([None, TRUTH, None]))


def test_metrics_agree_with_values_worked_out_by_hand():
    answers = [
        tracking(TRUTH),  # IoU 1
        Estimate(Box(5, 0, 10, 10), State.COASTING, 0),  # IoU 1/3, 5 px off, half alike
        tracking(Box(12, 16, 10, 10)),  # IoU 0, 20 px off
        Estimate(Box(30, 40, 10, 10), State.LOST, 0),  # IoU 0, 50 px off
        tracking(TRUTH),  # hidden
        *[Estimate(TRUTH, State.LOST, 0)] * 3,  # hidden
    ]
    moving = sequence([TRUTH] * 5 + [None] * 4)
    still = replace(moving, read=lambda start, stop: list(moving.read(0, 1)) * (stop - start))
    got = scores(still, lambda *_: Scripted(answers), once=True)
    assert got.iou == pytest.approx(1 / 3)
    assert got.success == (0.5,) * 7 + (0.25,) * 13 + (0,)
    assert got.success_auc == pytest.approx(6.75 / 21)
    assert got.precision == (0.25,) * 5 + (0.5,) * 15 + (0.75,) * 30 + (1,)
    assert got.precision_20px == 0.75
    assert got.centre_difference_px == (0 + 5 + 28 + 70) / 4
    assert got.similarity == pytest.approx((1 + 0.5**0.5) / 4)
    assert (got.tracking_off_target, got.tracking_while_hidden) == (0.25, 0.25)
    assert got.fps == pytest.approx(250)


def test_runs_count_the_same_whatever_their_length():
    got = scores(sequence([TRUTH] * 5 + [Box(20, 20, 10, 10)]), stays)
    assert got.iou == pytest.approx((4 / 5 + 2 / 3 + 0 + 1) / 4)
    assert got.tracking_while_hidden is None


def test_a_long_backward_run_has_growing_times_and_holds_few_frames():
    small, alive, most = sequence([TRUTH] * 30), weakref.WeakValueDictionary(), []

    def read(start, stop):
        for frame in small.read(start, stop):
            alive[id(frame.pixels)] = frame.pixels
            most.append(len(alive))
            yield frame

    trackers = []

    def start(frame, box):
        trackers.append(stays(frame, box))
        return trackers[-1]

    scores(replace(small, width=4096, height=4096, read=read), start)
    assert trackers[2].frames == [(29 - step, round(step / 30, 9)) for step in range(1, 30)]
    assert max(most) < 10
