"""A rule is watching, or it says why not."""

import asyncio
import contextlib
import functools
import random
from concurrent.futures import Future
from dataclasses import replace
from unittest import mock

import pytest

from heattrail import Frame, InputError
from heattrail_service.api.models import StreamModel
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.protocol import ChangePlayback, Conflict
from heattrail_service.streams import source as stream_source
from heattrail_service.worker import detection
from support.commands import box_of
from support.discs import CENTIKELVIN, disc_box, disc_celsius, disc_frame, to_counts
from support.networks import write_blob_model

from .rig import CAMERA, FPS

pytestmark = pytest.mark.anyio

SIZE = (160, 120)
AREA = [[60, 40], [100, 40], [100, 80], [60, 80]]
MOTOR = {"name": "motor", "kind": "temperature", "points": AREA, "above_c": 80, "for_s": 0}
GATE = {"name": "gate", "kind": "line", "points": [[80, 120], [80, 0]]}
YARD = {"name": "yard", "kind": "zone", "points": [[40, 0], [160, 0], [160, 120], [40, 120]]}
FURNITURE = [(x, y, 16, 5) for x in (10, 150) for y in (10, 110)]


@functools.cache
def scene(discs, seed, size=SIZE):
    return disc_frame([*FURNITURE, *discs], seed, size=size)


def motor(index, temp_c=95):
    return scene(((80, 60, temp_c),), index % 7)


def cover(index):
    return Frame(to_counts(disc_celsius([], size=SIZE, seed=index % 7)), calibration=CENTIKELVIN)


def walker(start):
    """It comes from the left, and stays at x = 110."""
    return lambda index: scene(((min(4 * (index - start), 110), 60, 30, 8),), index % 7)


def empty(index):
    return scene((), index % 7)


@pytest.mark.parametrize("seed", range(12))
async def test_with_a_hot_motor_in_view_the_alarm_is_on_or_the_rule_has_a_problem(rig, seed):
    rng, source = random.Random(seed), [CAMERA, "motor.tiff"][seed % 2]
    rig.start(source=source, rules=[MOTOR])
    changes = 0

    def play(seconds, picture=lambda _: None):
        for _ in range(round(seconds * FPS)):
            rig.tick(picture(rig.frames))
            rule = rig.rule("motor")
            assert rule["alarm_on"] or rule["problem"]
            assert bool(rule["problem"]) == any("motor" in line for line in rig.stream.health())
            assert rule["problem"] is None or rule["temp_c"] is None

    play(3, motor)
    for _ in range(30):
        seconds = rng.choice([0.2, 1, 3, 12])
        match rng.choice(["motor", "gap", "cover", "repeat", "outage", "kill", "restart", "rule"]):
            case "motor":
                play(seconds, motor)
            case "gap":
                play(seconds)
            case "cover":
                play(seconds, cover)
            case "repeat":
                play(seconds, lambda _: motor(0))
            case "outage" if source == CAMERA:
                rig.lose_camera()
                play(seconds)
            case "outage":
                for paused in (True, False):
                    with contextlib.suppress(Conflict):  # between two workers
                        await rig.stream.change({}, None, ChangePlayback(paused=paused))
                    play(seconds * paused, motor)
            case "kill":
                rig.process.kill()
            case "restart":
                await rig.stop()
                rig.start(source=source, rules=[MOTOR])
            case "rule":
                changes += 1
                await rig.stream.set_rule("motor", RuleSpec(**{**MOTOR, "above_c": 80 - changes}))
    play(20, motor)
    assert (rig.rule("motor")["alarm_on"], rig.rule("motor")["problem"]) == (True, None)
    heat = await rig.events("temperature.alarm", "temperature.clear")
    assert {event["type"] for event in heat[::2]} == {"temperature.alarm"}
    assert {event.get("reason") for event in heat[1::2]} <= {"the rule changed"}


