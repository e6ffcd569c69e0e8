import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import Box, Engine, State
from heattrail.detection import Detection
from heattrail.rules import Limits, Line
from support.ruling import Script

GATE = Line("gate", ((320, 400), (320, 100)))


@pytest.mark.parametrize(
    ("points", "start", "end", "direction"),
    [
        # Looking up the screen, the right hand points to larger x.
        (((320, 480), (320, 0)), (280, 200), (360, 200), "right"),
        (((320, 480), (320, 0)), (360, 200), (280, 200), "left"),
        (((320, 0), (320, 480)), (280, 200), (360, 200), "left"),
        # Looking to the screen's right, the right hand points down.
        (((0, 240), (640, 240)), (300, 200), (300, 280), "right"),
        # Exactly through a bend.
        (((200, 400), (320, 200), (200, 100)), (280, 200), (360, 200), "right"),
    ],
)
def test_direction_is_as_seen_on_the_screen(points, start, end, direction):
    assert Script(Line("gate", points)).walk(start, end, 2).said == [direction]


@pytest.mark.parametrize("side_px", [8, 50, 400])
@pytest.mark.parametrize("fps", [1, 9, 30])
def test_swaying_on_the_line_and_then_crossing_is_one_crossing(side_px, fps):
    looks = {"w": side_px / 2, "h": side_px}
    script = Script(GATE, fps=fps).walk((200, 300), (320, 300), 4, **looks)
    for step in range(30 * fps):
        script.stand(320 + 3 * math.sin(step / fps * 1.1), 300, **looks)
    assert script.said == []
    assert script.walk((320, 300), (500, 300), 4, **looks).end().said == ["right"]


def test_a_track_that_ends_while_swaying_has_not_crossed():
    script = Script(GATE).walk((200, 300), (320, 300), 2)
    for step in range(100):
        script.stand(323 if step % 2 else 317, 300)
    assert script.end().said == []


def test_passing_beyond_the_end_is_no_crossing():
    assert Script(GATE).walk((200, 403), (440, 403), 4).end().said == []


def test_stepping_over_and_back_around_the_end_is_no_crossing():
    script = Script(GATE).walk((280, 398), (322, 398), 1).walk((322, 398), (322, 402), 0.2)
    assert script.walk((322, 402), (200, 402), 2).end().said == []


@pytest.mark.parametrize("fps", [1, 30])
def test_a_flicker_of_one_frame_counts_nothing(fps):
    script = Script(GATE, fps=fps).wait((300, 300), 2).stand(380, 300).wait((300, 300), 2)
    assert script.end().said == []


def test_a_last_box_that_is_cut_short_counts_nothing():
    script = Script(Line("kerb", ((0, 280), (640, 280)))).wait((300, 300), 1)
    assert script.stand(300, 265, h=15).end().said == []


def test_an_unconfirmed_target_counts_nothing():
    engine = Engine(rules=[GATE])
    boxes = {3: Box(305, 250, 20, 50), 9: Box(315, 250, 20, 50)}
    for index in range(300):
        seen = [Detection(boxes[index], 0.9)] if index in boxes else []
        assert engine.step_unseen(index, index / 30, seen).events == ()


def test_a_track_that_ends_or_is_lost_just_past_the_line_has_crossed():
    assert Script(GATE).walk((250, 300), (321, 300), 2).end().said == ["right"]
    lost = Script(GATE).walk((250, 300), (321, 300), 2).wait((321, 300), 1.5, state=State.LOST)
    assert lost.said == ["right"]
    assert lost.walk((322, 300), (400, 300), 2).end().said == ["right"]


def test_stopping_a_little_past_the_line_counts_after_a_while():
    script = Script(GATE).walk((200, 300), (345, 300), 3, w=100, h=300)
    assert script.wait((345, 300), 3, w=100, h=300).said == ["right"]


def test_a_crossing_while_hidden_counts_when_the_track_is_found_and_a_prediction_never():
    for found_x, said in (400, ["right"]), (290, []):
        script = Script(GATE).walk((200, 300), (300, 300), 2)
        script.walk((300, 300), (380, 300), 1.5, state=State.COASTING)
        assert script.wait((300, 300), 3, state=State.LOST).said == []
        assert script.wait((found_x, 300), 1).end().said == said


def test_nobody_slips_under_a_line_that_ends_at_the_pictures_edge():
    line = Line("gate", ((320, 478), (320, 0)), size=(640, 480))
    assert Script(line).walk((250, 490), (400, 490), 2).said == ["right"]


def test_direction_and_limits_choose_what_counts():
    def said(rule, **looks):
        there, back = (250, 300), (400, 300)
        return Script(rule).walk(there, back, 2, **looks).walk(back, there, 2, **looks).said

    def limited(**limits):
        return Line("gate", GATE.points, limits=Limits(**limits))

    assert said(Line("gate", GATE.points, "left")) == ["left"]
    assert said(limited(labels=("Person",)), label="person") == ["right", "left"]
    assert said(limited(labels=("person",)), label="car") == []
    assert said(limited(labels=("person",))) == []
    assert said(limited(min_size_px=40), h=50) == ["right", "left"]
    assert said(limited(max_size_px=40), h=50) == []
    assert said(limited(min_temp_c=30), temp_c=33) == ["right", "left"]
    assert said(limited(min_temp_c=30), temp_c=25) == []


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    side_px=st.floats(8, 400),
    fps=st.sampled_from([2, 7, 30, 60]),
    sides_s=st.floats(0.15, 3),
    angle=st.floats(0, 2 * math.pi),
    phase=st.floats(0, 2 * math.pi),
)
def test_a_swinging_box_crosses_once_at_any_size_rate_and_angle(
    side_px, fps, sides_s, angle, phase
):
    dx, dy = math.cos(angle), math.sin(angle)
    script = Script(Line("gate", ((-900 * dy, 900 * dx), (900 * dy, -900 * dx))), fps=fps)
    for step in range(math.ceil(3 / sides_s * fps) + 1):
        swing = math.sin(phase + 2 * math.pi * 0.9 * step / fps)
        along = side_px * (sides_s * step / fps - 1.5)
        x, w = along * dx + 0.1 * side_px * swing, side_px * (0.4 + 0.15 * swing)
        script.stand(x, along * dy + 0.03 * side_px * swing, w=w, h=side_px)
    assert script.end().said == ["right"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(290, 350), st.integers(150, 350)), max_size=60))
def test_crossings_alternate_and_add_up_to_where_the_track_ends(path):
    script = Script(GATE, fps=5).wait((200, 300), 1)
    for x, y in path:
        script.stand(x, y)
    said = script.wait((450, 300), 1).said
    assert said == ["right", "left"] * (len(said) // 2) + ["right"]


@pytest.mark.parametrize(("label", "said"), [("person", ["right"]), ("car", []), (None, [])])
def test_a_crossing_waits_for_its_track_to_be_named(label, said):
    script = Script(Line("gate", GATE.points, limits=Limits(labels=("person",))))
    assert script.walk((250, 300), (400, 300), 2).said == []
    assert script.wait((400, 300), 1, label=label).end().said == said
