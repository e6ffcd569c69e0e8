import json

import av
import numpy as np
import pytest
import tifffile

from heattrail import InputError
from heattrail.rules import Line, RuleInputs
from heattrail_tools.cli.rules_file import read_rules
from support.commands import refusal, run

GATE = '[[rules]]\nname = "gate"\nkind = "line"\npoints = [[320, 480], [320, 0]]\n'
AREA = '[[rules]]\nname = "a"\npoints = [[0, 0], [99, 0], [99, 99]]\n'
ZONE, MOTOR = AREA + 'kind = "zone"\n', AREA + 'kind = "temperature"\nabove_c = 80\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, name="rules.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def detections(saved):
    """The last box stands 2 px past the gate."""
    return saved("".join(f"{n},-1,{232 + 2 * n},200,20,50,0.9\n" for n in range(1, 41)), "det.txt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no rules"),
        (GATE + GATE, "Two rules have the name 'gate'"),
        (GATE.replace("[[rules]]", "[rules]"), r"with \[\[rules"),
        (GATE.replace("[[rules]]", "[[rule]]"), "did you mean rules"),
        (GATE.replace(", [320, 0]", ""), "too few points"),
        (GATE.replace("320, 0", "320, 480"), "no length"),
        (GATE.replace("320, 0", "nan, 0"), "finite"),
        (GATE.replace("320, 0", "1e9, 0"), "Give pixels"),
        (GATE.replace("[320, 0]", "[1, 2]," * 256), "at most 256"),
        (GATE + "size = [160, 120]", "outside the picture of 160x120"),
        (GATE + "dwell_s = 3", "line rule, which has no dwell_s"),
        (GATE + "min_size_px = 9\nmax_size_px = 3", "Swap them"),
        (GATE + 'direction = "up"', "'right' or 'left'"),
        (GATE + "min_height_m = 2\nmax_height_m = 1", "min_height_m is 2, above"),
        (GATE + "min_height_m = 100", "Give metres, up to 20"),
        (GATE + "min_speed_m_s = -1", "from 0 up"),
        (GATE + 'right_name = "in"\nleft_name = " in"', "calls both directions 'in'"),
        (GATE + 'schedule = ["night"]', "'night' cannot be read"),
        (ZONE + "dwell_only = true", "with a dwell_s"),
        ('timezone = "Oslo"\n' + GATE, "such as Europe/Oslo"),
        ('timezone = "GMT+1"\n' + GATE, "such as Europe/Oslo"),  # Etc/GMT+1 is 2 h from that
        ("latitude = 60\n" + GATE, "go together"),
        ("tilt_deg = 20\n" + GATE, r"the line \[ground\]"),
        (ZONE.replace("99, 99", "50, 0"), "no area"),
        (ZONE.replace("99", "0.9"), "no area. Give its corners in pixels"),
        (ZONE + "dwell = 3", "did you mean dwell_s"),
        (ZONE + "dwell_s = -1", "from 0 up"),
        (ZONE + "dwell_s = true", "valid number"),
        (MOTOR.replace("above_c = 80", ""), "lacks above_c"),
        (MOTOR + 'labels = ["person"]', "temperature rule, which has no labels"),
        ("".join(GATE.replace("gate", f"g{n}") for n in range(65)), "at most 64"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_rule_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_rules(saved(text), None)


def test_a_rule_outside_the_sources_picture_is_refused():
    with pytest.raises(InputError, match="outside the picture of 160x120"):
        RuleInputs((160, 120)).check([Line("gate", ((320, 100), (320, 0)))])


def test_a_services_configuration_gives_the_rules_of_the_stream_with_that_source(saved):
    def stream(source, rules):
        return f'[[streams]]\nsource = "{source}"\n' + rules.replace("[[r", "[[streams.r")

    assert read_rules(saved("port = 1\n" + stream("a.seq", GATE)), "b.seq").rules[0].name == "gate"
    config = saved(stream("a.seq", GATE) + stream("b.seq", ZONE))
    assert read_rules(config, str(config.with_name("b.seq"))).rules[0].kind == "zone"
    with pytest.raises(InputError, match="several streams"):
        read_rules(config, "c.seq")
    config = saved(stream("a.seq", GATE + 'labels = "Person"\n') + stream("b.seq", ""))
    assert read_rules(config, None).rules[0].labels == ["Person"]
    with pytest.raises(InputError, match="only for other streams"):
        read_rules(config, str(config.with_name("b.seq")))
    with pytest.raises(InputError, match="did you mean timezone"):
        read_rules(saved('time_zone = "UTC"\n' + stream("a.seq", GATE)), None)


def test_track_writes_every_event_and_prints_the_counts(saved, detections, tmp_path):
    rules, events = saved(GATE.replace('"line"', '"Line"') + ZONE), tmp_path / "events.jsonl"
    result = run("track", "--detections", detections, "--rules", rules, "--events", events)
    guess, *counts = result.stderr.splitlines()
    assert "--fps" in guess
    assert counts == ["gate: right 1, left 0", "a: entered 0, left 0, dwell 0"]
    started, crossed = map(json.loads, events.read_text().splitlines())
    assert (started["type"], started["event_id"]) == ("track.started", 1)
    expected = {"type": "line.crossed", "event_id": 2, "seq": 1, "frame": 39, "rule": "gate"}
    assert crossed.items() >= {**expected, "direction": "right", "alarm": False}.items()
    assert crossed.keys() >= {"node", "stream", "run", "time_s", "timestamp", "recorded_at"}
    assert crossed["track"]["id"] == started["track"]["id"]


def test_a_temperature_rule_needs_no_tracks_and_is_drawn(saved, tmp_path):
    stack, video = tmp_path / "hot.tiff", tmp_path / "out.mp4"
    tifffile.imwrite(stack, np.full((20, 240, 320), 37315, np.uint16))
    files = ["--rules", saved(MOTOR), "--events", "-", "-o", tmp_path / "t.csv", "--video", video]
    event = json.loads(run("track", stack, "--scale", 0.01, *files).stdout)
    assert (event["type"], event["temp_c"], event["alarm"]) == ("temperature.alarm", 100, True)
    with av.open(str(video)) as container:
        picture = list(container.decode())[-1].to_ndarray(format="gray").astype(int)
    assert np.ptp(picture[60, 90:110]) > 50 > np.ptp(picture[160, 90:110])


def test_a_temperature_rule_without_temperatures_is_refused(saved, detections):
    assert "needs temperatures" in refusal(
        "track", "--detections", detections, "--rules", saved(MOTOR)
    )
