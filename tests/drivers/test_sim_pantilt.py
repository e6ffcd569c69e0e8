"""A camera that turns sees the same world, moved by its aim."""

from functools import cache

import cv2
import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.sim import PanTiltHead, open_sim

CENTRE = np.array([320, 240])
head_of = cache(PanTiltHead)


def sky_share(frame):
    return np.mean(frame.temperatures_c() <= -30)


def test_following_the_walker_leads_past_a_pier_and_into_cold_sky():
    head, aim_px, visible = head_of(0), np.zeros(2), []
    first, target = head.look(0, *aim_px)
    assert target.box.centre == pytest.approx(CENTRE, abs=15)
    for index in range(0, head.frames, 5):
        frame, target = head.look(index, *aim_px)
        assert target.box.centre == pytest.approx(CENTRE, abs=30)
        aim_px += target.box.centre - CENTRE
        visible.append(target.visible)
    assert visible[0] == visible[-1] == 1
    assert 25 <= 5 * visible.count(0) <= 40
    assert abs(aim_px[0]) > 700
    assert sky_share(first) < 0.2 < 0.5 < sky_share(frame)


@pytest.mark.parametrize("aim_px", [(0.25, 0.0), (-30.5, 12.75), (41.0, -20.0)])
def test_the_picture_and_the_truth_move_by_the_aim_to_a_fraction_of_a_pixel(aim_px):
    (home, before), (turned, after) = head_of(0).look(0, 0, 0), head_of(0).look(0, *aim_px)
    assert np.subtract(before.box.centre, after.box.centre) == pytest.approx(aim_px)
    patch = home.temperatures_c()[140:340, 220:420].copy()
    guess = np.array([[1, 0, 220 - round(aim_px[0])], [0, 1, 140 - round(aim_px[1])]], np.float32)
    _, found = cv2.findTransformECC(patch, turned.temperatures_c(), guess, cv2.MOTION_TRANSLATION)
    assert (220, 140) - found[:, 2] == pytest.approx(aim_px, abs=0.05)


@pytest.mark.parametrize("tilt_stop_px", [-450, 150])
def test_the_head_rests_at_its_end_stops(tilt_stop_px):
    head, far_px = head_of(0), 1e4 * tilt_stop_px
    at_stop, beyond = head.look(0, far_px, tilt_stop_px), head.look(0, 2 * far_px, far_px)
    assert np.array_equal(at_stop[0].pixels, beyond[0].pixels)
    assert (at_stop[1], beyond[0].pixels.shape) == (beyond[1], (480, 640))
    assert head.look(0, far_px, 0.5)[0].pixels.shape == (480, 640)


def test_an_aim_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="finite"):
        head_of(0).look(0, float("nan"), 0)


def test_the_panning_camera_jerks_and_shakes_but_keeps_the_walker_in_the_picture():
    source = open_sim("sim://panning", SourceOptions())
    assert np.array_equal(source.frame(0).pixels, head_of(0).look(0, 0, 0)[0].pixels)
    boxes = [source.truth(index)[0].box for index in range(0, source.count_frames(), 2)]
    assert all(0 < box.x < 640 - box.w and 0 < box.y < 480 - box.h for box in boxes)
    steps_px = np.abs(np.diff([box.centre for box in boxes], axis=0))
    assert steps_px[:, 0].max() > 30
    assert np.median(steps_px[:, 1]) > 1
    assert sky_share(source.frame(source.count_frames() - 1)) > 0.5
