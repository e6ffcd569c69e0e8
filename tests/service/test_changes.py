"""A stream's source and options can be corrected, and no form undoes another's change."""

import shutil
from unittest.mock import ANY

import pytest

from heattrail import InputError
from heattrail_service.streams.source import with_passwords
from support.discs import disc_frame, write_flicker
from support.gige import FakeCamera
from support.gige_features import A700
from support.network import loopback_only
from support.rtsp import PASSWORD, raw_camera
from support.service import Service, until, wait_for

GATE = {"name": "gate", "kind": "line", "points": [[30, 40], [30, 0]]}


def refusal(service, change, status=422, **headers):
    reply = service.api.patch("/streams/yard", json=change, headers=headers)
    assert reply.status_code == status, reply.text
    return reply.json()["detail"]


def test_a_configured_file_gets_options_and_another_source_but_none_outside_the_media(tmp_path):
    outside = write_flicker(tmp_path / "outside.tiff")
    (config := tmp_path / "site.toml").write_text(
        '[[streams]]\nid = "yard"\nsource = "outside.tiff"\npaused = true\n'
    )
    with Service(tmp_path, config) as service:
        shutil.copy(outside, service.media / "inside.tiff")
        before = service.call("PATCH", "/streams/yard", {"rules": [GATE], "position": 1})
        facts = ("source_fps", "fps_is_assumed", "radiometric", "seen_c", "position")
        assert [before[fact] for fact in facts] == [30, True, False, None, 1]
        other = shutil.copy(outside, tmp_path / "other.tiff")
        assert "media folder" in refusal(service, {"source": str(other), "rules": []})
        assert "media folder" in refusal(service, {"calibration": "../../other.tiff"})
        assert "would be at" in refusal(service, {"scale": 1, "paused": False})
        assert service.stream("yard") == before | {"tracked_fps": ANY}  # it is measured every 5 s

        after = service.call("PATCH", "/streams/yard", {"fps": 9, "scale": 0.01})
        assert [after[fact] for fact in facts[:3]] == [9, False, True]
        assert (after["position"], after["restarts"], after["state"]) == (1, 0, "paused")
        assert after["seen_c"][1] == pytest.approx(90, abs=0.3)
        assert after["frame"] > before["frame"]
        assert service.call("PATCH", "/streams/yard", {"source": "inside.tiff"})["position"] == 0
    with Service(tmp_path, config) as service:
        again = service.stream("yard")
        assert (again["source"], again["fps"], again["state"]) == ("inside.tiff", 9, "paused")
        assert again["rules"] == before["rules"]


def test_a_cameras_address_is_corrected_and_its_password_goes_to_no_other(service):
    frames = [disc_frame([], n, size=(64, 48)).pixels for n in range(4)]
    with (
        raw_camera(frames, fps=5, login="Digest") as camera,
        raw_camera(frames, fps=5, login="Basic") as stranger,
    ):
        address = f"127.0.0.1:{camera.port}"
        with raw_camera(frames) as gone:
            pass
        assert (
            service.add("yard", f"flir://127.0.0.1:{gone.port}", rules=[GATE])["state"]
            == "reconnecting"
        )
        assert "password" in refusal(service, {"source": f"flir://admin:wrong@{address}"})
        channel = service.websocket()
        service.call("PATCH", "/streams/yard", {"source": f"flir://admin:{PASSWORD}@{address}"})
        shown = service.opened("yard")
        assert (shown["source"], shown["state"]) == (f"flir://admin:***@{address}", "running")
        assert "ended" not in [message.get("state") for message in until(channel, state="running")]
        shown = service.call("PATCH", "/streams/yard", {"source": shown["source"], "scale": 0.01})
        assert (shown["state"], shown["radiometric"], len(shown["rules"])) == ("running", True, 1)
        moved = f"flir://admin:***@127.0.0.1:{stranger.port}"
        assert "Type it again" in refusal(service, {"source": moved})
        assert not stranger.requests
        assert "left as it was" in refusal(service, {"source": f"flir://127.0.0.1:{gone.port}"})
        assert service.stream("yard")["pid"] == shown["pid"]
        wait_for(lambda: service.stream("yard")["frame"] > shown["frame"])


