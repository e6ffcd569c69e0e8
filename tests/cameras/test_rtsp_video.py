import contextlib
import struct

import av
import cv2
import numpy as np
import pytest

from heattrail import InputError
from support.network import loopback_only
from support.rtsp import ENCODED_PASSWORD, PASSWORD, flir_sdp, grabs, opened, serving
from support.rtsp_server import mediamtx, publishing

COUNT, KEY_EVERY, STEP_PX = 10, 5, 12
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 5"


def picture(index):
    """A red square that moves over texture, which makes a frame span several packets."""
    noise = np.random.default_rng(0).integers(0, 100, (96, 160, 1), dtype=np.uint8)
    frame = noise.repeat(3, axis=2)
    frame[32:48, STEP_PX * index : STEP_PX * index + 16] = (0, 0, 255)
    return frame


PICTURES = [picture(index) for index in range(COUNT)]


def index_of(pixels):
    errors = [cv2.absdiff(pixels, frame)[32:48].mean() for frame in PICTURES]
    assert cv2.absdiff(pixels, PICTURES[np.argmin(errors)]).mean() < 12
    return int(np.argmin(errors))


@pytest.fixture(autouse=True)
def _network():
    with loopback_only():
        yield


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        with loopback_only():
            place = stack.enter_context(mediamtx(tmp_path_factory.mktemp("mediamtx"), port=8564))
        yield place


@pytest.mark.parametrize(
    ("coding", "query"),
    [
        (f"{H264} -tune zerolatency", ""),
        (f"{H264} -x264-params bframes=2:b-adapt=0:rc-lookahead=0", "?rtsp_transport=udp"),
        ("-c:v libx265 -tune zerolatency -pix_fmt yuv420p -g 5 -x265-params log-level=0", ""),
        ("-c:v mpeg4 -q:v 2 -g 5", ""),
        ("-c:v mjpeg -q:v 2 -pix_fmt yuvj420p -huffman default -force_duplicated_matrix 1", ""),
    ],
    ids=["h264", "h264-b-frames-udp", "h265", "mpeg4", "jpeg"],
)
def test_video_comes_through_mediamtx_in_order_with_its_times(host, tmp_path, coding, query):
    place = f"{host}/open/{tmp_path.name}"
    with (
        publishing(place, PICTURES, "bgr24", coding, tmp_path),
        opened(f"rtsp://{place}{query}") as camera,
    ):
        taken = grabs(camera, 12)
    assert set(np.diff([index_of(grab.pixels) for grab in taken]) % COUNT) == {1}
    assert np.diff([grab.clock_s for grab in taken]) == pytest.approx(1 / 30, abs=1e-3)
    assert camera.incomplete_frames == 0


def test_mediamtx_lets_an_awkward_password_in_raw_or_encoded(host, tmp_path):
    with publishing(f"{host}/locked", PICTURES, "bgr24", f"{H264} -tune zerolatency", tmp_path):
        for password in (PASSWORD, ENCODED_PASSWORD):
            with opened(f"rtsp://admin:{password}@{host}/locked") as camera:
                grabs(camera, 1)
        with pytest.raises(InputError, match="wants a login"):
            opened(f"rtsp://{host}/locked")


