import itertools
import re

import cv2
import numpy as np
import pytest
import tifffile

from heattrail import Box, Frame
from heattrail_service.worker.history import HELD_BYTES, FrameHistory
from support.commands import box_of
from support.discs import disc_box, disc_celsius, walker_x, write_walk
from support.labelled import labelled
from support.service import Service, messages, until, wait_for


def test_a_seeded_target_is_followed_to_the_end_of_a_recording(service):
    stream = service.add("walk", "walk.tiff", scale=0.01, paused=True, fps=120)
    wanted = {"state": "paused", "frame": 0, "position": 0, "width": 320, "radiometric": True}
    assert wanted.items() <= stream.items()
    socket, subscriber = service.websocket("stream=walk"), service.subscribe("walk/")
    until(subscriber, type="tracks")
    track = service.seed("walk", disc_box(40, 120), label="disc")
    assert (track["id"], track["state"], track["label"]) == (1, "tracking", "disc")
    service.play("walk")
    heard = until(subscriber, type="stream.state", state="ended")
    events = [message for message in heard if "event_id" in message]
    assert [event["type"] for event in events] == ["track.started", "stream.state", "stream.state"]
    assert events == service.events(f"after={events[0]['event_id'] - 1}&stream=walk")
    assert until(socket, type="stream.state", state="ended")[-1] == events[-1]
    states = [message for message in heard if message["type"] == "tracks"]
    assert set(np.diff([state["seq"] for state in states])) == {1}
    assert (states[-1]["frame"], states[-1]["last_event_id"]) == (239, events[1]["event_id"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", states[-1]["timestamp"])
    last = service.call("GET", "/streams/walk/tracks/1")
    assert box_of(last["box"]).iou(disc_box(walker_x(239), 120)) > 0.7
    assert last["temp_mean_c"] == pytest.approx(34, abs=0.5)
    assert until(subscriber, type="tracks")[-1]["stale"] is True

    service.call("DELETE", "/streams/walk/tracks/1")
    assert until(subscriber, type="track.ended")[-1]["reason"] == "deleted"
    assert service.api.delete("/streams/walk/tracks/1").status_code == 404
    service.call("DELETE", "/streams/walk")
    assert service.call("GET", "/streams") == []
    service.add("walk", "walk.tiff")
    assert service.seed("walk", disc_box(40, 120))["id"] == 2


@pytest.mark.parametrize("name", ["vottir_horse", "otb_crossing"])
def test_meanshift_holds_a_real_target_through_the_service(tmp_path, name):
    folder, labels = labelled(name)
    with Service(tmp_path, "--media-dir", folder.parent) as service:
        service.add("real", name, paused=True, speed=64)
        service.seed("real", labels[0], tracker="meanshift")
        socket = service.websocket()
        service.play("real")
        heard = until(socket, type="stream.state", state="ended")
    boxes = {m["position"]: box_of(m["tracks"][0]["box"]) for m in heard if m["type"] == "tracks"}
    assert len(boxes) == len(labels)
    assert np.mean([box.iou(labels[index]) for index, box in boxes.items() if index]) >= 0.45


def test_a_loop_ends_the_tracks_while_frames_and_time_go_on(service):
    write_walk(service.media / "short.tiff", frames=10)
    service.add("short", "short.tiff", loop=True, paused=True)
    service.seed("short", disc_box(40, 120))
    socket = service.websocket()
    service.play("short")
    assert "jumped" in until(socket, type="track.ended")[-1]["reason"]
    states = list(itertools.islice((m for m in messages(socket) if m["type"] == "tracks"), 25))
    assert all(state["position"] == state["frame"] % 10 for state in states)
    assert [s["time_s"] for s in states] == pytest.approx(
        [s["frame"] / 30 for s in states], abs=1e-4
    )
    assert states[-1]["frame"] >= 34
    service.call("PATCH", "/streams/short", {"loop": False})
    wait_for(lambda: service.stream("short")["state"] == "ended")
    assert service.call("PATCH", "/streams/short", {"loop": True})["state"] == "running"


def test_frames_that_cannot_be_kept_up_with_are_dropped_and_counted(service):
    subscriber = service.subscribe("fast/", rcvhwm=0)
    service.add("fast", "sim://walkers?frames=5000", fps=10_000, paused=True)
    until(subscriber, type="tracks")
    service.play("fast")
    heard = until(subscriber, type="stream.state", state="ended")
    processed = {message["frame"] for message in heard if message["type"] == "tracks"} | {0}
    stream = service.stream("fast")
    assert stream["frame"] == 4999
    assert stream["dropped_frames"] == 5000 - len(processed) > 0


def test_a_box_drawn_three_seconds_ago_catches_up_until_its_frame_is_gone(service):
    service.add("walk", "walk.tiff", scale=0.01, speed=16, paused=True)
    service.seed("walk", disc_box(walker_x(0), 120))  # with a drawn track, no frame is dropped
    service.play("walk")
    wait_for(lambda: service.stream("walk")["frame"] >= 200)
    now = service.play("walk", False)["frame"]
    track = service.seed("walk", disc_box(walker_x(now - 90), 120), frame=now - 90)
    assert track["frame"] == now
    assert box_of(track["box"]).iou(disc_box(walker_x(now), 120)) > 0.7
    for frame, reason in [(0, "too old"), (9999, "not been captured")]:
        body = {"box": track["box"], "frame": frame}
        refused = service.api.post("/streams/walk/tracks", json=body)
        assert refused.status_code == 409
        assert reason in refused.json()["detail"]


def test_large_frames_are_held_for_five_seconds_in_little_memory():
    history, pixels = FrameHistory(), np.zeros((480, 640), np.uint16)
    for index in range(400):
        history.add(Frame(pixels, index, index / 30))
    held = [frame.index for frame in history.since(399 - 147)]
    assert len(history) * pixels.nbytes <= HELD_BYTES
    assert (max(np.diff(held)), held[-15:]) == (3, list(range(385, 400)))


def test_an_odd_box_is_clipped_or_refused_with_a_reason(service):
    pid = service.add("walk", "walk.tiff", paused=True)["pid"]
    assert box_of(service.seed("walk", Box(-20, 220, 40, 40))["box"]) == Box(0, 220, 20, 20)
    for fields, cause in [
        ('"x": 400, "y": 10, "w": 20, "h": 20', "outside"),
        ('"x": 10, "y": 10, "w": 0, "h": 20', "above 0"),
        ('"x": 10, "y": 10, "w": 20, "h": 0', "above 0"),
        ('"x": 319.5, "y": 10, "w": 20, "h": 20', "0.5×20"),
        ('"x": 0, "y": 10, "w": 500, "h": 2', "320×2"),
        ('"x": 60, "y": 60, "w": -20, "h": -20', "above 0"),
        ('"x": NaN, "y": 10, "w": 20, "h": 20', "box.x"),
        ('"x": 1e999, "y": 10, "w": 20, "h": 20', "box.x"),
        ('"x": 1, "y": 10, "w": 20', "box.h"),
        ('"x": ', "not valid JSON"),
    ]:
        refused = service.api.post(
            "/streams/walk/tracks",
            content=f'{{"box": {{{fields}}}}}',
            headers={"Content-Type": "application/json"},
        )
        assert refused.status_code == 422
        assert cause in refused.json()["detail"]
    assert len(service.tracks("walk")) == 1
    assert service.stream("walk")["pid"] == pid


def test_pixels_without_a_reading_come_out_as_null_on_every_channel(service):
    stack = np.stack([disc_celsius([(100, 100, 34)], seed=i) for i in range(10)])
    stack[5:] = np.nan
    tifffile.imwrite(service.media / "holes.tiff", stack)
    subscriber = service.subscribe()
    service.add("holes", "holes.tiff", unit="celsius", paused=True)
    service.seed("holes", disc_box(100, 100))
    socket = service.websocket()
    service.play("holes")
    for channel in (socket, subscriber):
        assert until(channel, type="tracks", frame=9)[-1]["tracks"][0]["temp_mean_c"] is None
    assert service.tracks("holes")[0]["temp_max_c"] is None
    assert service.api.get("/streams/holes/snapshot.jpg").status_code == 200
    assert service.stream("holes")["restarts"] == 0


def test_a_bad_stream_is_refused_with_its_cause_and_harms_no_other(service):
    service.add("good", "walk.tiff", loop=True, fps=2)
    (service.media / "empty.seq").touch()
    area = {"name": "area", "points": [[0, 0], [99, 0], [99, 99]]}
    hot = {**area, "kind": "temperature", "above_c": 30}
    timed = {**area, "kind": "zone", "dwell_s": 5}
    for fields, status, cause in [
        ({"source": "missing.seq"}, 422, "missing.seq"),
        ({"source": "empty.seq"}, 422, "empty"),
        ({"rules": [hot]}, 422, "needs temperatures"),
        ({"scale": 0.001}, 422, "scale"),
        ({"rules": [timed]}, 422, "fps"),
        ({"id": "Front door"}, 422, "Try Front-door"),
        ({"id": "Tür"}, 422, "Try Tur"),
        ({"source": "sim://nowhere"}, 422, "walkers"),
        ({"id": "a/b"}, 422, "id"),
        ({"id": "ok\n"}, 422, "id"),
        ({"id": "good"}, 409, "already"),
        ({"emisivity": 0.9}, 422, "did you mean emissivity"),
        ({"humidity": 50}, 422, "0.5 for 50%"),
    ]:
        refused = service.api.post("/streams", json={"id": "bad", "source": "walk.tiff", **fields})
        assert refused.status_code == status
        assert cause in refused.json()["detail"]
    (good,) = service.call("GET", "/streams")
    assert (good["state"], good["restarts"]) == ("running", 0)
    assert service.events("stream=bad") == []


def test_a_picture_that_is_damaged_mid_way_fails_its_stream_until_it_is_mended(service):
    (service.media / "stills").mkdir()
    for index in range(3):
        cv2.imwrite(str(service.media / f"stills/{index}.png"), np.zeros((40, 40), np.uint8))
    (service.media / "stills/2.png").write_bytes(b"rubbish")
    service.add("stills", "stills")
    wait_for(lambda: service.stream("stills")["state"] == "failed")
    assert "2.png" in service.stream("stills")["error"]
    cv2.imwrite(str(service.media / "stills/2.png"), np.zeros((40, 40), np.uint8))
    wait_for(lambda: service.stream("stills")["state"] == "ended")
    assert service.stream("stills")["position"] == 2


def test_stills_and_mjpeg_show_the_overlay_and_name_their_frames(service):
    service.add("walk", "walk.tiff", scale=0.01, paused=True)
    service.seed("walk", disc_box(40, 120))

    def green_pixels(query):
        still = service.api.get(f"/streams/walk/snapshot.jpg?{query}")
        assert still.headers["X-Frame-Index"] == "0"
        picture = cv2.imdecode(np.frombuffer(still.content, np.uint8), cv2.IMREAD_COLOR)
        assert picture.shape == (240, 320, 3)
        return np.count_nonzero(picture[..., 1].astype(int) - picture[..., 2] > 80)

    assert green_pixels("") > 100
    assert green_pixels("overlay=false") == 0
    service.play("walk")
    with service.api.stream("GET", "/streams/walk/video.mjpg") as response:
        received, chunks = b"", response.iter_bytes()
        while received.count(b"--frame\r\n") < 6:
            received += next(chunks)
    frames = []
    for part in received.split(b"--frame\r\n")[1:6]:
        head, _, jpeg = part.partition(b"\r\n\r\n")
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)
        frames.append(int(re.search(rb"X-Frame-Index: (\d+)", head)[1]))
    assert frames == sorted(frames)
    assert frames[-1] > frames[0]
