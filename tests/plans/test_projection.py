import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import Ground
from heattrail_service.plans import projection
from support import yard

LEVEL = Ground(height_m=3, tilt_deg=0, hfov_deg=60).view((640, 480))  # its horizon is row 240


@settings(max_examples=15)
@given(st.floats(1, 200), st.floats(0, 90), st.floats(5, 120), st.floats(-20, 20))
def test_the_grids_lines_lie_on_whole_steps(height_m, tilt_deg, hfov_deg, roll_deg):
    ground = Ground(height_m=height_m, tilt_deg=tilt_deg, hfov_deg=hfov_deg, roll_deg=roll_deg)
    view = ground.view((640, 480))
    step_m, minor, major = projection.grid(view)
    assert bool(minor and major) == bool(view.field_of_view())
    for lines, every in (minor, 1), (major, projection.MAJOR_EVERY):
        for line in lines:
            ends = np.array([view.to_ground(*line[:2]), view.to_ground(*line[2:])]) / step_m / every
            assert np.abs(ends - ends[0].round()).max(axis=0).min() < 0.2


def test_a_rule_that_reaches_into_the_sky_keeps_its_part_on_the_ground():
    near = [LEVEL.to_ground(100, 400), LEVEL.to_ground(500, 400)]
    points = [(100, 400), (100, 100), (500, 100), (500, 400)]
    zone = projection.outline_m(LEVEL, points, is_closed=True)
    assert [zone[0], zone[3]] == near
    assert min(zone[1][1], zone[2][1]) > 500
    assert projection.outline_m(LEVEL, points[:2], is_closed=False) == zone[:2]
    assert projection.outline_m(LEVEL, points[1:3], is_closed=False) == []


def test_the_map_keeps_every_second_and_counts_an_overlap_once():
    seconds = np.random.default_rng(0).random((64, 32))
    _, cells = projection.traffic_map([(yard.VIEW, seconds)], 0.5)
    assert np.sum(cells, axis=0)[2] == pytest.approx(seconds.sum(), rel=1e-3)
    assert projection.traffic_map([(yard.VIEW, seconds)] * 2, 0.5)[1] == cells
    cell_m, cells = projection.traffic_map([(yard.VIEW, seconds)], 0.02)
    assert cell_m > 0.02
    assert len(cells) <= projection.MAX_MAP_CELLS