@pytest.mark.parametrize("picture", [lambda _: None, lambda _: motor(0)], ids=["silent", "frozen"])
async def test_a_camera_without_new_pictures_is_stalled_within_ten_seconds(rig, picture):
    rig.start(rules=[MOTOR])
    rig.play(2, motor)
    assert (list(rig.stream.health()), rig.rule("motor")["temp_c"] > 94) == ([], True)
    rig.play(3.4, picture)  # as long as a flat-field correction
    assert rig.stream.describe()["state"] == "running"
    rig.play(6, picture)
    rule = rig.rule("motor")
    assert ("stalled" in rule["problem"], rule["temp_c"], rule["alarm_on"]) == (True, None, True)
    rig.play(1, motor)
    states = [event["state"] for event in await rig.events("stream.state")]
    assert (states, list(rig.stream.health())) == (["running", "stalled", "running"], [])


async def test_a_live_camera_cannot_be_paused(rig):
    with pytest.raises(InputError, match="cannot be paused"):
        rig.start(paused=True)
    rig.start()
    with pytest.raises(InputError, match="cannot be paused"):
        await rig.stream.change({}, None, ChangePlayback(paused=True))


async def test_a_rule_that_stops_fitting_is_alone_out_of_action(rig):
    rig.start(detector="warm", rules=[MOTOR])
    rig.lose_camera()
    far = RuleSpec(**{**GATE, "points": [[900, 700], [900, 500]]})
    await rig.stream.set_rule("gate", far)  # nobody knows the picture yet
    await rig.stream.set_rule("yard", RuleSpec(**YARD))
    rig.play(2, motor)
    problems = {rule["name"]: rule["problem"] for rule in rig.stream.describe_rules()}
    assert ("outside" in problems.pop("gate"), problems) == (True, {"motor": None, "yard": None})
    await rig.stop()
    rig.start(detector="warm", rules=[MOTOR])
    rig.play(2, lambda index: replace(motor(index), calibration=None))
    assert StreamModel(**rig.stream.describe()).state == "running"
    assert ("temperatures" in rig.rule("motor")["problem"], rig.rule("yard")["problem"]) == (
        True,
        None,
    )
    await rig.stream.change({}, rig.stream.spec.rules[:-1], ChangePlayback())  # they may stay


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({**GATE, "labels": ["person"]}, "label"),
        ({**GATE, "min_size_px": 500}, "min_size_px"),
        ({**GATE, "points": [[900, 700], [900, 500]]}, "outside"),
        ({**GATE, "points": [[-100, 50], [50, -100]]}, "outside"),
        ({**YARD, "points": [[-100, 50], [50, -100], [-100, -100]]}, "outside"),
        ({**GATE, "max_size_px": 0}, "leave it out"),
        ({**MOTOR, "above_c": 500}, "above_c"),
    ],
)
async def test_a_rule_that_can_never_fire_is_refused(rig, fields, cause):
    rig.start(detector="warm")
    rig.play(1, empty)
    with pytest.raises(InputError, match=cause):
        await rig.stream.set_rule(fields["name"], RuleSpec(**fields))
    assert rig.stream.describe_rules() == []


@pytest.mark.parametrize(
    ("detector", "rule", "cause"),
    [
        ({"ignore": [YARD["points"]]}, YARD, "ignores"),
        ({"ignore": [YARD["points"]]}, GATE, "ignores"),
        ({"ignore": [AREA]}, YARD, None),
        ({"ignore": [[[78, 0], [82, 0], [82, 120], [78, 120]]]}, GATE, None),
        ({"min_size_px": 500}, GATE, "larger than the picture"),
        ({"min_temp_c": 900}, GATE, "min_temp_c"),
        ({"min_size_px": 40}, {**GATE, "max_size_px": 30}, "below the detector's min_size_px"),
        ({"max_temp_c": 25}, {**GATE, "min_temp_c": 30}, "above the detector's max_temp_c"),
        ({"min_size_px": 10, "max_temp_c": 40}, {**GATE, "max_size_px": 30}, None),
    ],
)
async def test_a_rule_that_its_detectors_limits_shut_out_says_so(rig, detector, rule, cause):
    rig.start(detector="warm", rules=[rule], **detector)
    rig.play(1, empty)
    problem = rig.rule(rule["name"])["problem"]
    assert cause in problem if cause else problem is None


