import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import Box, Engine, Frame, RuleEvent, State
from heattrail.detection import Detection
from heattrail.rules import Limits, Line, Zone
from support.ruling import Script

CORNERS = ((100, 200), (300, 200), (300, 480), (100, 480))
YARD = Zone("yard", CORNERS, dwell_s=10)
CAR = [Detection(Box(150, 300, 100, 50), 0.9)]
VISIT = ["zone.entered", "zone.left"]


def rule_events(steps):
    return [event for step in steps for event in step.events if isinstance(event, RuleEvent)]


def parked(engine, start_s=0):
    return [engine.step_unseen(n, start_s + n / 10, CAR) for n in range(10)]


def test_a_visit_has_an_entry_one_dwell_and_an_exit():
    script = Script(YARD).walk((0, 300), (400, 300), 40)
    assert script.said == ["zone.entered", "zone.dwell", "zone.left"]
    assert script.times_s == pytest.approx([10.8, 20, 30.8], abs=0.1)
    assert script.events[-1].dwell_s == pytest.approx(20, abs=0.1)


def test_a_car_parked_for_twenty_minutes_enters_once_though_detection_drops_out():
    engine = Engine(rules=[Zone("yard", CORNERS, dwell_s=1000)])
    steps = [engine.step_unseen(n, n / 2, CAR if n % 120 < 114 else []) for n in range(2400)]
    assert sum(not step.tracks for step in steps) > 65
    assert all(step.rules[0].track_ids == (1,) for step in steps[10:])
    entered, dwell = rule_events(steps)
    assert (entered.type, dwell.type) == ("zone.entered", "zone.dwell")
    assert dwell.dwell_s == pytest.approx(1000, abs=4)


def test_predictions_neither_enter_nor_dwell_nor_leave():
    script = Script(YARD).wait((50, 300), 1).walk((50, 300), (200, 300), 2, state=State.COASTING)
    assert script.said == []
    script.wait((200, 300), 1).walk((200, 300), (400, 300), 15, state=State.COASTING)
    assert script.said == ["zone.entered"]


def test_a_seeded_track_that_stays_lost_does_not_occupy_the_zone_for_ever():
    script = Script(YARD).wait((200, 300), 1).wait((200, 300), 11, state=State.LOST)
    assert script.said == VISIT
    assert script.events[-1].dwell_s == pytest.approx(1)


@pytest.mark.parametrize("foot_y", [479, 480, 520])
@pytest.mark.parametrize("bottom", [477, 480])
def test_the_pictures_edge_is_not_a_way_out(foot_y, bottom):
    zone = Zone("yard", ((100, 200), (300, 200), (300, bottom), (100, bottom)), size=(640, 480))
    script = Script(zone).walk((50, foot_y), (200, foot_y), 2).wait((200, foot_y), 3)
    assert script.said == ["zone.entered"]


def test_a_large_target_enters_a_narrow_zone_and_a_fast_one_passes_through():
    strip = Zone("door", ((300, 0), (330, 0), (330, 480), (300, 480)))
    assert Script(strip).walk((100, 400), (600, 400), 10, w=150, h=400).said == VISIT
    assert Script(strip, fps=1).walk((115, 400), (615, 400), 5).said == VISIT


def test_a_flicker_neither_enters_nor_leaves():
    assert Script(YARD).wait((80, 300), 1).stand(150, 300).wait((80, 300), 1).end().said == []
    script = Script(YARD).wait((150, 300), 1).stand(50, 300).wait((150, 300), 1)
    assert script.said == ["zone.entered"]


def test_a_track_that_hovers_at_its_limits_enters_once():
    script = Script(Zone("yard", CORNERS, limits=Limits(min_size_px=50, min_temp_c=30)))
    for _ in range(5):
        script.wait((200, 300), 1, h=49, temp_c=29).wait((200, 300), 1, h=51, temp_c=31)
    assert script.said == ["zone.entered"]


def test_one_hot_frame_does_not_meet_a_limit():
    script = Script(Zone("yard", CORNERS, limits=Limits(min_temp_c=30)))
    script.wait((200, 300), 1, temp_c=20).stand(200, 300, temp_c=90).wait((200, 300), 1, temp_c=20)
    assert script.end().said == []


def test_only_a_changed_rule_ends_its_visits():
    engine = Engine(rules=[YARD])
    assert [event.type for event in rule_events(parked(engine))] == ["zone.entered"]
    engine.set_rules([Line("gate", ((0, 0), (9, 9))), Zone("yard", CORNERS, dwell_s=10)])
    assert rule_events(parked(engine, 1)) == []
    engine.set_rules([Zone("yard", CORNERS)])
    left, entered = rule_events(parked(engine, 2))
    assert (left.type, left.reason, entered.type) == ("zone.left", "the rule changed", VISIT[0])
    engine.end_all("the recording jumped")
    step = engine.report()
    assert [event.type for event in step.events] == ["track.ended", "zone.left"]
    assert (step.events[1].reason, step.rules[0].track_ids) == ("the recording jumped", ())


@pytest.mark.parametrize("size", [None, (640, 512)])
def test_zones_rescale_when_the_camera_comes_back_smaller(size):
    engine = Engine(rules=[Zone("yard", CORNERS, size=size, limits=Limits(min_size_px=80))])
    large, small = np.zeros((512, 640), np.uint8), np.zeros((256, 320), np.uint8)
    steps = [engine.step(Frame(large, n, n / 10), CAR) for n in range(10)]
    engine.end_all("the camera reconnected")
    half = [Detection(Box(50, 120, 50, 25), 0.9)]  # outside the zone, were it not scaled
    steps += [engine.step(Frame(small, n, n / 10), half) for n in range(10, 20)]
    assert [event.type for event in rule_events(steps)] == [*VISIT, "zone.entered"]
    assert steps[-1].rules[0].points == ((50, 100), (150, 100), (150, 240), (50, 240))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(60, 340), st.sampled_from(State), st.integers(1, 4))))
def test_entries_and_exits_alternate_and_agree_with_the_occupancy(moves):
    script = Script(Zone("yard", CORNERS), fps=4).stand(0, 300)
    for x, state, frames in moves:
        for _ in range(frames):
            script.stand(x, 300, state=state)
            assert len(script.book.states()[0].track_ids) == len(script.said) % 2
    assert script.end().said == VISIT * (len(script.said) // 2)
    assert all(event.dwell_s >= 0 for event in script.events[1::2])


def test_one_who_left_behind_a_cover_leaves_as_soon_as_they_are_seen():
    script = Script(Zone("yard", ((100, 100), (300, 100), (300, 400)))).wait((280, 200), 1)
    script.shows_scene = False
    script.wait((280, 200), 2, state=State.COASTING).shows_scene = True
    assert script.stand(350, 200).said == ["zone.entered", "zone.left"]
