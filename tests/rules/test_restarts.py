"""What outlasts an outage or an engine, and what a rule says when it cannot watch."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from heattrail import Box, Checkpoint, Detection, Engine, Frame, InputError, LinearCalibration
from heattrail.rules import Limits, Line, RuleEvent, RuleInputs, TemperatureAlarm, Zone

CORNERS = ((100, 100), (500, 100), (500, 400), (100, 400))
YARD, GATE = Zone("yard", CORNERS, dwell_s=4), Line("gate", ((600, 480), (600, 0)))
CROWD = [Detection(Box(x, 200, 20, 50), 0.9) for x in (150, 240, 330, 420)]


def run(engine, start_s, seconds, detections_at):
    times_s = [start_s + n / 10 for n in range(round(10 * seconds))]
    steps = [engine.step_unseen(round(10 * t), t, detections_at(t - start_s)) for t in times_s]
    return of_rules(*steps)


def of_rules(*steps):
    return [event for step in steps for event in step.events if isinstance(event, RuleEvent)]


def restarted(engine, rules):
    adapter = TypeAdapter(Checkpoint)
    checkpoint = adapter.validate_json(adapter.dump_json(engine.checkpoint()))
    assert checkpoint == engine.checkpoint()
    return Engine(rules=rules, checkpoint=checkpoint)


@pytest.mark.parametrize(("how", "resumed_s"), [("outage", 5), ("restart", 5), ("restart", 0)])
def test_those_inside_are_not_counted_again_and_leave_under_their_first_ids(how, resumed_s):
    engine = Engine(rules=[YARD])
    events = run(engine, 0, 3, lambda _: CROWD)
    for _ in range(2):
        if how == "outage":
            events += of_rules(engine.interrupt("the camera is lost"))
        else:
            engine = restarted(engine, [YARD])
        assert engine.report().rules[0].track_ids == (1, 2, 3, 4)
    events += run(engine, resumed_s, 12, lambda _: CROWD[:3])
    assert engine.report().rules[0].track_ids == (1, 2, 3)
    events += of_rules(engine.close("stopped"))
    assert [(event.type[5:], event.track.id, event.reason) for event in events] == [
        *[("entered", n, None) for n in (1, 2, 3, 4)],
        *[("dwell", n, None) for n in (1, 2, 3)],
        ("left", 4, "not seen again"),
        *[("left", n, "stopped") for n in (1, 2, 3)],
    ]
    stay_s = 12 + max(resumed_s, 3)
    assert [e.dwell_s for e in events[-4:]] == pytest.approx([3, *[stay_s] * 3], abs=0.5)


def test_one_who_walks_in_after_a_restart_is_counted():
    engine = Engine(rules=[YARD])
    run(engine, 0, 2, lambda _: CROWD[:1])
    engine = restarted(engine, [YARD])
    events = run(engine, 3, 3, lambda t: [Detection(Box(40 + 40 * t, 200, 20, 50), 0.9)])
    assert [(event.type, event.track.id) for event in events] == [("zone.entered", 2)]


@pytest.mark.parametrize("how", ["outage", "close", "restart"])
def test_a_pending_crossing_goes_out_once(how):
    engine = Engine(rules=[GATE])
    assert run(engine, 0, 2, lambda t: [Detection(Box(536 + 30 * t, 200, 20, 50), 0.9)]) == []
    if how == "restart":
        engine = restarted(engine, [GATE])
    step = engine.interrupt("lost") if how == "outage" else engine.close()
    assert [event.direction for event in of_rules(step, engine.close())] == ["right"]
    assert engine.checkpoint() == Checkpoint()


def test_what_was_announced_for_a_rule_that_is_gone_is_ended():
    engine = Engine(rules=[YARD])
    run(engine, 0, 2, lambda _: CROWD[:1])
    checkpoint = Checkpoint(alarms_on=("motor",), visits=engine.checkpoint().visits)
    clear, left = Engine(checkpoint=checkpoint).report().events
    assert (clear.type, left.type, left.dwell_s > 1) == ("temperature.clear", "zone.left", True)


@pytest.mark.parametrize(
    ("rule", "inputs", "cause"),
    [
        (GATE, RuleInputs(size=(160, 120)), "outside the picture"),
        (TemperatureAlarm("m", CORNERS, 80), RuleInputs(radiometric=False), "needs temperatures"),
        (TemperatureAlarm("m", CORNERS, 400), RuleInputs(highest_c=382.2), "no more than 382.2"),
        (Zone("z", CORNERS, limits=Limits(min_temp_c=400)), RuleInputs(highest_c=382), "min_temp"),
        (Zone("z", CORNERS, limits=Limits(min_size_px=641)), RuleInputs((640, 480)), "min_size"),
        (Zone("z", CORNERS, limits=Limits(("cat",))), RuleInputs(labels=()), "have none"),
        (Zone("z", CORNERS, limits=Limits(("cat",))), RuleInputs(labels=("Dog",)), "have Dog"),
        (YARD, RuleInputs(fps_is_assumed=True), "dwell_s.*--fps"),
        (TemperatureAlarm("m", CORNERS, 80, 10), RuleInputs(fps_is_assumed=True), "for_s.*--fps"),
    ],
)
def test_a_rule_that_can_never_fire_is_refused_with_the_cause(rule, inputs, cause):
    RuleInputs().check([rule])
    with pytest.raises(InputError, match=cause):
        inputs.check([rule])


def test_one_label_that_never_comes_is_a_problem_though_the_others_count():
    rule = Zone("z", CORNERS, limits=Limits(("Human", "vehicle")))
    inputs = RuleInputs(labels=("person", "Vehicle"))
    assert inputs.misfit(rule) is None
    assert "can see no human: the detections have person, Vehicle" in inputs.problem(rule)


def test_only_the_rule_that_stops_fitting_is_out_of_action_and_it_comes_back():
    engine = Engine(rules=[GATE, TemperatureAlarm("motor", ((0, 0), (50, 0), (0, 50)), 80)], fps=1)

    def problems(width, calibration, detections=()):
        tiles = np.random.default_rng(0).integers(29000, 29600, (15, width // 8), np.uint16)
        counts = tiles.repeat(8, 0).repeat(8, 1)  # a plain picture would look like a cover
        step = engine.step(Frame(counts, calibration=calibration), detections)
        return [state.problem or "" for state in step.rules]

    assert all("No frame" in state.problem for state in engine.report().rules)
    gate, motor = problems(160, LinearCalibration(0.01), None)
    assert ("outside the picture" in gate, motor) == (True, "")
    engine.set_rules([Line("gate", ((600, 120), (600, 0))), engine.report().rules[1].rule])
    gate, motor = problems(640, None, None)
    assert ("no tracks" in gate, "needs temperatures" in motor) == (True, True)
    assert problems(640, LinearCalibration(0.01)) == ["", ""]


def test_a_stay_has_no_length_on_a_guessed_frame_rate():
    engine = Engine(rules=[Zone("yard", CORNERS)], fps_is_assumed=True)
    run(engine, 0, 2, lambda _: CROWD[:1])
    assert [(e.type, e.dwell_s) for e in of_rules(engine.close())] == [("zone.left", None)]


@pytest.mark.parametrize(
    ("cover_s", "then_x", "expected"),
    [
        (3, 60, ["entered"]),
        (5, 60, ["entered"]),
        (20, 60, ["entered"]),
        (20, None, ["entered", "left"]),
        (75, 60, ["entered", "left", "entered"]),
    ],
)
def test_a_visit_outlasts_a_covered_lens(cover_s, then_x, expected):
    rng, said = np.random.default_rng(0), []
    scene = rng.integers(0, 2000, (15, 20), np.uint16).repeat(8, 0).repeat(8, 1)
    engine = Engine(fps=4, rules=[Zone("yard", ((20, 20), (140, 20), (140, 110), (20, 110)))])
    for seconds, picture, x in (3, scene, 60), (cover_s, 0 * scene, None), (14, scene, then_x):
        for _ in range(4 * seconds):
            pixels = picture + rng.integers(0, 9, scene.shape, np.uint16)
            seen = [Detection(Box(x, 50, 12, 30), 0.9)] if x else []
            said += [event.type[5:] for event in of_rules(engine.step(pixels, seen))]
    assert said == expected
