from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import Box, Checkpoint, Engine, Frame, LinearCalibration, UnitCalibration
from heattrail.rules import TemperatureAlarm
from heattrail_drivers import open_source

MOTOR = TemperatureAlarm("motor", ((10, 10), (30, 10), (10, 30)), above_c=80, for_s=2)
ALARM, CLEAR = "temperature.alarm", "temperature.clear"
COVERED = None


def frame_of(temps_c, as_counts=True, **fields):
    if not as_counts:
        return Frame(temps_c.astype(np.float32), calibration=UnitCalibration("celsius"), **fields)
    counts = ((temps_c + 273.15) * 100).round().astype(np.uint16)
    return Frame(counts, calibration=LinearCalibration(0.01), **fields)


class Bench:
    def __init__(self, rule=MOTOR, fps=10, alarms_on=()):
        self.engine = Engine(rules=[rule], checkpoint=Checkpoint(alarms_on=alarms_on))
        self.fps, self.time_s, self.said, self.times_s = fps, 0.0, [], []
        self._noise = np.random.default_rng(0)

    def heat(self, temp_c, seconds, in_ffc=False):
        for _ in range(round(seconds * self.fps)):
            self._temps_c = self._noise.normal(20, 0.05, (40, 40))
            if temp_c is not COVERED:
                self._temps_c[12:14, 12:14] += temp_c - 20
                self._temps_c[25:35, 25:35] += 5  # scenery
            self.freeze(1 / self.fps, in_ffc)
        return self

    def freeze(self, seconds, in_ffc=False):
        for _ in range(round(seconds * self.fps)):
            step = self.engine.step(frame_of(self._temps_c, time_s=self.time_s, in_ffc=in_ffc))
            self.state = step.rules[0]
            self.said += [event.type for event in step.events]
            self.times_s += [self.time_s] * len(step.events)
            self.time_s += 1 / self.fps
        return self


def reading(temps_c, as_counts=True, rule=MOTOR):
    return Engine(rules=[rule]).step(frame_of(temps_c, as_counts)).rules[0].temp_c


@pytest.mark.parametrize("fps", [1, 9, 30])
def test_an_alarm_waits_for_its_time_and_clears_well_below(fps):
    bench = Bench(fps=fps).heat(70, 1).heat(85, 1).heat(70, 1).heat(85, 3)
    for _ in range(2):
        bench.heat(79.5, 3).heat(80.5, 3)
    assert bench.heat(70, 3).said == [ALARM, CLEAR]
    assert bench.times_s == pytest.approx([5, 20])


def test_a_flickering_flame_alarms():
    bench = Bench()
    for _ in range(10):
        bench.heat(200, 0.3).heat(60, 0.1)
    assert bench.said == [ALARM]


@pytest.mark.parametrize("as_counts", [True, False])
def test_one_pixel_is_ignored_and_two_are_not_and_nor_is_heat_outside(as_counts):
    temps_c = np.full((40, 40), 20.0)
    temps_c[15, 15] = temps_c[25:29, 25:29] = temps_c[:10] = temps_c[:, :10] = 300
    assert reading(temps_c, as_counts) == pytest.approx(20, abs=0.01)
    temps_c[16, 15] = 90
    assert reading(temps_c, as_counts) == pytest.approx(90, abs=0.01)


def test_pixels_without_a_reading_neither_hide_heat_nor_clear_an_alarm():
    temps_c = np.full((40, 40), np.nan)
    engine = Engine(rules=[MOTOR], checkpoint=Checkpoint(alarms_on=("motor",)))
    for second in range(9):
        step = engine.step(frame_of(temps_c, False, time_s=second))
        assert (step.events, step.rules[0].alarm_on, step.rules[0].temp_c) == ((), True, None)
        assert step.rules[0].problem
    temps_c[12, 12:14] = 95
    assert reading(temps_c, False) == 95


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(-9, 30),
    st.integers(-9, 30),
    st.integers(12, 30),
    st.integers(12, 30),
    st.integers(0),
)
def test_the_reading_is_the_best_pair_of_pixels_inside(x, y, w, h, seed):
    temps_c = np.random.default_rng(seed).uniform(0, 300, (40, 40))
    rule = replace(MOTOR, points=((x, y), (x + w, y), (x + w, y + h), (x, y + h)))
    inside = temps_c[max(y, 0) : y + h, max(x, 0) : x + w]
    pairs = [min(pair) for row in [*inside, *inside.T] for pair in pairwise(row)]
    assert reading(temps_c, True, rule) == pytest.approx(max(pairs), abs=0.01)
    assert reading(temps_c, False, rule) == pytest.approx(max(pairs), abs=0.01)