def test_a_stream_moves_to_a_camera_that_is_slow_to_send_its_first_frame(service):
    def after_five_seconds(index, packets):
        return packets if index >= 10 else []

    service.add("yard", "walk.tiff", paused=True)
    with raw_camera([disc_frame([], size=(64, 48)).pixels], 2, tamper=after_five_seconds) as camera:
        moved = service.call("PATCH", "/streams/yard", {"source": camera})
        assert (moved["source"], moved["state"], moved["width"]) == (camera, "running", 64)


def test_a_camera_that_serves_one_client_gets_its_old_options_back(tmp_path):
    with loopback_only(), Service(tmp_path) as service, FakeCamera(A700) as camera:
        service.add("yard", camera.url)
        assert "left as it was" in refusal(service, {"unit": "kelvin"})
        assert service.stream("yard")["unit"] is None
        wait_for(lambda: service.stream("yard")["state"] == "running")


def test_such_a_camera_gets_its_old_address_back_however_late_the_new_one_fails(tmp_path):
    lossy = FakeCamera(size=(320, 240), lost_per_mille=50)
    with loopback_only(), Service(tmp_path) as service, lossy:
        good = service.add("yard", f"{lossy.url}?packet_size=9000&frame_rate=30")["source"]
        never_whole = f"{lossy.url}?packet_size=576&frame_rate=0.5"  # which shows after 5 s
        assert "left as it was" in refusal(service, {"source": never_whole})
        assert service.stream("yard")["source"] == good
        wait_for(lambda: service.stream("yard")["state"] == "running")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("rtsp://ann:***@cam/b?pwd=***&x=1", "rtsp://ann:p@ss@cam/b?pwd=secret&x=1"),
        ("rtsp://ann:new@CAM/a?pwd=***", "rtsp://ann:new@CAM/a?pwd=secret"),
        ("rtsp://ann:new@other/a", "rtsp://ann:new@other/a"),
        ("rtsp://ann:***@other/a", None),
        ("rtsp://ann:***@cam:8554/a", None),
        ("rtsp://bob:***@cam/a", None),
        ("flir://ann:***@cam/a", None),
        ("rtsp://other/a?pwd=***", None),
        ("rtsp://cam/a?token=***", None),
        ("rtsp://ann:***@cam/a@other/", None),
        ("rtsp://cam/a?pwd=***&b@other/", None),
    ],
)
def test_a_hidden_password_is_put_back_for_the_same_camera_alone(given, expected):
    stored = "rtsp://ann:p@ss@cam/a?pwd=secret"
    if expected:
        assert with_passwords(given, stored) == expected
    else:
        with pytest.raises(InputError, match="Type it again"):
            with_passwords(given, stored)


def test_a_change_to_what_was_not_seen_is_refused(service):
    def put(status, **headers):
        rule = {**GATE, "alarm": True}
        assert service.api.put(path, json=rule, headers=headers).status_code == status

    service.add("yard", "walk.tiff", paused=True, rules=[GATE])
    path = "/streams/yard/rules/gate"
    seen, rule_seen = (
        {"If-Match": service.api.get(of).headers["ETag"]} for of in ("/streams/yard", path)
    )
    put(412, **{"If-None-Match": "*"})
    put(200, **rule_seen)
    put(412, **rule_seen)
    assert service.api.delete(path, headers=rule_seen).status_code == 412
    service.call("PUT", path, service.call("GET", path))  # a description can be sent back
    service.call("PATCH", "/streams/yard", {"speed": 2, "armed": False})
    assert "Someone else" in refusal(service, {"rules": []}, 412, **seen)
    assert service.api.patch("/streams/yard", json={"detector": "warm"}, headers=seen).is_success
    assert "Someone else" in refusal(service, {"detector": None}, 412, **seen)
    assert service.api.delete("/streams/yard", headers=seen).status_code == 412
    service.call("DELETE", path)
    put(412, **rule_seen)
    assert service.stream("yard")["detector"] == "warm"
