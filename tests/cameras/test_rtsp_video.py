import contextlib
import struct
from base64 import b64encode

import av
import cv2
import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers import open_source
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


def encoded(frames, codec="libx264", pixel_format="yuv420p", settings="slices=2"):
    """Each frame's units, one to a payload."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.gop_size = pixel_format, KEY_EVERY
    encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "qp": "20"}
    encoder.options |= {"x264-params": settings, "x265-params": "log-level=0"}
    packets = []
    for index, frame in enumerate(frames):
        source = av.VideoFrame.from_ndarray(frame, "bgr24")
        source.pts = index
        packets += encoder.encode(source)
    return [[u.rstrip(b"\0") for u in bytes(p).split(b"\0\0\1")[1:]] for p in packets]


def stand_in(payloads, encoding="H264", sets=(), **options):
    text = f"m=video 0 RTP/AVP 96\na=rtpmap:96 {encoding}/90000\na=control:track1\n"
    text += f"a=fmtp:96 sprop-parameter-sets={b','.join(map(b64encode, sets)).decode()}\n"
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


def played(server, count):
    with server as camera, opened(f"rtsp://127.0.0.1:{camera.port}") as opened_camera:
        return [index_of(grab.pixels) for grab in grabs(opened_camera, count)]


def test_a_whole_key_frame_after_a_loss_is_used_and_one_without_its_start_is_not():
    units = encoded(PICTURES)
    assert played(stand_in(units, tamper=lambda k, p: [] if k == 4 else p), 6) == [0, 1, 2, 3, 5, 6]
    last_slice_only = stand_in(units, tamper=lambda k, p: p[-1:] if k == 5 else p)
    assert played(last_slice_only, 7) == [0, 1, 2, 3, 4, 0, 1]


@pytest.mark.parametrize(
    ("encoding", "remark"),
    [
        ("H264", b"\x06\x05\x40is cut short here\x80"),
        ("H264", b"\x06\x05\x04tiny\x80"),
        ("H264", b"\x06\x06\x40\x80"),
        ("H265", b"\x4e\x01\xe5\x40cut\x80"),
    ],
)
def test_a_garbled_remark_costs_no_picture(encoding, remark):
    units = [[remark, *frame] for frame in encoded(PICTURES, f"libx{encoding[1:]}")]
    assert played(stand_in(units, encoding), COUNT) == list(range(COUNT))


@pytest.mark.parametrize("before", [b"", b"\x05\xff\x2d" + b"u" * 300], ids=["alone", "after data"])
def test_a_key_frame_that_only_a_remark_marks_is_used(before):
    units = encoded(PICTURES * 2, settings="open-gop=1:bframes=1:b-adapt=0")[1:]
    units = [[u[:1] + before + u[1:] if u[0] == 6 else u for u in frame] for frame in units]
    assert not any(unit[0] & 0x1F == 5 for frame in units for unit in frame)
    assert played(stand_in(units, loop=False), 3) == [5, 6, 7]


@pytest.mark.parametrize("spoil", [lambda s, p: [p, s], lambda s, p: [p], lambda s, p: [s[:4], p]])
def test_wrong_parameter_sets_in_the_description_give_way_to_the_streams(spoil):
    units = encoded(PICTURES)
    assert played(stand_in(units, sets=spoil(*units[0][:2])), COUNT) == list(range(COUNT))


def test_a_sender_that_marks_every_slice_as_a_frames_end_plays():
    def marked(_, packets):
        return [packet[:1] + bytes([packet[1] | 0x80]) + packet[2:] for packet in packets]

    assert set(np.diff(played(stand_in(encoded(PICTURES), tamper=marked), 12)) % COUNT) == {1}


def test_a_rate_that_is_not_stated_is_read_from_the_stamps():
    text = "m=video 0 RTP/AVP 96\na=rtpmap:96 H264/90000\n"
    with (
        serving(encoded(PICTURES), 9, lambda _: text, payload_type=96, speed=10) as server,
        open_source(f"rtsp://127.0.0.1:{server.port}") as source,
    ):
        assert source.info.fps == 9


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
