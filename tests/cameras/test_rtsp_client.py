"""What flir:// and rtsp:// share: failures, logins and staying with one server."""

import os
import re
import select
import socket
import struct
import traceback

import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers import CameraDown, LoginRefused
from heattrail_drivers.live.rtsp import client, session
from support.commands import refusal
from support.network import loopback_only
from support.rtsp import (
    ENCODED_PASSWORD,
    PASSWORD,
    flir_sdp,
    grabs,
    opened,
    probed,
    raw_camera,
)

FRAMES = np.random.default_rng(0).integers(0, 65_536, (2, 24, 32), dtype=np.uint16)
both_schemes = pytest.mark.parametrize("scheme", ["flir", "rtsp"])
both_forms = pytest.mark.parametrize("password", [PASSWORD, ENCODED_PASSWORD])


@pytest.fixture(autouse=True)
def _network():
    with loopback_only():
        yield


@pytest.fixture
def elsewhere():
    """HOST:PORT of a second server, which nobody may contact."""
    with socket.create_server(("127.0.0.2", 0)) as listener:
        yield "{}:{}".format(*listener.getsockname())
        assert not select.select([listener], [], [], 0)[0]


def assert_no_password(text):
    for part in ("p@ss", "w%rd", "p%40ss", "w%25rd", "YWRtaW46"):
        assert part not in text


@both_forms
@pytest.mark.parametrize("login", ["Basic", "Digest"])
def test_an_awkward_password_logs_in_raw_or_encoded(login, password):
    with (
        raw_camera(FRAMES, login=login) as server,
        opened(f"flir://admin:{password}@127.0.0.1:{server.port}") as camera,
    ):
        assert np.array_equal(grabs(camera, 1)[0].pixels, FRAMES[0])
    assert "Authorization" not in server.requests[0][2]
    if login == "Digest":
        assert_no_password(repr(server.requests))


def logins(server):
    return sum("Authorization" in headers for _, _, headers in server.requests)


def test_a_missing_login_is_for_the_user_to_fix():
    with (
        raw_camera(FRAMES, login="Digest") as server,
        pytest.raises(InputError, match="wants a") as e,
    ):
        opened(server)
    assert not isinstance(e.value, CameraDown)


@both_schemes
@pytest.mark.parametrize("login", ["Basic", "Digest"])
def test_a_wrong_password_is_sent_once(scheme, login):
    with raw_camera(FRAMES, login=login) as server, pytest.raises(LoginRefused, match="password"):
        opened(f"{scheme}://admin:wrong@127.0.0.1:{server.port}")
    assert logins(server) == 1


def test_a_wrong_password_in_the_path_is_a_refused_login_too():
    with raw_camera(FRAMES, login="Digest") as server, pytest.raises(LoginRefused):
        opened(f"rtsp://127.0.0.1:{server.port}/user=admin&password=wrong&channel=1")


@pytest.mark.parametrize("method", ["DESCRIBE", "SETUP", "PLAY"])
def test_what_is_forbidden_after_a_good_login_may_pass(method):
    replies = {method: b"RTSP/1.0 403 Forbidden\r\n\r\n"}
    with (
        raw_camera(FRAMES, login="Digest", replies=replies) as server,
        pytest.raises(CameraDown, match="other viewers"),
    ):
        opened(f"flir://admin:{PASSWORD}@127.0.0.1:{server.port}")


@pytest.mark.parametrize("says_stale", [True, False])
def test_a_new_nonce_is_answered(says_stale):
    def sdp(at):
        server.nonce = "n2"
        return flir_sdp(at, (32, 24))

    with (
        raw_camera(FRAMES, login="Digest", sdp=sdp, says_stale=says_stale) as server,
        opened(f"flir://admin:{PASSWORD}@127.0.0.1:{server.port}") as camera,
    ):
        grabs(camera, 1)


