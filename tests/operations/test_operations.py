import json
import os
import re
import signal
import socket
import time
from datetime import datetime
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import needs
from support.broker import free_port
from support.commands import output, refusal
from support.discs import disc_box
from support.networks import write_blob_model
from support.service import PATIENCE_S, Service, until, wait_for

GATE = '[[streams.rules]]\nname = "gate"\nkind = "line"\npoints = [[9, 0], [9, 99]]\n'
WHOLE = [[0, 0], [64, 0], [64, 48], [0, 48]]


def scrape(service):
    families = text_string_to_metric_families(service.api.get(f"{service.url}/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_agree_with_the_api_and_cover_the_example_alerts(service):
    line = {"name": "gate", "kind": "line", "points": [[160, 240], [160, 0]]}
    service.add("walk", "walk.tiff", paused=True, speed=3, rules=[line])
    service.seed("walk", disc_box(40, 120))
    service.play("walk")
    stream = wait_for(lambda: (now := service.stream("walk"))["state"] == "ended" and now)
    service.events()
    values = scrape(service)
    frames = values["heattrail_frames_total", "walk"]
    assert frames + values["heattrail_dropped_frames_total", "walk"] == 240
    assert (
        frames == 240 - stream["dropped_frames"] == values["heattrail_delay_seconds_count", "walk"]
    )
    assert values["heattrail_tracks", "tracking", "walk"] == 1
    assert values["heattrail_stream_state", "ended", "walk"] == 1
    assert values["heattrail_rule_watching", "gate", "walk"] == 0
    assert service.health()["problems"] == [
        "Stream walk: gate is not watching. The stream has ended."
    ]
    assert values["heattrail_events_total", "right", "gate", "walk", "line.crossed"] == 1
    assert 0 < values[("heattrail_disk_free_bytes",)] < values[("heattrail_disk_size_bytes",)]
    alerts = (needs.REPOSITORY / "deploy/prometheus/alerts.yml").read_text()
    assert set(re.findall(r"heattrail_\w+", alerts)) <= {key[0] for key in values}
    assert service.api.get(f"{service.url}/readyz").json() == {"ready": True}
    service.call("DELETE", "/streams/walk")
    assert not any("walk" in key for key in scrape(service))


def test_overload_is_said_in_health_and_the_log_until_it_is_over(service):
    service.add("rushed", "walk.tiff", fps=10_000, loop=True)
    assert "dropped" in wait_for(lambda: service.health()["problems"])[0]
    assert "rushed is dropping" in service.log
    service.play("rushed", False)
    wait_for(lambda: service.health()["status"] == "ok")


def test_health_tells_a_stranger_no_details(tmp_path):
    env = {"HEATTRAIL_TOKEN": "s3cret", "HEATTRAIL_MQTT": f"mqtt://127.0.0.1:{free_port()}"}
    with Service(tmp_path, env=env) as service:
        url, token = f"{service.url}/healthz", {"Authorization": "Bearer s3cret"}
        wait_for(lambda: service.api.get(url, headers=token).json()["problems"])
        assert service.api.get(url).json() == {"status": "degraded", "problems": []}


def test_every_setting_comes_from_the_environment_and_logs_can_be_json(tmp_path, walk_tiff):
    (cut := tmp_path / "cut.tiff").write_bytes(walk_tiff.read_bytes()[:1_000_000])
    (tmp_path / "site.toml").write_text('node = "file"\nlog_format = "json"\n')
    env = {
        "HEATTRAIL_CONFIG": str(tmp_path / "site.toml"),
        "HEATTRAIL_NODE": "env",
        "HEATTRAIL_STREAMS": json.dumps([{"id": "cut", "source": str(cut)}]),
    }
    with Service(tmp_path, env=env) as service:
        wait_for(lambda: "cut off" in service.log)
        os.kill(service.stream("cut")["pid"], signal.SIGKILL)
        wait_for(lambda: service.stream("cut")["restarts"])
        assert service.events()[0]["node"] == "env"
    lines = [json.loads(line) for line in service.log.splitlines()]
    assert (lines[0]["level"], lines[0]["stream"]) == ("warning", "cut")


def test_systemd_hears_ready_watchdog_and_stopping(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"heattrail-test-{os.getpid()}"
        manager.bind(f"\0{name}")
        manager.settimeout(PATIENCE_S)
        env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "900000"}
        with Service(tmp_path, env=env) as service:
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
            service.process.terminate()
            wait_for(lambda: manager.recv(99) == b"STOPPING=1")


def write_config(folder, fields):
    (folder / "site.toml").write_text(f'data_dir = "data"\n[[streams]]\nid = "cam"\n{fields}\n')
    return folder / "site.toml"


def test_check_passes_a_good_configuration_and_touches_nothing(tmp_path, walk_tiff):
    write_blob_model(tmp_path / "blob.onnx")
    network = 'detector = "onnx"\nmodel = "blob.onnx"'
    for source in (walk_tiff, "flir://127.0.0.1:9"):
        config = write_config(tmp_path, f'source = "{source}"\n{network}')
        assert "good" in output("serve", "--check", config)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('source = "missing.seq"', "does not exist"),
        ('source = "WALK"\ndetector = "onnx"\nmodel = "site.toml"', "site.toml"),
        ('source = "WALK"\ndetector = "warm"\nmin_temp_c = 20', "temperatures"),
        (f'source = "WALK"\n{GATE}', "gate is not watching"),
        (f'source = "flir://127.0.0.1"\ndetector = "warm"\n{GATE}labels = ["fox"]', "label"),
        (f'source = "rtsp://127.0.0.1"\ndetector = "warm"\n{GATE}min_temp_c = 30', "temperatures"),
        ('source = "WALK"\nloops = true', "did you mean loop"),
        ('source = "gige://127.0.0.1?framerate=9"', "no parameter"),
        ('source = "flir://127.0.0.1"\ncalibration = "none.jpg"', "none.jpg"),
    ],
)
def test_check_names_what_is_wrong(tmp_path, walk_tiff, fields, cause):
    config = write_config(tmp_path, fields.replace("WALK", str(walk_tiff)))
    assert cause in refusal("serve", "--check", config)


