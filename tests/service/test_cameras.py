"""The real service on a camera that misbehaves."""

import contextlib
import json
import os
import signal
from itertools import product

import cv2
import numpy as np
import pytest

from heattrail_drivers import LoginRefused, open_source, redacted
from heattrail_service.logins import LoginRecord
from support.commands import box_of, csv_rows, output, run
from support.discs import disc_box, disc_frame, walker_x, write_flicker
from support.network import loopback_only
from support.rtsp import ENCODED_PASSWORD, PASSWORD, raw_camera
from support.service import Service, messages, until, wait_for

PORT = 8554
CAMERA = f"flir://127.0.0.1:{PORT}"


@pytest.fixture
def service(tmp_path):
    with loopback_only(), Service(tmp_path) as running:
        yield running


def still(size=(128, 96), frames=8):
    return [disc_frame([(60, 60, 34)], n, size=size).pixels for n in range(frames)]


def test_a_camera_that_is_absent_hangs_and_changes_size_is_reopened_each_time(service):
    service.add("other", write_flicker(service.media / "other.tiff").name, fps=5, loop=True)
    channel = service.websocket("stream=cam")
    assert service.add("cam", CAMERA, scale=0.01)["state"] == "reconnecting"
    assert until(channel, type="tracks")[-1]["stale"]
    with raw_camera(still((256, 96)), fps=10, port=PORT) as camera:
        until(channel, state="running")
        first_pid = service.stream("cam")["pid"]
        service.seed("cam", disc_box(60, 60))
        live = service.api.get("/streams/cam/snapshot.jpg")
        camera.answering = False
        seen = until(channel, state="reconnecting")
        assert [m["reason"] for m in seen if m["type"] == "track.ended"] == ["the source was lost"]
        stale = service.api.get("/streams/cam/snapshot.jpg")
        asked = len(camera.requests)
        wait_for(lambda: len(camera.requests) > asked + 1)  # opening hangs too, and is tried again
    assert (live.headers["X-Stale"], stale.headers["X-Stale"]) == ("false", "true")
    bright, dim = (
        cv2.imdecode(np.frombuffer(r.content, np.uint8), 0).mean() for r in (live, stale)
    )
    assert dim < 0.7 * bright
    with raw_camera(still((160, 128)), fps=10, port=PORT):
        until(channel, state="running")
        state = until(channel, type="tracks", stale=False)[-1]
        assert (state["width"], state["height"], state["tracks"]) == (160, 128, [])
        assert state["frame"] > seen[-1]["frame"]
        assert state["time_s"] > seen[-1]["time_s"] + 3
        stream = service.stream("cam")
        assert (stream["pid"], stream["restarts"], stream["reconnections"]) == (first_pid, 0, 1)
        assert service.seed("cam", disc_box(60, 60))["id"] == 2
    other = service.stream("other")
    assert (other["state"], other["restarts"]) == ("running", 0)


def test_a_flat_field_correction_is_flagged_and_changes_nothing(service):
    def animal(n, warmer_k=0):
        discs = [(40 + min(n, 20) * 4, 120, 25 + warmer_k)] * (n > 3)
        return disc_frame(discs, n, ground_c=10 + warmer_k).pixels

    before = [animal(n) for n in range(27)]
    frames = [*before, *before[-1:] * 27, *(animal(n, 2) for n in range(54, 90))]
    with raw_camera(frames, fps=9, port=PORT, loop=False):
        channel = service.websocket()
        service.add("cam", CAMERA, scale=0.01, detector="warm")
        seen = []
        for message in messages(channel):
            seen.append(message)
            if message["frame"] >= 70:
                break
    assert [m["type"] for m in seen if "event_id" in m] == ["stream.state", "track.started"]
    states = [m for m in seen if m["type"] == "tracks"]
    flagged = {m["frame"] for m in states if m["ffc"]}
    assert len(flagged) > 20
    assert flagged <= set(range(27, 57))
    assert [(t["id"], t["state"]) for t in states[-1]["tracks"]] == [(1, "tracking")]


def test_a_pause_of_three_seconds_is_no_outage(service):
    # A pause shows only against the frames before it, and its flag lasts for a quarter of a
    # second. So the camera itself times both, whichever frames a busy worker then takes.
    def with_a_pause(index, packets):
        return packets if index < 10 or 95 <= index < 101 else []

    with raw_camera(still(), port=PORT, tamper=with_a_pause):
        channel = service.websocket()
        service.add("cam", CAMERA)
        seen = []
        for message in messages(channel):
            seen.append(message)
            if message["type"] == "tracks" and (message["time_s"] or 0) > 2:
                break
    assert (seen[-1]["ffc"], seen[-1]["stale"]) == (True, False)
    assert [m["state"] for m in seen if "event_id" in m] in ([], ["running"])