def encoded(frames, codec="libx264", pixel_format="yuv420p"):
    """Each frame's units, one to a payload."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.gop_size = pixel_format, KEY_EVERY
    encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "qp": "20"}
    encoder.options |= {"x264-params": "slices=2", "x265-params": "log-level=0"}
    packets = []
    for index, frame in enumerate(frames):
        source = av.VideoFrame.from_ndarray(frame, "bgr24")
        source.pts = index
        packets += encoder.encode(source)
    return [[u.rstrip(b"\0") for u in bytes(p).split(b"\0\0\1")[1:]] for p in packets]


def stand_in(payloads, encoding="H264", **options):
    text = f"m=video 0 RTP/AVP 96\na=rtpmap:96 {encoding}/90000\na=control:track1\n"
    return serving(payloads, 30, lambda _: text, payload_type=96, speed=10, **options)


@pytest.mark.parametrize("damage", [lambda p: p[:-1], lambda p: [*p[:-1], p[-1][:16]]])
def test_after_damage_frames_are_dropped_and_counted_up_to_a_key_frame(damage):
    with (
        stand_in(encoded(PICTURES), tamper=lambda k, p: damage(p) if k == 2 else p) as server,
        opened(f"rtsp://127.0.0.1:{server.port}/a?channel=1&rtsp_transport=tcp") as camera,
    ):
        assert [index_of(grab.pixels) for grab in grabs(camera, 4)] == [0, 1, 5, 6]
    assert camera.incomplete_frames == 3
    assert server.requests[2][1] == f"rtsp://127.0.0.1:{server.port}/a?channel=1/track1"


def in_pieces(unit):
    """H.264's FU-A."""
    head, kind = bytes([unit[0] & 0xE0 | 28]), unit[0] & 0x1F
    return [head + bytes([0x80 | kind]) + unit[1:50], head + bytes([0x40 | kind]) + unit[50:]]


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("H264", lambda units: [b"\0\0\0\1" + unit for unit in units]),
        ("H264", lambda units: [b"\0\0\1".join(units)]),
        ("H264", lambda units: in_pieces(b"\0\0\0\1".join(units))),
        ("H264", lambda units: in_pieces(b"\0\0\0\1".join([b"", *units]))),
        ("H265", lambda units: [b"\0\0\0\1".join(units)]),
    ],
)
def test_start_codes_inside_a_payload_are_read(encoding, pack):
    units = encoded(PICTURES, f"libx{encoding[1:]}")
    with (
        stand_in(list(map(pack, units)), encoding) as server,
        opened(f"rtsp://127.0.0.1:{server.port}") as camera,
    ):
        assert [index_of(grab.pixels) for grab in grabs(camera, COUNT)] == list(range(COUNT))


@pytest.mark.parametrize(
    ("pixel_format", "shape"), [("yuv420p", (96, 160, 3)), ("gray", (96, 160))]
)
def test_only_a_format_without_colour_comes_out_grey(pixel_format, shape):
    grey = [np.full((96, 160, 3), 90, np.uint8)] * 2
    with (
        stand_in(encoded(grey, "libx265", pixel_format), "H265") as server,
        opened(f"rtsp://127.0.0.1:{server.port}") as camera,
    ):
        pixels = grabs(camera, 1)[0].pixels
    assert pixels.shape == shape and np.abs(pixels - 90.0).max() <= 5


def test_a_jpeg_that_names_its_quality_in_place_of_tables():
    options = [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_RST_INTERVAL, 4]
    file = cv2.imencode(".jpg", PICTURES[3], options)[1].tobytes()
    header = struct.pack(">4x4BHH", 65, 80, 160 // 8, 96 // 8, 4, 0xFFFF)
    with (
        stand_in([[header + file[file.index(b"\xff\xda") + 14 : -2]]], "JPEG") as server,
        opened(f"rtsp://127.0.0.1:{server.port}") as camera,
    ):
        assert index_of(grabs(camera, 1)[0].pixels) == 3


@pytest.mark.parametrize(("path", "payload_type"), [("", 111), ("/sid=96", 96)])
def test_a_flir_cameras_picture_is_picked_from_its_many_types(path, payload_type):
    with serving(encoded(PICTURES), 30, lambda at: flir_sdp(at, (64, 48))) as server:
        opened(f"rtsp://127.0.0.1:{server.port}{path}").thing.close()
    assert server.requests[2][1].endswith(f"/sid={payload_type}")


def test_video_that_is_too_large_is_refused():
    with (
        stand_in(encoded([np.zeros((4112, 4112, 3), np.uint8)])) as server,
        opened(f"rtsp://127.0.0.1:{server.port}") as camera,
        pytest.raises(InputError, match=r"4112×4112.*limit"),
    ):
        camera.grab(5)


def test_an_unknown_coding_is_named():
    with stand_in([[b""]], "VP9") as server, pytest.raises(InputError, match="offers only: VP9"):
        opened(f"rtsp://127.0.0.1:{server.port}")
