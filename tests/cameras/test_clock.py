"""A camera's stamps time its frames, unless they cannot be right."""

import itertools

import numpy as np
import pytest

from heattrail_drivers import open_source
from heattrail_drivers.live import clock
from heattrail_drivers.live.camera import Grab
from heattrail_drivers.live.frame_queue import Arrival
from support.network import loopback_only
from support.rtsp import raw_camera

TRUE_S = np.arange(900) / 9


def steps_s(stamps_s, arrivals_s=TRUE_S):
    frames = [Arrival(Grab(None, s), 0, a, None) for s, a in zip(stamps_s, arrivals_s, strict=True)]
    return np.array(
        list(itertools.starmap(clock.CameraClock("cam").step_s, itertools.pairwise(frames)))
    )


@pytest.mark.parametrize(
    "stamps_s",
    [
        TRUE_S * 9 / 25,
        TRUE_S / 90,
        TRUE_S - (np.arange(900) % 10 == 9),
        TRUE_S + (np.arange(900) % 50 == 9),
    ],
    ids=["another rate", "another unit", "early now and then", "late now and then"],
)
def test_a_clock_that_is_slow_or_jumps_about_soon_gives_way_to_arrival(stamps_s, caplog):
    assert steps_s(stamps_s)[90:] == pytest.approx(1 / 9)
    assert caplog.text.count("timed by arrival") == 1


def test_a_sound_clock_outlasts_jitter_stalls_drift_and_being_set(caplog):
    arrivals_s = TRUE_S * 1.001 + np.random.default_rng(0).uniform(0, 0.1, 900)
    for stall in range(50, 900, 100):
        arrivals_s[stall] += 3.5
    steps = steps_s(TRUE_S - 3600 * (TRUE_S > 45), np.maximum.accumulate(arrivals_s))
    assert np.count_nonzero(abs(steps - 1 / 9) > 1e-6) == 1
    assert not caplog.text


def test_it_counts_again_once_a_congested_link_catches_up():
    delays_s = np.interp(TRUE_S, [10, 25, 35], [0, 8, 0])
    assert steps_s(TRUE_S, TRUE_S + delays_s)[9 * 30 :] == pytest.approx(1 / 9)


def test_a_source_then_keeps_real_time(monkeypatch):
    monkeypatch.setattr(clock, "MOST_LAG_S", 0.1)
    with (
        loopback_only(),
        raw_camera([np.zeros((8, 8), np.uint16)], fps=200, speed=0.1) as camera,
        open_source(camera) as source,
    ):
        first, *_, last = itertools.islice(source.shots(), 10, 30)
    passed_s = (last.arrived - first.arrived).total_seconds()
    assert last.time_s - first.time_s == pytest.approx(passed_s, rel=0.3)
