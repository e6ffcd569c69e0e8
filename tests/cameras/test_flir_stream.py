import os
import socket
import time

import numpy as np
import pytest
import tifffile

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.live.camera import CameraDown
from support import needs
from support.commands import csv_rows, output
from support.flir_files import T650SC, fff, radiometric_jpeg
from support.network import loopback_only
from support.rtsp import flir_sdp, grabs, opened, probed, raw_camera
from support.rtsp_server import mediamtx, publishing

FRAMES = np.random.default_rng(0).integers(0, 65_536, (6, 48, 64), dtype=np.uint16)
FAST = {"speed": 10}


@pytest.fixture(autouse=True)
def _network():
    with loopback_only():
        yield


def pixels(taken):
    return np.stack([grab.pixels for grab in taken])


def asked(server, method):
    return [(url, headers) for name, url, headers in server.requests if name == method]


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_ffmpegs_raw_frames_come_through_mediamtx_bit_for_bit(tmp_path, transport):
    frames = np.random.default_rng(1).integers(0, 65_536, (5, 120, 160), dtype=np.uint16)
    with (
        mediamtx(tmp_path) as host,
        publishing(f"{host}/open/ir", frames.astype(">u2"), "uyvy422", "-c:v rawvideo", tmp_path),
        opened(f"flir://{host}/open/ir?transport={transport}") as camera,
    ):
        taken = grabs(camera, 15)
    first = [frame[0, 0] for frame in frames].index(taken[0].pixels[0, 0])
    assert np.array_equal(pixels(taken), frames[(first + np.arange(15)) % 5])
    assert np.diff([grab.clock_s for grab in taken]) == pytest.approx(1 / 30, abs=1e-4)
    assert camera.incomplete_frames == 0


def test_the_largest_raw_type_is_picked_from_a_flir_description_and_torn_down():
    with raw_camera(FRAMES, 25, **FAST) as server:
        with opened(server) as camera:
            taken = grabs(camera, 12)  # both the sequence number and the time stamp wrap
        while not asked(server, "TEARDOWN"):
            time.sleep(0.01)
    assert np.array_equal(pixels(taken), [*FRAMES, *FRAMES])
    assert taken[0].pixels.dtype == np.uint16 and taken[0].pixels.flags.writeable
    assert [grab.clock_s for grab in taken] == pytest.approx(np.arange(12) / 25)
    assert (camera.facts.fps, camera.facts.scale, camera.incomplete_frames) == (25, None, 0)
    assert asked(server, "SETUP")[0][0] == f"rtsp://127.0.0.1:{server.port}/sid=103"


def test_the_url_sets_byte_order_and_payload_type():
    small = FRAMES[:, :1, :2]
    sdp = lambda authority: flir_sdp(authority, (64, 48))  # noqa: E731
    with (
        raw_camera(small, dtype="<u2", sdp=sdp, payload_type=104, **FAST) as server,
        opened(f"{server}?Byte_Order=LITTLE&payload_type=104") as camera,
    ):
        assert np.array_equal(pixels(grabs(camera, 6)), small)


@pytest.mark.parametrize(("wish", "offer"), [("tcp", "udp"), ("udp", "tcp")])
def test_a_refused_transport_falls_back_to_the_other(wish, offer):
    with (
        raw_camera(FRAMES, transports=[offer], **FAST) as server,
        opened(f"{server}?transport={wish}") as camera,
    ):
        assert np.array_equal(pixels(grabs(camera, 6)), FRAMES)
    assert len(asked(server, "SETUP")) == 2


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("lost", [slice(0, 1), slice(2, 3), slice(-1, None), slice(None)])
def test_a_frame_that_lacks_packets_is_dropped_and_counted(transport, lost):
    def lose(index, packets):
        if index == 2:
            del packets[lost]
        return packets

    with (
        raw_camera(FRAMES, tamper=lose, **FAST) as server,
        opened(f"{server}?transport={transport}") as camera,
    ):
        assert np.array_equal(pixels(grabs(camera, 5)), FRAMES[[0, 1, 3, 4, 5]])
    assert camera.incomplete_frames == 1


def test_datagrams_from_another_host_are_ignored():
    with (
        raw_camera(FRAMES, transports=["udp"], tamper=lambda _, p: forge(p), **FAST) as server,
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        stranger.bind(("127.0.0.2", 0))

        def forge(packets):
            port = int(asked(server, "SETUP")[-1][1]["Transport"].split("=")[1].split("-")[0])
            stranger.sendto(packets[0][:-8] + bytes(8), ("127.0.0.1", port))
            return packets

        with opened(server) as camera:
            assert np.array_equal(pixels(grabs(camera, 6)), FRAMES)


@pytest.mark.parametrize("replies", [{}, {"GET_PARAMETER": b"RTSP/1.0 501 No\r\n\r\n"}])
def test_keep_alives_hold_the_session_even_while_no_frame_comes(replies):
    with raw_camera(FRAMES, timeout_s=1, replies=replies) as server:
        server.sending = False
        with opened(server) as camera:
            assert camera.grab(1.3) is None
            server.sending = True
            grabs(camera, 1)
    assert len(asked(server, "OPTIONS" if replies else "GET_PARAMETER")) >= 3


def test_a_camera_without_a_raw_type_says_what_it_offers():
    with raw_camera(FRAMES, sdp=lambda at: flir_sdp(at, None, raw=False)) as server:
        with pytest.raises(InputError, match=r"no raw.*H264 640×480.*FCAM 320×240") as refusal:
            opened(server)
        report = probed(server)
    assert not isinstance(refusal.value, CameraDown)
    assert report["problem"] == str(refusal.value) and "t=now-" in report["sdp"]
    assert not asked(server, "SETUP")


@pytest.mark.parametrize(
    ("query", "size", "cause"),
    [
        ("?byte_order=middle", (64, 48), r"byte_order\. Give big\|little"),
        ("?payload_type=99", (64, 48), "payload type 99. It offers.*RAW 64×48"),
        ("?speed=2", (64, 48), "no parameter 'speed'"),
        ("", (30_000, 30_000), "limit"),
        ("", (32, 24), "not the RAW 32×24"),
        ("?payload_type=104", (64, 48), "sends another format"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(query, size, cause):
    with (
        raw_camera(FRAMES, sdp=lambda at: flir_sdp(at, size), **FAST) as server,
        pytest.raises(InputError, match=cause),
        opened(server + query) as camera,
    ):
        camera.grab(5)


def test_a_radiometric_jpeg_calibrates_the_stream(tmp_path):
    (tmp_path / "FLIR1.jpg").write_bytes(radiometric_jpeg(fff(FRAMES[0])))
    with (
        raw_camera(FRAMES) as server,
        open_source(str(server), calibration=str(tmp_path / "FLIR1.jpg")) as source,
    ):
        assert source.info.radiometric
        assert next(iter(source)).calibration.planck_o == T650SC.planck_o


def test_a_real_recording_gives_the_same_tracks_as_its_file():
    path = needs.data("unlabelled/lepton_animal_counts.tiff")
    options = ["--roi", "38,55,11,9", "--end", 35]
    from_file = csv_rows(output("track", path, "--fps", 9, *options))
    with raw_camera(tifffile.imread(path)[:40], 9, loop=False, speed=10) as server:
        # With `env`, it is a new process, and so shares this network namespace.
        live = csv_rows(output("track", server, *options, env=os.environ))
    assert len(from_file) == 36 and len({row["x"] for row in from_file}) > 5
    assert live == from_file