def test_check_refuses_zeromq_on_a_network_without_keys():
    assert "heattrail keys" in refusal("serve", "--check", "--zmq", "tcp://0.0.0.0:5556")


def test_steps_of_the_wall_clock_expire_nothing(tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    library = library or needs.missing("libfaketime")
    clock = tmp_path / "clock"

    def set_clock(offset_s):
        (tmp_path / "draft").write_text(f"{offset_s:+.0f}")
        (tmp_path / "draft").replace(clock)

    set_clock(behind_s := 86_400 - time.time())
    env = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    zone = {"name": "yard", "kind": "zone", "points": WHOLE, "dwell_s": 600}
    with Service(tmp_path, "--retention-days", 1, env=env) as service:
        service.add("cam", "sim://walkers", fps=5, rules=[zone])
        service.seed("cam", disc_box(30, 20), tracker="meanshift")
        before = wait_for(lambda: service.events("type=zone.entered") and service.events())
        assert before[0]["timestamp"].startswith("1970")
        set_clock(behind_s - 10)
        wait_for(lambda: "stepped by -10 s" in service.log)
        set_clock(0)
        wait_for(lambda: "stepped by +" in service.log)
        channel, frame = service.websocket(), service.stream("cam")["frame"]
        while (state := until(channel, type="tracks")[-1])["frame"] < frame + 35:
            assert [track["id"] for track in state["tracks"]] == [1]  # past a round of retention
        assert abs(datetime.fromisoformat(state["timestamp"]).timestamp() - time.time()) < 60
        assert service.events() == before
        assert service.stream("cam")["restarts"] == 0
