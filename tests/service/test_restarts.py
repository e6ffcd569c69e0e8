"""What must not change, or be lost, when a worker or the service stops."""

import contextlib
import io
import os
import shutil
import signal
from datetime import datetime

import av
import cv2
import numpy as np
import tifffile

from heattrail_service.events.database import connect
from support.discs import disc_box, disc_frame, write_flicker
from support.network import loopback_only
from support.rtsp import raw_camera
from support.service import Service, is_gone, until, wait_for

HOT = {"kind": "temperature", "above_c": 60, "points": [[0, 0], [64, 0], [64, 48], [0, 48]]}


def test_a_covered_lens_stays_covered_through_a_new_worker_and_a_new_service(tmp_path):
    cap = np.random.default_rng(0).normal(29_000, 5, (12, 120, 160)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "cap.tiff", cap, photometric="minisblack")
    config = tmp_path / "site.toml"
    config.write_text('[[streams]]\nid = "cap"\nsource = "cap.tiff"\nfps = 1\nspeed = 16\n')
    with Service(tmp_path, config) as service:
        wait_for(lambda: service.stream("cap")["state"] == "ended")
        os.kill(service.stream("cap")["pid"], signal.SIGKILL)
        wait_for(lambda: service.stream("cap")["restarts"])
        wait_for(lambda: service.api.get("/streams/cap/snapshot.jpg").is_success)
    with Service(tmp_path, config) as service:
        changes = service.events("type=stream.blind,stream.clear")
        assert [event["type"] for event in changes] == ["stream.blind"]
        assert service.stream("cap")["blind"]


def test_an_open_clip_outlives_its_stream(service):
    channel = service.websocket()
    write_flicker(service.media / "hot.tiff")
    rules = [{"name": "hot", **HOT}]
    service.add("hot", "hot.tiff", scale=0.01, fps=1, rules=rules)
    alarm = until(channel, type="temperature.alarm")[-1]
    assert service.api.get(f"{service.url}/{alarm['snapshot']}").status_code == 200
    service.call("DELETE", "/streams/hot")
    assert service.api.get(f"{service.url}/{alarm['clip']}").status_code == 200


def test_an_open_clip_outlives_a_killed_service_up_to_its_event(tmp_path):
    rules = [{"name": "hot", **HOT, "for_s": 2}]
    with Service(tmp_path) as service:
        channel = service.websocket()
        cv2.imwrite(str(service.media / "hot.png"), disc_frame([(32, 24, 90)]).pixels)
        service.add("hot", "hot.png", scale=0.01, fps=5, loop=True, rules=rules)
        alarm = until(channel, type="temperature.alarm")[-1]
        service.call("PATCH", "/streams/hot", {"speed": 0.1})  # so that the clip stays open
        wait_for(lambda: list(service.data.glob(f"evidence/*/{alarm['event_id']}.mp4")))
        service.process.kill()
    with Service(tmp_path) as service:
        for query in ("", "?overlay=false"):
            clip = service.api.get(f"{service.url}/{alarm['clip']}{query}").raise_for_status()
            with av.open(io.BytesIO(clip.content)) as video:
                assert [frame.time for frame in video.decode(video=0)][-1] >= 2


def test_a_recording_that_a_new_worker_cannot_take_up_says_so(service):
    pid = service.add("walk", "walk.tiff", paused=True)["pid"]
    file = service.media / service.call("POST", "/streams/walk/recording")["file"]
    service.seed("walk", disc_box(40, 120))
    os.kill(pid, signal.SIGSTOP)
    file.unlink(missing_ok=True)
    file.mkdir()
    os.kill(pid, signal.SIGKILL)
    assert "stopped" in wait_for(lambda: service.stream("walk")["recording"]["error"])


def test_what_was_saved_and_is_no_longer_valid_stops_nothing_else(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('[[streams]]\nid = "set"\nsource = "sim://walkers"\npaused = true\n')
    (tmp_path / "data").mkdir()
    notes = {
        "stream/old": '{"id": "old", "source": "rtsp://a:secret@127.0.0.1:9", "speed": 999}',
        "rules/set": '{"view": "sim://walkers", "rules": [{"name": "gate", "kind": "arc"}]}',
    }
    with contextlib.closing(connect(tmp_path / "data/heattrail.db")) as database, database:
        database.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())
    with Service(tmp_path, config) as service:
        assert [(s["id"], s["rules"]) for s in service.call("GET", "/streams")] == [("set", [])]
        assert all(word in service.log for word in ("old", "speed", "gate", "kind"))
        assert "secret" not in service.log