def test_keep_alives_stop_sending_a_password_that_has_changed(monkeypatch):
    monkeypatch.setattr(session, "_KEEP_ALIVE_S", 0.02)
    with (
        raw_camera(FRAMES, login="Digest") as server,
        opened(f"flir://admin:{PASSWORD}@127.0.0.1:{server.port}") as camera,
    ):
        server.password = "new"
        server.requests.clear()
        while len(server.requests) < 10:
            grabs(camera, 1)
    assert 1 <= logins(server) <= 2


def test_a_camera_may_take_seconds_to_describe_itself():
    with raw_camera(FRAMES, delays_s={"DESCRIBE": 4.5}) as server, opened(server) as camera:
        grabs(camera, 1)


@pytest.mark.parametrize("stray", [b"\0", b"$", b"R", b"$\0\xff\xff\0", b"\xffRT\n\nPLAY $"])
def test_stray_bytes_between_packets_cost_no_frame(stray):
    with raw_camera(FRAMES, stray=stray, speed=10) as server, opened(server) as camera:
        assert np.array_equal([grab.pixels for grab in grabs(camera, 4)], [*FRAMES, *FRAMES])
    assert camera.incomplete_frames == 0


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_receiver_reports_name_the_sender_and_count_its_losses(transport, monkeypatch):
    monkeypatch.setattr(session, "_FIRST_REPORT_S", 0)
    monkeypatch.setattr(session, "_REPORT_EVERY_S", 0.02)
    with (
        raw_camera(FRAMES, speed=10, tamper=lambda k, p: p[1:] if k == 1 else p) as server,
        opened(f"{server}?transport={transport}") as camera,
    ):
        grabs(camera, 30)
        seen = len(server.reports)
        while len(server.reports) < seen + 3:
            grabs(camera, 1)
    head, sender, lost, highest = struct.unpack_from(">4s4xIxxHI", server.reports[-1])
    assert (head, sender, lost) == (b"\x81\xc9\0\7", 7, 1)
    assert highest > 65_536  # the numbers began at 65,500


@pytest.mark.parametrize(
    ("base", "whole", "own", "path"),
    [
        ("", "*", "?ctype=video", "/live?ctype=video"),
        ("", "*", "/trackID=1", "/live/trackID=1"),
        ("", "*", "trackID=1", "/live/trackID=1"),
        ("/other/", "*", "trackID=1", "/other/trackID=1"),
        ("rtsp://127.0.0.1/a?b=c", "*", "trackID=1", "/a?b=c/trackID=1"),
        ("/other/", "rtsp://127.0.0.1/whole", "trackID=1", "/whole/trackID=1"),
        ("/other/", "*", "", "/other/"),
    ],
)
def test_control_urls_resolve_as_cameras_expect(base, whole, own, path):
    sdp = re.sub("a=control:.*", f"a=control:{own}", flir_sdp("", (32, 24)))
    sdp = sdp.replace("m=video", f"a=control:{whole}\nm=video")
    head = f"RTSP/1.0 200 OK\r\nContent-Base: {base}\r\nContent-Length: {len(sdp)}\r\n\r\n"
    with raw_camera(FRAMES, replies={"DESCRIBE": (head + sdp).encode()}) as server:
        opened(f"{server}/live").thing.close()
    assert server.requests[2][:2] == ("SETUP", f"rtsp://127.0.0.1:{server.port}{path}")


@both_schemes
@both_forms
@pytest.mark.parametrize(
    "reply",
    [
        "RTSP/1.0 401 {0}\r\nWWW-Authenticate: Basic realm={0}\r\n\r\n",
        "RTSP/1.0 500 {0}\r\n\r\n",
        "RTSP/1.0 302 Found\r\nLocation: rtsp://admin:{0}@127.0.0.2/{0}\r\n\r\n",
        "RTSP/1.0 200 OK\r\nContent-Length: {0}\r\n\r\n",
        "HTTP/1.1 400 {0}\r\n\r\n",
    ],
)
def test_no_failure_shows_the_password(scheme, password, reply, capfd, caplog):
    replies = {"DESCRIBE": reply.format(password).encode()}
    with raw_camera(FRAMES, replies=replies) as server, pytest.raises(InputError) as failure:
        opened(f"{scheme}://admin:{password}@127.0.0.1:{server.port}/a?password={password[-3:]}")
    error = failure.value
    shown = [*traceback.format_exception(error), repr(error.__context__), *capfd.readouterr()]
    assert_no_password("".join(shown) + caplog.text)