def test_a_covered_lens_is_announced_and_so_is_its_clearing(service):
    with open_source("sim://walkers") as scene:
        yard = [cv2.resize(scene.frame(n).pixels, (160, 120)) for n in range(30)]
    rng = np.random.default_rng(0)
    cap = [rng.normal(yard[0].mean(), 3, (120, 160)).astype(np.uint16) for _ in range(120)]
    with raw_camera(yard + cap + yard * 4, fps=10, speed=5, port=PORT):
        channel = service.websocket()
        service.add("cam", CAMERA)
        assert 30 < until(channel, type="stream.blind")[-1]["frame"] < 150
        assert 150 <= until(channel, type="stream.clear")[-1]["frame"] < 270


def test_no_password_is_shown_anywhere(service):
    place = f"127.0.0.1:{PORT}/live"
    urls = f"flir://admin:{PASSWORD}@{place}", f"rtsp://admin:{ENCODED_PASSWORD}@{place}?pwd=w%rd!"
    channel = service.websocket()
    refused = service.api.post("/streams", json={"id": "x", "source": f"{urls[0]}?pwd=w%rd!"})
    shown = [service.add("cam", urls[0]), service.add("second", urls[1]), refused.text]
    shown += [*until(channel, type="tracks"), service.call("GET", "/streams"), service.events()]
    for url, body in product(urls, ({"id": "cam"}, {"id": "bad id"}, {"id": "x", "emissivity": 9})):
        shown.append(service.api.post("/streams", json={**body, "source": url}).text)
        shown.append(service.api.patch("/streams/cam", json={"source": url, "fps": 0}).text)
    shown += [service.api.get(f"{service.url}/metrics").text, service.log]
    for command, url in product(("probe", "info"), urls):
        result = run(command, url)
        assert result.returncode == 1
        shown += [result.stdout, result.stderr]
    text = json.dumps(shown)
    assert f"127.0.0.1:{PORT}" in text
    assert not any(piece in text for piece in ("p@ss", "p%40ss", "w%rd", "w%25rd"))


def test_a_wrong_password_is_sent_once_and_ends_no_service_that_a_supervisor_restarts(tmp_path):
    with raw_camera(still(), login="Digest") as camera:
        source = f"flir://admin:wrong@127.0.0.1:{camera.port}"
        with Service(tmp_path, "--source", source) as service:
            stream = service.opened("flir")
            assert (stream["state"], "password" in stream["error"]) == ("failed", True)
            assert "password" in service.health()["problems"][0]
            asked, channel = len(camera.requests), service.websocket()
            service.add("clock", write_flicker(service.media / "clock.tiff").name, fps=3)
            until(channel, stream="clock", state="ended")  # three tries' time
    assert len(camera.requests) == asked
    assert sum("Authorization" in headers for *_, headers in camera.requests) == 1


def test_a_recorders_channels_stop_at_two_wrong_logins_until_a_user_gives_it_again(tmp_path):
    def logins():
        return sum("Authorization" in headers for *_, headers in recorder.requests)

    def states():
        return {stream["state"] for stream in service.call("GET", "/streams")}

    with raw_camera(still(), fps=5, login="Digest") as recorder:
        source = f"flir://admin:new@127.0.0.1:{recorder.port}"
        tables = (f'[[streams]]\nid = "c{n}"\nsource = "{source}/{n}"\n' for n in range(3))
        (tmp_path / "site.toml").write_text("".join(tables))
        with Service(tmp_path, tmp_path / "site.toml") as service:
            wait_for(lambda: states() == {"failed"})
            os.kill(service.stream("c0")["pid"], signal.SIGKILL)
            wait_for(lambda: service.stream("c0")["restarts"])
            wait_for(lambda: "is failed" in service.api.get("/streams/c0/snapshot.jpg").text)
            assert logins() == 2
            recorder.password = "new"
            service.add("c3", f"{source}/3")
            wait_for(lambda: states() == {"running"})


def test_channels_that_are_closed_to_a_user_bar_no_other_and_a_new_password_does(tmp_path):
    def is_sent(channel, *, is_refused=False):
        sent, record = [], LoginRecord(tmp_path, f"rtsp://ann:pw@nvr/{channel}")
        with contextlib.suppress(LoginRefused), record.trying():
            sent.append(channel)
            if is_refused:
                raise LoginRefused.by("nvr", is_forbidden="403" in channel)
        return bool(sent)

    assert all(is_sent(f"403-{n}", is_refused=True) for n in range(3)) and not is_sent("403-0")
    assert is_sent("closed", is_refused=True) and not is_sent("closed")
    assert all(map(is_sent, "abc"))
    assert is_sent("also closed", is_refused=True) and is_sent("a") and is_sent("d")
    assert is_sent("a", is_refused=True) and is_sent("b", is_refused=True)
    assert not (is_sent("c") or is_sent("never tried"))