def test_a_cameras_time_runs_on_while_its_worker_is_replaced(tmp_path):
    with (
        loopback_only(),
        raw_camera([np.zeros((16, 16), np.uint16)]) as camera,
        Service(tmp_path, "--source", camera) as service,
    ):
        channel = service.websocket()
        os.kill(service.opened("flir")["pid"], signal.SIGKILL)
        before = [m for m in until(channel, state="reconnecting") if m["type"] == "tracks"][-1]
        after = until(channel, type="tracks", stale=False)[-1]
    away = datetime.fromisoformat(after["timestamp"]) - datetime.fromisoformat(before["timestamp"])
    assert after["time_s"] - before["time_s"] > 0.6 * away.total_seconds()


def test_streams_changes_and_a_recording_outlive_a_kill_and_what_has_ended_stays_so(
    tmp_path, walk_tiff
):
    line = {"kind": "line", "points": [[100, 240], [100, 0]]}
    config = tmp_path / "site.toml"
    config.write_text(
        f'[[streams]]\nid = "set"\nsource = "{walk_tiff}"\nloop = true\nfps = 5\n'
        '[[streams.rules]]\nname = "gate"\nkind = "line"\npoints = [[9, 0], [9, 240]]\n'
    )
    with Service(tmp_path, config) as service:
        shutil.copy(walk_tiff, service.media)
        service.add("ended", "walk.tiff", speed=64)
        for name in ("made", "gone"):
            service.add(name, "walk.tiff", scale=0.01, loop=True)
        service.call("PATCH", "/streams/made", {"paused": True, "detector": "warm"})
        for path in ("made/rules/new", "set/rules/new", "set/rules/gate"):
            service.call("PUT", f"/streams/{path}", line)
        wait_for(lambda: service.stream("ended")["state"] == "ended")
        service.call("POST", "/streams/set/recording", {"file": "run"})
        wait_for(lambda: service.stream("set")["recording"]["frames"])
        service.call("DELETE", "/streams/gone")
        workers = [stream["pid"] for stream in service.call("GET", "/streams")]
        service.process.kill()
        wait_for(lambda: all(map(is_gone, workers)))
    with Service(tmp_path, config) as service:
        configured, ended, made = service.call("GET", "/streams")
        assert (made["state"], made["detector"], made["scale"]) == ("paused", "warm", 0.01)
        assert [rule["name"] for rule in made["rules"]] == ["new"]
        places = [(rule["name"], rule["points"][0][0]) for rule in configured["rules"]]
        assert places == [("gate", 100), ("new", 100)]
        assert (ended["state"], ended["position"]) == ("ended", 239)
        wait_for(lambda: (service.media / "run.part0002.tiff").exists())
        assert service.call("DELETE", "/streams/set/recording")["error"] is None


def test_a_dead_worker_counts_nobody_again_and_raises_no_alarm_twice(service):
    cv2.imwrite(str(service.media / "hot.png"), disc_frame([(32, 24, 90)]).pixels)
    rules = [{"name": "yard", "kind": "zone", "points": HOT["points"]}, {"name": "hot", **HOT}]
    service.add("cam", "hot.png", scale=0.01, loop=True, rules=rules)
    service.seed("cam", disc_box(32, 24), tracker="meanshift")
    wait_for(lambda: len(service.events("type=zone.entered,temperature.alarm")) == 2)
    channel = service.websocket()
    os.kill(service.stream("cam")["pid"], signal.SIGKILL)
    frame = until(channel, state="running")[-1]["frame"]
    service.seed("cam", disc_box(32, 24), tracker="meanshift")
    wait_for(lambda: service.stream("cam")["frame"] > frame + 45)
    zone, heat = service.call("GET", "/streams/cam/rules")
    assert (zone["occupancy"], zone["counts"]["entered"], zone["counts"]["left"]) == (1, 1, 0)
    assert (heat["alarm_on"], heat["counts"]["alarm"]) == (True, 1)
    service.call("DELETE", "/streams/cam/rules/hot")
    assert len(service.events("type=temperature.clear")) == 1
