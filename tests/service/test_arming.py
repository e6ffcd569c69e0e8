"""Arming, schedules and the ground, as a stream applies them."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from heattrail import InputError
from heattrail_service.config import load_settings
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.protocol import ChangePlayback
from heattrail_service.streams.check import problems
from support.discs import disc_frame
from support.service import Service, until, wait_for

from .rig import CAMERA

pytestmark = pytest.mark.anyio

GATE = {"name": "gate", "kind": "line", "points": [[80, 120], [80, 0]], "alarm": True}
HOT = {"name": "hot", "kind": "temperature", "points": [[0, 0], [159, 0], [159, 119], [0, 119]]}
GROUND = {"height_m": 6, "tilt_deg": 30, "hfov_deg": 45}


def walker(index):
    return disc_frame([(20 + 4 * (index - 5), 60, 34)] * (index > 5), index, size=(160, 120))


def hours(first, last):
    return "-".join(f"{datetime.now() + timedelta(hours=h):%H:%M}" for h in (first, last))


@pytest.mark.parametrize("armed", [True, False])
async def test_an_event_is_an_alarm_as_its_rule_said_it_would_be(rig, armed):
    rules = [
        {**GATE, "schedule": [hours(-1, 2)]},
        {**GATE, "name": "later", "schedule": [hours(2, 4)]},
        {**HOT, "above_c": 30},
    ]
    rig.start(detector="warm", rules=rules, armed=armed)
    expected = {"gate": armed, "later": False, "hot": True}
    assert {name: rig.rule(name)["would_alarm"] for name in expected} == expected
    assert [rig.rule(name)["in_schedule"] for name in expected] == [True, False, None]
    rig.play(6.5, walker)
    events = await rig.events("line.crossed", "temperature.alarm")
    assert {event["rule"]: event["alarm"] for event in events} == expected


@pytest.mark.parametrize(
    ("meanwhile", "ongoing"),
    [("nothing", ["hot", "yard"]), ("a restart, which ends visits", ["hot"]), ("they go", [])],
)
async def test_a_visit_and_heat_that_outlast_their_silence_alarm_once(
    rig, monkeypatch, meanwhile, ongoing
):
    def visitor(index):
        is_there = index > 5 and not (index >= 30 and meanwhile == "they go")
        discs = [(10, 10, 16, 5)] + [(4 * min(index, 30), 60, 34)] * is_there
        return disc_frame(discs, index, size=(160, 120))

    yard = {**HOT, "name": "yard", "kind": "zone", "alarm": True}
    heat = {**HOT, "above_c": 30, "schedule": [hours(2, 4)]}
    setup = {"detector": "warm", "rules": [yard, heat], "armed": False}
    rig.start(**setup)
    rig.play(6, visitor)
    assert [e["alarm"] for e in await rig.events("zone.entered", "temperature.alarm")] == [0, 0]
    if "restart" in meanwhile:
        await rig.stop()
        rig.start(**setup)
    rig.play(20 if meanwhile == "they go" else 1, visitor)
    assert await rig.events("rule.ongoing") == []
    rig.stream.arm(True, "test")
    in_three_hours = datetime.now(UTC) + timedelta(hours=3)
    monkeypatch.setattr("heattrail_service.streams.publisher.clock_time", lambda _: in_three_hours)
    rig.play(3, visitor)
    alarms = [event for event in await rig.events("rule.ongoing") if event["alarm"]]
    assert sorted(event["rule"] for event in alarms) == ongoing


async def test_so_they_do_when_their_rule_is_made_an_alarm(rig):
    rules = [{**HOT, "name": "yard", "kind": "zone"}, {**HOT, "above_c": 30, "alarm": False}]
    rig.start(detector="warm", rules=rules)
    rig.play(4, walker)
    await rig.stream.change({}, [RuleSpec(**r | {"alarm": True}) for r in rules], ChangePlayback())
    rig.play(2, walker)
    alarms = [event["rule"] for event in await rig.events("rule.ongoing") if event["alarm"]]
    assert sorted(alarms) == ["hot", "yard"]


async def test_arming_in_the_configuration_overrides_an_earlier_timer(rig):
    rig.start(armed=False)
    rig.stream.arm(True, "a test", for_s=3600)
    await rig.stop()
    rig.start(armed=True)
    assert rig.stream.describe().items() >= {"armed": True, "armed_until": None}.items()


async def test_a_timed_disarming_outlasts_a_restart_and_a_clock_that_is_set(rig, monkeypatch):
    def move(clock, by_s):
        before = getattr(time, clock)
        monkeypatch.setattr(time, clock, lambda: before() + by_s)
        rig.tick()

    def left_s():
        until = datetime.fromisoformat(rig.stream.describe()["armed_until"])
        return (until - datetime.fromtimestamp(time.time(), UTC)).total_seconds()

    rig.start()
    rig.stream.arm(True, "no change")
    rig.stream.arm(False, "a delivery", for_s=3600)
    await rig.stop()
    rig.start()
    for step_s in (86_400, -3 * 86_400):
        move("time", step_s)
        assert (rig.stream.spec.armed, 3500 < left_s() <= 3602) == (False, True)
    move("monotonic", 3600)
    assert rig.stream.describe().items() >= {"armed": True, "armed_until": None}.items()
    events = await rig.events("stream.armed", "stream.disarmed")
    assert [(event["type"], event["reason"], bool(event["until"])) for event in events] == [
        ("stream.disarmed", "a delivery", True),
        ("stream.armed", "its time was up", False),
    ]


async def test_a_ground_gives_metres_at_once_and_after_a_restart(rig):
    tall = RuleSpec(**GATE, min_height_m=0.1)
    rig.start(detector="warm")
    rig.play(3, walker)
    with pytest.raises(InputError, match="ground"):
        await rig.stream.change({}, [tall], ChangePlayback())
    await rig.stream.change({"ground": GROUND}, [tall], ChangePlayback())
    rig.play(0.4, walker)
    assert rig.stream.publisher.tracks[0]["y_m"] > 0
    await rig.stop()
    rig.start(detector="warm")
    rig.play(1, walker)
    assert (rig.stream.spec.ground.height_m, rig.rule("gate")["problem"]) == (6, None)
    await rig.stream.change({"ground": None}, None, ChangePlayback())
    assert "ground" in rig.rule("gate")["problem"]


def test_a_check_takes_in_what_was_saved_beside_a_running_service(tmp_path, walk_tiff):
    def checked(**stream):
        streams = [{"id": "cam", "source": str(walk_tiff), **stream}]
        given = {"streams": streams, "data_dir": service.data, "media_dir": service.media}
        return " ".join(problems(load_settings(None, given)))

    config = tmp_path / "site.toml"
    config.write_text(f'[[streams]]\nid = "cam"\nsource = "{walk_tiff}"\nscale = 0.01\n')
    with Service(tmp_path, config) as service:
        service.call("PUT", "/streams/cam/rules/hot", {**HOT, "above_c": 60})
        service.add("other", shutil.copy(walk_tiff, service.media / "a.tiff").name, paused=True)
        assert checked(scale=0.01) == ""
        assert "hot is not watching" in checked()
        (service.media / "a.tiff").unlink()
        assert checked(scale=0.01).startswith("Stream other: a.tiff")
    assert "hot is not watching" in checked()


def test_a_check_finds_what_the_site_lacks(tmp_path):
    def checked(rule, site=(), **stream):
        streams = [{"id": "cam", "source": CAMERA, "detector": "warm", "rules": [rule], **stream}]
        given = {"streams": streams, "data_dir": tmp_path, **dict(site)}
        return list(problems(load_settings(None, given)))

    tall, nightly = {**GATE, "min_height_m": 1}, {**GATE, "schedule": ["sunset-sunrise"]}
    assert "ground" in checked(tall)[0]
    assert checked(tall, ground=GROUND) == checked(nightly, {"latitude": 60, "longitude": 10}) == []
    with pytest.raises(InputError, match="latitude"):
        checked(nightly)
    with pytest.raises(InputError, match="Europe/Olso"):
        checked(GATE, {"timezone": "Europe/Olso"})


def test_a_time_that_ran_out_while_the_service_was_down_arms_the_stream(tmp_path):
    with Service(tmp_path) as service:
        service.add("yard", "sim://walkers", paused=True, ground=GROUND)
        assert service.api.patch("/streams/yard", json={"armed_for_s": 9}).status_code == 422
        channel = service.websocket()
        shown = service.call("PATCH", "/streams/yard", {"armed": False, "armed_for_s": 1})
        assert until(channel, type="stream.disarmed")[-1]["until"]
        service.process.kill()
    with Service(tmp_path) as service:
        wait_for(lambda: service.events("type=stream.armed"))
        again = service.stream("yard")
        assert (again["armed"], again["ground"]) == (True, shown["ground"])