def test_a_stream_that_cannot_keep_up_still_answers(service):
    frames = [disc_frame([(40, 60, 34)], n, size=(80, 120)).pixels for n in range(6)]
    with raw_camera(frames, fps=200, port=PORT):
        service.add("cam", CAMERA, scale=0.01)
        for _ in range(40):  # no request may wait behind the frames that were dropped before it
            service.seed("cam", disc_box(40, 60))
        assert service.stream("cam")["dropped_frames"]
        assert service.api.get("/streams/cam/snapshot.jpg").is_success


def test_the_recording_of_a_live_run_gives_its_tracks_again(service):
    walk = [disc_frame([(walker_x(n), 120, 34)], n).pixels for n in range(200)]
    with raw_camera(walk, fps=10, port=PORT):
        service.add("cam", CAMERA, scale=0.01)
        assert service.call("POST", "/streams/cam/recording", {"file": "run"})["file"] == "run.tiff"
        assert service.api.post("/streams/cam/recording").status_code == 409
        channel = service.websocket()
        for _ in range(5):  # a busy machine can drop a frame, after which the two runs differ
            before = service.stream("cam")
            # That count may include the frames just after its own, so the seed goes on a later one.
            wait_for(lambda frame=before["frame"]: service.stream("cam")["frame"] > frame)
            seed_frame, live = service.stream("cam")["frame"], {}
            box = disc_box(walker_x(seed_frame), 120)
            track_id = service.seed("cam", box, frame=seed_frame)["id"]
            for message in messages(channel):
                live |= {t["frame"]: t for t in message.get("tracks", ()) if t["id"] == track_id}
                if len(live) == 15:
                    break
            if service.stream("cam")["dropped_frames"] == before["dropped_frames"]:
                break
        stopped = service.call("DELETE", "/streams/cam/recording")
        assert stopped["dropped_frames"] == 0
    with open_source(service.media / "run.tiff") as recording:
        frames = list(recording)
    first = next(n for n, pixels in enumerate(walk) if (pixels == frames[0].pixels).all())
    assert len(frames) == stopped["frames"]
    assert frames[0].recorded_at is not None
    rows = csv_rows(
        output("track", service.media / "run.tiff", "--roi", f"{box}@{seed_frame - first}")
    )
    replayed = {int(row["frame"]) + first: row for row in rows}
    for index, track in live.items():
        assert tuple(box_of(replayed[index])) == pytest.approx(
            tuple(box_of(track["box"])), abs=0.011
        )
        assert float(replayed[index]["temp_mean_c"]) == track["temp_mean_c"]


def test_a_recording_goes_on_after_a_reconnection(service):
    def recorded():
        return service.stream("cam")["recording"]["frames"]

    with raw_camera(still(), port=PORT):
        service.add("cam", CAMERA)
        name = service.call("POST", "/streams/cam/recording")["file"]
        wait_for(lambda: recorded() > 5)
    wait_for(lambda: service.stream("cam")["state"] == "reconnecting")
    before = recorded()
    with raw_camera(still(), port=PORT):
        wait_for(lambda: recorded() > before + 5)
        frames = service.call("DELETE", "/streams/cam/recording")["frames"]
        refusal = service.api.post("/streams/cam/recording", json={"file": name})
    assert refusal.status_code == 422
    with open_source(service.media / name) as recording:
        assert recording.count_frames() >= frames > before + 5


def test_what_a_source_cannot_do_is_refused(service):
    with raw_camera(still(), port=PORT):
        service.add("cam", CAMERA)
        replies = {
            "flat-field": service.api.post("/streams/cam/ffc"),
            "recordings": service.api.patch("/streams/cam", json={"position": 3}),
            "cannot be paused": service.api.patch("/streams/cam", json={"paused": True}),
            "live camera": service.api.post(
                "/streams", json={"id": "p", "source": CAMERA, "paused": True}
            ),
            "file": service.api.post("/streams/cam/recording", json={"file": "../x.tiff"}),
            "command line": service.api.post("/streams", json={"id": "p", "source": "pipe://-"}),
            "no parameter": service.api.post(
                "/streams", json={"id": "q", "source": f"{CAMERA}?x=1"}
            ),
        }
    for cause, reply in replies.items():
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize("start", [" rtsp://", "rtsp:/", "rtsp//", "", "/site/rtsp:/"])
def test_a_mistyped_url_shows_no_password(start):
    shown = redacted(f"{start}admin:p@ss/w%rd!@192.0.2.10/live")
    assert shown.endswith(":***@192.0.2.10/live")
    assert "p@ss" not in shown
