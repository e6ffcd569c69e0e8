from types import SimpleNamespace

import numpy as np
import pytest

from heattrail import Box, Frame, State
from heattrail.detection import Detection
from heattrail_tools.evaluation.centroid import CentroidKalman


def car(index):
    return Box(10 + 4 * index, 50, 30, 20)


def frame(index):
    return Frame(np.zeros((4, 4), np.uint8), index, index / 30)


def detect(shown):
    others = [Detection(Box(40, 150, 30, 20), 0.99), Detection(car(shown.index).moved(9, 0), 0.2)]
    return others if 15 <= shown.index < 20 else [*others, Detection(car(shown.index), 0.8)]


def test_it_keeps_to_its_own_car_and_coasts_while_that_is_not_detected():
    tracker = CentroidKalman(SimpleNamespace(detect=detect), frame(0), car(0))
    estimates = {index: tracker.update(frame(index)) for index in range(1, 25)}
    assert [i for i, e in estimates.items() if e.state is State.COASTING] == list(range(15, 20))
    for index in (14, 19, 24):
        assert tuple(estimates[index].box) == pytest.approx(tuple(car(index)), abs=0.1)