@pytest.mark.parametrize(
    "crawl",
    [lambda tick: empty(tick) if tick % 15 == 0 else None, lambda tick: empty(tick // 25)],
    ids=["a frame in 3 s", "a new picture in 5 s"],
)
async def test_lines_do_not_watch_while_their_camera_crawls(rig, crawl):
    rig.start(detector="warm", rules=[GATE, MOTOR])
    rig.play(6, empty)
    for tick in range(10 * FPS):
        rig.tick(crawl(tick))
    assert ("one new picture" in rig.rule("gate")["problem"], rig.rule("motor")["problem"]) == (
        True,
        None,
    )
    rig.play(10, empty)
    assert list(rig.stream.health()) == []


async def test_a_configured_rule_keeps_its_area_on_a_larger_picture_through_a_restart(rig):
    def large(index):
        return scene(((160, 120, 95),), index % 7, (320, 240))

    rig.start(rules=[MOTOR])
    rig.play(1, motor)
    await rig.stop()
    rig.start(rules=[{**MOTOR, "above_c": 85}])
    rig.play(1, large)
    assert (rig.rule("motor")["size"], rig.rule("motor")["temp_c"] > 94) == (list(SIZE), True)
    await rig.stop()
    rig.start(rules=[MOTOR], source=f"{CAMERA}/other")  # for which the points may have been meant
    rig.play(1, large)
    assert rig.rule("motor")["size"] == [320, 240]


async def test_a_configured_rule_takes_no_size_from_a_change_that_is_dropped(rig):
    rig.start(rules=[YARD])
    await rig.stream.set_rule("yard", RuleSpec(**YARD | {"points": AREA, "size": [640, 480]}))
    await rig.stop()
    rig.start(rules=[{**YARD, "dwell_s": 5}])
    rig.play(1, empty)
    assert rig.rule("yard")["size"] == list(SIZE)


async def test_a_zone_without_a_detector_and_a_rule_without_delivery_say_so(rig, monkeypatch):
    rig.start(rules=[YARD, MOTOR])
    rig.play(1, motor)
    assert "detector" in rig.rule("yard")["problem"]
    monkeypatch.setattr(rig.hub, "delivery_problem", lambda: "The broker is away.")
    assert rig.rule("motor")["problem"] == "The broker is away."


async def test_lines_and_zones_do_not_watch_while_their_network_hangs(rig, monkeypatch):
    looks = []
    monkeypatch.setattr(detection, "NETWORKS", ["warm"])
    monkeypatch.setattr(detection, "in_background", lambda *_, **__: looks.append(1) or Future())
    rig.start(detector="warm", rules=[GATE, YARD, MOTOR])
    rig.hub.listeners.append(lambda m, _: m["type"] == "tracks" and rig.stream.pace.published(m))
    for _ in range(11):
        rig.play(1, motor)
        await rig.hub.flush()
    gate, yard, heat = rig.stream.describe_rules()
    assert ("too slow" in gate["problem"], yard["occupancy"], heat["problem"]) == (True, None, None)
    assert list(rig.stream.health()) == [
        f"Stream cam: gate, yard are not watching. {yard['problem']}"
    ]
    rig.process.worker._switch_detector(rig.process.detector)
    rig.play(1, motor)
    assert len(looks) == 2


async def test_a_late_network_has_its_track_moved_on_every_frame(rig, monkeypatch, tmp_path):
    def look_later(work, **_):
        looks.append((Future(), work))
        return looks[-1][0]

    looks = []
    monkeypatch.setattr(detection, "in_background", look_later)
    rig.start(detector="onnx", model=str(write_blob_model(tmp_path / "blob.onnx")))
    for index in range(50):
        rig.tick(disc_frame([(40 + 2 * index, 120, 34)], index))
        if index % 3 == 2:
            future, work = looks.pop()
            future.set_result(work())
        if index >= 10:
            (track,) = rig.stream.publisher.tracks
            assert (track["id"], track["frame"]) == (1, rig.frames)
            assert box_of(track["box"]).iou(disc_box(40 + 2 * index, 120)) > 0.5


async def test_a_zone_behind_a_cover_does_not_read_as_empty(rig):
    rig.start(detector="warm", rules=[YARD])
    rig.play(2, empty)
    assert rig.rule("yard")["occupancy"] == 0
    rig.play(8, cover)
    assert rig.rule("yard")["occupancy"] is None


async def test_gaps_do_not_hold_off_an_alarm_and_a_cover_does_not_clear_it(rig):
    rig.start(rules=[{**MOTOR, "for_s": None}])
    for _ in range(10):
        rig.play(2, lambda index: motor(index, 82.5))
        rig.play(0.8)
    rig.play(20, cover)
    rule = rig.rule("motor")
    assert (rule["counts"], "covered" in rule["problem"]) == ({"alarm": 1, "clear": 0}, True)
    rig.play(12, lambda index: motor(index, 40))
    assert rig.rule("motor")["counts"] == {"alarm": 1, "clear": 1}


@pytest.mark.parametrize("sway_px", [0, 2])
@pytest.mark.parametrize("ending", ["a kill", "a new option"])
async def test_someone_who_stands_or_sways_is_still_one_visit_to_a_new_worker(rig, ending, sway_px):
    def person(index):
        return scene(((110 + sway_px * (index // 3 % 3 - 1), 60, 30, 8),), index % 7)

    rig.start(detector="warm", rules=[YARD])
    rig.play(3, empty)
    rig.play(5.6, walker(rig.frames))
    rig.play(3, person)
    if ending == "a kill":
        rig.process.kill()
    else:
        with mock.patch.object(stream_source, "check_change"):
            change = asyncio.create_task(rig.stream.change({"fps": FPS}, None, ChangePlayback()))
            while not change.done():
                await asyncio.sleep(0)
                rig.tick(person(rig.frames))
        await change
    rig.play(15, person)
    zone = rig.rule("yard")
    assert (zone["counts"], zone["occupancy"]) == ({"entered": 1, "left": 0, "dwell": 0}, 1)


async def test_someone_who_stands_still_is_there_after_a_reconnection_and_counts_once(rig):
    rig.start(detector="warm", rules=[YARD])
    rig.play(3, empty)
    person = walker(rig.frames)
    rig.play(8, person)
    rig.lose_camera()
    rig.play(3)
    rig.play(15, person)
    zone = rig.rule("yard")
    assert (len(rig.stream.publisher.tracks), zone["occupancy"]) == (1, 1)
    assert (zone["counts"]["entered"], rig.stream.describe()["reconnections"]) == (1, 1)


async def test_someone_who_walks_on_in_a_zone_counts_once_through_a_new_worker(rig):
    rig.start(detector="warm", rules=[YARD])
    rig.play(3, empty)
    person = walker(rig.frames)
    rig.play(3.6, person)
    assert rig.rule("yard")["occupancy"] == 1
    rig.process.kill()
    rig.play(12, person)
    zone = rig.rule("yard")
    assert (zone["counts"], zone["occupancy"]) == ({"entered": 1, "left": 0, "dwell": 0}, 1)


@pytest.mark.parametrize("ending", ["outage", "stop", "kill and outage", "kill and stop"])
async def test_what_is_pending_goes_out_whole(rig, ending):
    rig.start(detector="warm", rules=[YARD, GATE])
    rig.play(3, empty)
    rig.play(4.6, walker(rig.frames))  # just past the line
    assert await rig.events("line.crossed") == []
    if "kill" in ending:
        rig.process.kill()
    if "stop" in ending:
        await rig.stop()
    else:
        rig.play(1)
        rig.lose_camera()
        rig.play(12)
    (crossed,), (left,) = await rig.events("line.crossed"), await rig.events("zone.left")
    assert (crossed["direction"], left["dwell_s"]) == ("right", pytest.approx(2.2, abs=0.7))


async def test_a_deleted_stream_clears_its_alarm_even_without_a_worker(rig):
    rig.start(rules=[MOTOR])
    rig.play(1, motor)
    rig.process.kill()
    await rig.stream.stop("the stream was deleted", for_good=True)
    assert len(await rig.events("temperature.clear")) == 1
