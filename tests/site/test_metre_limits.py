"""Rules with limits in metres."""

import numpy as np
import pytest

from heattrail import Engine, InputError, RuleEvent
from heattrail.rules import Limits, Line, Zone
from heattrail_drivers import open_source
from heattrail_drivers.sim.setting import WIDE
from heattrail_service.formats.rules import RuleSpec
from support.ruling import Script

GATE, YARD = ((320, 480), (320, 0)), ((320, 0), (640, 0), (640, 480), (320, 480))
TALL = Limits(min_height_m=1.0)
POINTS = [[*WIDE.project(x, y), x, y] for x, y in [(-3, 10), (3, 10), (-10, 40), (10, 40), (0, 20)]]


def watched(limits=TALL):
    return Script(Line("gate", GATE, limits=limits), Zone("yard", YARD, limits=limits))


def counted(script):
    return sorted(word for word in script.said if word != "zone.left")


BOTH = ["right", "zone.entered"]


@pytest.mark.parametrize(
    ("limits", "metres", "expected"),
    [
        (TALL, {"height_m": 1.7}, BOTH),
        (TALL, {"height_m": 0.5}, []),
        (Limits(max_height_m=1.0), {"height_m": 1.7}, []),
        (Limits(min_speed_m_s=3), {"speed_m_s": 1.3}, []),
        (Limits(min_speed_m_s=1, max_speed_m_s=3), {"speed_m_s": 1.3}, BOTH),
        (Limits(min_height_m=1, max_speed_m_s=3), {"speed_m_s": 9}, []),
    ],
)
def test_only_what_is_within_the_limits_counts(limits, metres, expected):
    assert counted(watched(limits).walk((250, 300), (400, 300), 3, **metres).end()) == expected


def test_what_cannot_be_measured_counts():
    assert counted(watched().walk((100, 300), (400, 300), 3)) == BOTH  # at once, by then
    brief = watched().walk((300, 300), (360, 300), 0.7)
    assert (counted(brief), len(brief.book.pending_crossings)) == ([], 1)
    assert counted(brief.end()) == BOTH
    there_and_back = watched().walk((300, 300), (360, 300), 0.6).walk((360, 300), (280, 300), 0.8)
    assert counted(there_and_back.wait((280, 300), 1)) == ["left", *BOTH]


def test_a_small_part_of_someone_does_not_vouch_for_the_rest():
    script = watched().wait((200, 300), 1, height_m=0.3)
    assert counted(script.walk((200, 300), (400, 300), 4)) == BOTH


def test_a_fox_does_not_count_while_it_comes_into_view_or_goes_out_of_it():
    script = watched().walk((300, 300), (360, 300), 1).wait((360, 300), 3, height_m=0.5)
    assert counted(script.walk((360, 300), (280, 300), 1).end()) == []


def test_nobody_gets_under_a_height_by_crouching_and_a_glitch_makes_no_fox_tall():
    for standing_s, expected in (1, BOTH), (0.07, []):
        script = (
            watched().wait((250, 300), 1, height_m=0.6).wait((250, 300), standing_s, height_m=2)
        )
        assert counted(script.walk((250, 300), (400, 300), 3, height_m=0.6)) == expected


def test_a_limit_without_a_ground_is_a_problem_until_there_is_one():
    rules = [Line("gate", GATE, limits=Limits(min_speed_m_s=1))]
    engine, picture = Engine(lambda _: [], fps=10, rules=rules), np.zeros((480, 640), np.uint8)
    assert "ground is not calibrated" in engine.step(picture).rules[0].problem
    engine.set_ground({"size": [640, 480], "points": POINTS})
    assert engine.step(picture).rules[0].problem is None
    engine.fps_is_assumed = True
    with pytest.raises(InputError, match="min_speed_m_s, and the source states no frame rate"):
        engine.inputs.check(rules)


def test_a_near_fox_is_larger_than_a_person_at_the_fence_and_only_the_person_alarms():
    rules = [
        Line("anything", GATE),
        Line("tall", GATE, limits=TALL),
        Zone("yard", YARD, limits=TALL),
    ]
    engine = Engine("warm", rules=rules, ground={"size": [640, 480], "points": POINTS})
    source, tracks = open_source("sim://fence?seed=1"), {}
    for index in range(0, 200, 3):
        for event in engine.step(source.frame(index)).events:
            if isinstance(event, RuleEvent) and event.type != "zone.left":
                tracks.setdefault(event.rule, []).append(event.track)
    fox, person = sorted(tracks["anything"], key=lambda track: track.y_m)
    assert fox.box.h > person.box.h
    assert fox.box.w > 2 * person.box.h
    assert (fox.height_m, person.height_m) == pytest.approx((0.55, 1.76), abs=0.15)
    assert [track.id for track in tracks["tall"] + tracks["yard"]] == [person.id] * 2


def line(*points):
    return RuleSpec(name="a", kind="line", points=[(float(x), float(y)) for x, y in points])


def test_a_line_knows_when_it_was_redrawn_the_other_way_round():
    ring = (0, 0), (99, 0), (99, 99), (0, 99), (0, 5)
    for before, after in (GATE, ((300, 400), (350, 200), (330, 20))), (ring, ring[1:4] + ring[:1]):
        assert not line(*after).reverses(line(*before))
        assert line(*after[::-1]).reverses(line(*before))