@pytest.mark.parametrize("shown_as", ["flagged", "frozen", "missing"])
@pytest.mark.parametrize(("before_c", "after_c", "said"), [(79, 81, []), (80.3, 78.3, [ALARM])])
def test_a_flat_field_correction_neither_raises_nor_clears(shown_as, before_c, after_c, said):
    bench = Bench().heat(before_c, 3)
    if shown_as == "missing":
        bench.time_s += 3
    else:
        bench.freeze(3, in_ffc=shown_as == "flagged")
    assert bench.heat(after_c, 4).heat(before_c, 3).said == said


def test_a_frozen_glitch_or_the_shutters_own_heat_is_no_alarm_but_a_fire_still_is():
    bench = Bench().heat(70, 1).heat(120, 0.2).freeze(3).heat(70, 1).heat(120, 3, in_ffc=True)
    assert bench.heat(70, 1).said == []
    assert bench.heat(120, 2.2).said == [ALARM]


def test_the_simulated_shutter_raises_no_alarm():
    sky = TemperatureAlarm("sky", ((0, 0), (99, 0), (99, 20), (0, 20)), above_c=99)
    with open_source("sim://shutter?seed=1") as source:
        frames = [shot.decode() for shot in source.shots() if shot.index % 6 == 0]
    before_c = Engine(rules=[sky]).step(frames[0]).rules[0].temp_c
    engine = Engine(rules=[replace(sky, above_c=before_c + 1)])
    steps = [engine.step(frame) for frame in frames]
    assert steps[-1].rules[0].temp_c > before_c + 1
    assert not any(step.events for step in steps)


def test_an_alarm_from_an_earlier_engine_is_not_repeated_and_clears():
    assert Bench(alarms_on=["motor"]).heat(90, 5).heat(20, 3).said == [CLEAR]


def test_changing_a_rule_clears_its_alarm_and_starts_afresh():
    bench = Bench().heat(90, 3)
    bench.engine.set_rules([replace(MOTOR, above_c=85)])
    assert bench.heat(90, 3).said == [ALARM, CLEAR, ALARM]


@pytest.mark.parametrize("for_s", [0.5, 20])
@pytest.mark.parametrize(
    ("fps", "seen_s", "missing_s"), [(9, 4, 0.45), (30, 1, 0.5), (30, 0.07, 1), (9, 11, 0.6)]
)
def test_lost_frames_hold_an_alarm_off_for_seconds_at_most(fps, seen_s, missing_s, for_s):
    bench = Bench(replace(MOTOR, for_s=for_s), fps).heat(70, 1)
    while bench.time_s < for_s + 10:
        bench.time_s += missing_s
        bench.heat(82.5, seen_s)
    assert bench.said == [ALARM]
    assert 1 + for_s <= bench.times_s[0] <= 1 + for_s + 6.5


def test_a_correction_flag_that_sticks_holds_no_alarm_off():
    assert Bench().heat(70, 1).heat(82.5, 12, in_ffc=True).said == [ALARM]


@pytest.mark.parametrize("fps", [0.5, 9])
@pytest.mark.parametrize("covered_s", [3, 30])
def test_an_alarm_stays_on_under_a_cover_until_the_motor_is_seen_cool(fps, covered_s):
    bench = Bench(fps=fps).heat(90, 6).heat(COVERED, covered_s)
    if covered_s == 30:
        assert ("covered" in bench.state.problem, bench.state.temp_c) == (True, None)
    assert bench.heat(90, 6).said == [ALARM]
    assert bench.heat(COVERED, covered_s).heat(30, 8).said == [ALARM, CLEAR]


def in_a_workshop(seconds, seen):
    """`seen(time_s, scene)` may alter the picture. The motor is at 95 °C."""
    rule, noise = (
        replace(MOTOR, points=((60, 40), (100, 40), (100, 80), (60, 80))),
        np.random.default_rng(0),
    )
    scene = 15 + noise.normal(0, 2, (12, 16)).repeat(10, axis=0).repeat(10, axis=1)
    scene[30:90, 70:90] = 95
    engine, said = Engine(rules=[rule]), []
    for time_s in np.arange(0, seconds, 0.5):
        temps_c = seen(time_s - 5, scene) + noise.normal(0, 0.04, scene.shape)
        step = engine.step(frame_of(temps_c, time_s=time_s))
        said += [event.type for event in step.events]
    return said, step.rules[0].problem