def test_the_command_names_an_absent_camera_without_its_password():
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:9/a"
    message = refusal("track", url, "--roi", "1,1,9,9", env=os.environ)
    assert "rtsp://127.0.0.1:9 cannot be reached" in message
    assert_no_password(message)


@both_schemes
@both_forms
def test_probe_hides_a_password_that_the_server_repeats(scheme, password):
    def sdp(at):
        return flir_sdp(f"admin:{password}@{at}", (32, 24)) + f"i={password}\r\n"

    with raw_camera(FRAMES, login="Basic", sdp=sdp) as server:
        report = probed(f"{scheme}://admin:{password}@127.0.0.1:{server.port}")
    assert report["chosen"].startswith({"flir": "RAW 32×24", "rtsp": "H264 640×480"}[scheme])
    assert "i=***" in report["sdp"]
    assert_no_password(repr(report))


@both_schemes
def test_a_redirect_to_another_host_is_not_followed(scheme, elsewhere):
    moved = f"RTSP/1.0 301 Moved\r\nLocation: rtsp://{elsewhere}/a\r\n\r\n".encode()
    with (
        raw_camera(FRAMES, replies={"DESCRIBE": moved}) as server,
        pytest.raises(InputError, match=f"redirects to rtsp://{elsewhere}/a"),
    ):
        opened(f"{scheme}://admin:{PASSWORD}@127.0.0.1:{server.port}")


def test_a_redirect_within_the_server_is_followed_but_not_for_ever():
    moved = b"RTSP/1.0 302 Found\r\nLocation: /new\r\n\r\n"
    with (
        raw_camera(FRAMES, replies={"DESCRIBE": moved}) as server,
        pytest.raises(CameraDown, match="302"),
    ):
        opened(server)
    assert server.requests[-1][1] == f"rtsp://127.0.0.1:{server.port}/new"


@pytest.mark.parametrize("scheme", ["rtsp", "file"])
def test_a_control_url_cannot_lead_elsewhere(scheme, elsewhere):
    text = flir_sdp(elsewhere, (32, 24)).replace("rtsp://", f"{scheme}://")
    with raw_camera(FRAMES, sdp=lambda _: text) as server, opened(server) as camera:
        grabs(camera, 1)
    assert all(url.startswith(f"rtsp://127.0.0.1:{server.port}/") for _, url, _ in server.requests)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"RTSP/1.0 200 OK\r\nContent-Length: 999999999\r\n\r\n", "length"),
        (b"RTSP/1.0 200 OK\r\n" + b"A: b\r\n" * 5000, "headers exceed"),
        (b"RTSP/1.0 404 Not Found\r\n\r\n", "404. Check the URL's path"),
    ],
    ids=["body", "headers", "path"],
)
def test_a_bad_reply_is_refused_with_its_cause(reply, cause):
    with (
        raw_camera(FRAMES, replies={"DESCRIBE": reply}) as server,
        pytest.raises(CameraDown, match=cause),
    ):
        opened(server)


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(client, "_GREETING_S", 0.3)
    with raw_camera(FRAMES, answering=False) as server, pytest.raises(CameraDown, match="answer"):
        opened(server)


def test_a_camera_that_goes_away_is_down():
    with raw_camera(FRAMES) as server:
        connected = opened(server)
    with connected as camera, pytest.raises(CameraDown):
        while camera.grab(5):
            pass