COLUMNS = np.arange(160)
VEILS = {
    "slow fog": lambda s, scene: scene + (15 - scene) * np.clip(s / 30, 0, 1),
    "thin fog": lambda s, scene: scene + (15 - scene) * np.clip(s / 5, 0, 0.4),
    "a bag": lambda s, scene: scene + (15 - scene) * 0.9 * (s > 0),
    "an open strip": lambda s, scene: np.where((s > 0) & (COLUMNS > 12), 15, scene),
    "slid on": lambda s, scene: np.where(32 * s > COLUMNS, 15, scene),
}


@pytest.mark.parametrize("veil", VEILS)
def test_fog_or_a_cover_that_leaves_some_detail_clears_nothing(veil):
    said, problem = in_a_workshop(60, VEILS[veil])
    assert (said, "lens" in problem) == ([ALARM], True)
    lifted = in_a_workshop(
        30, lambda s, scene: VEILS[veil](s, scene) if s < 15 else scene.clip(max=30)
    )
    assert lifted == ([ALARM, CLEAR], None)


def test_a_scene_that_stays_faded_is_believed_after_two_minutes():
    assert in_a_workshop(135, VEILS["a bag"]) == ([ALARM, CLEAR], None)


@pytest.mark.parametrize(("motor_c", "contrast"), [(77, 1), (30, 1), (30, 0.5)])
def test_a_motor_that_cools_clears_at_once_even_in_a_duller_scene(motor_c, contrast):
    def seen(time_s, scene):
        return scene if time_s < 0 else 15 + (scene.clip(max=motor_c) - 15) * contrast

    assert in_a_workshop(8, seen) == ([ALARM, CLEAR], None)


@pytest.mark.parametrize(("later_c", "said"), [(20, [ALARM, CLEAR]), (21, [ALARM])])
def test_a_plain_wall_is_told_from_a_cover_by_its_own_temperature(later_c, said):
    engine, noise, events = Engine(rules=[MOTOR]), np.random.default_rng(0), []
    for index in range(100):
        temps_c = noise.normal(20 if index < 30 else later_c, 0.05, (40, 40))
        temps_c[12:16, 12:16] += 70 * (index < 30)
        events += engine.step(frame_of(temps_c, time_s=index / 10)).events
    assert [event.type for event in events] == said


def test_a_source_that_repeats_one_picture_is_a_problem_until_it_moves_again():
    bench = Bench().heat(70, 1).freeze(7)
    assert ("repeats" in bench.state.problem, bench.state.temp_c) == (True, None)
    assert bench.heat(70, 0.1).state.problem is None


@pytest.mark.parametrize("seed", range(6))
def test_a_hot_motor_has_its_alarm_on_or_a_problem_whatever_happens(seed):
    random = np.random.default_rng(seed)
    bench = Bench(fps=int(random.choice([2, 9]))).heat(82, 3)
    for _ in range(25):
        seconds, what = random.uniform(0.5, 8), random.integers(6)
        if what == 0:
            assert bench.engine.interrupt("the camera is lost").rules[0].problem
        elif what == 1:
            bench.engine = Engine(rules=[MOTOR], checkpoint=bench.engine.checkpoint())
        bench.time_s += seconds * (what <= 2)
        bench.heat(COVERED if what == 3 else 82, seconds, in_ffc=what == 4)
        bench.freeze(seconds * (what == 5))
        assert bench.state.alarm_on
    assert bench.said == [ALARM]


def test_a_saturated_reading_is_flagged_and_alarms():
    engine, counts = Engine(rules=[MOTOR]), np.full((40, 40), 29315, np.uint16)
    counts[12:18, 12:18] = 65535
    frames = [Frame(counts, n, n, LinearCalibration(0.01)) for n in range(3)]
    (event,) = [event for frame in frames for event in engine.step(frame).events]
    assert (event.type, event.saturated) == (ALARM, True)
    assert engine.seed(frames[-1], Box(10, 10, 10, 10)).saturated
    assert not Bench().heat(90, 1).state.saturated


def test_the_area_scales_with_the_picture():
    temps_c = np.full((40, 40), 20.0)
    temps_c[12:14, 12:14] = 90
    corners = tuple((x * 2000, y * 2000) for x, y in MOTOR.points)
    rule = replace(MOTOR, points=corners, size=(80_000, 80_000))
    assert reading(temps_c, rule=rule) == pytest.approx(90, abs=0.01)
