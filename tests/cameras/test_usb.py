"""Finding a camera, plain video, and the Lepton."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.live import usb
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from support import needs
from support.usb import HANG, Machine, opened

LEPTON = {"UYVY": [(160, 120)], "Y16 ": [(160, 120), (160, 122)]}
COUNTS = np.random.default_rng(0).integers(0, 2**16, (2, 120, 160), np.uint16)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    yield machine
    machine.unhang.set()
    assert all(capture.released for capture in machine.captures)


@pytest.fixture(scope="module")
def room():
    return tifffile.imread(needs.data("unlabelled/lepton_room_centikelvin.tiff"))


def with_footer(picture, status=0x30, linear=1, resolution=1):
    width = picture.shape[1]
    footer = np.zeros(320 if width == 160 else 240, np.uint16)
    footer[[3, 208, 209]] = status, linear, resolution
    return np.vstack([picture, footer.reshape(-1, width)])


def plug_lepton(machine, frames, formats=LEPTON):
    machine.plug("1e4e:0100", "PureThermal", {0: {}, 1: formats}, frames, serial="80 0a/1")


@pytest.mark.parametrize("gives_bytes", [False, True])
def test_real_lepton_frames_come_bit_for_bit_without_their_footer(machine, room, gives_bytes):
    machine.gives_bytes = gives_bytes
    plug_lepton(machine, [with_footer(picture) for picture in room])
    with opened("usb://0") as camera:
        grabs = [camera.grab(2) for _ in room[1:]]
        with pytest.raises(CameraDown, match="stopped sending"):
            camera.grab(2)
    assert np.array_equal([grab.pixels for grab in grabs], room[1:])
    assert grabs[1].clock_s - grabs[0].clock_s == pytest.approx(0.111)
    assert (camera.facts.scale, camera.facts.note, camera.facts.fps) == (0.01, None, 9)
    assert [(c.node, c.mode) for c in machine.captures] == [("video1", ("Y16 ", (160, 122)))]


@pytest.mark.parametrize("size", [(160, 122), (80, 63)])
@pytest.mark.parametrize(
    ("telemetry", "scale"),
    [({}, 0.01), ({"resolution": 0}, 0.1), ({"linear": 0}, None), ({"status": 0x1030}, None)],
)
def test_a_lepton_has_temperatures_only_in_its_linear_mode(machine, size, telemetry, scale):
    picture = COUNTS[0, : size[0] * 3 // 4, : size[0]]
    plug_lepton(machine, [with_footer(picture, **telemetry)] * 2, {"Y16 ": [size]})
    with opened("usb://1") as camera:
        assert np.array_equal(camera.grab(2).pixels, picture)
    assert camera.facts.scale == scale
    assert ("TLinear" in (camera.facts.note or "")) == (scale is None)


def test_a_lepton_without_a_footer_keeps_every_row_and_claims_nothing(machine):
    plug_lepton(machine, COUNTS, {"Y16 ": [(160, 120)]})
    with opened("usb://0") as camera:
        assert np.array_equal(camera.grab(2).pixels, COUNTS[0])
    assert camera.facts.scale is None and "firmware" in camera.facts.note


def test_a_lepton_flags_a_running_correction_and_never_gives_counts_of_another_scale(machine):
    frames = [with_footer(COUNTS[0], status) for status in (0x00, 0x10, 0x28, 0x30)]
    plug_lepton(machine, [*frames, with_footer(COUNTS[0], resolution=0)])
    with opened("usb://0") as camera:
        assert [camera.grab(2).in_ffc for _ in range(3)] == [False, True, False]
        with pytest.raises(CameraDown, match="scale"):
            camera.grab(2)


def test_any_other_y16_camera_gives_counts_and_drops_short_frames(machine):
    frames = [COUNTS[0], COUNTS[0, :50], COUNTS[1]]
    machine.plug("1234:5678", "Core", {0: {"Y16 ": [(160, 120)]}}, frames)
    with opened("usb://0") as camera:
        assert np.array_equal([camera.grab(2).pixels for _ in COUNTS], COUNTS)
    assert camera.incomplete_frames == 1
    assert camera.facts.scale is None and "scale" in camera.facts.note


def test_a_colour_picture_has_no_temperatures(machine):
    picture = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    formats = {"MJPG": [(640, 480), (1920, 1080)], "YUYV": [(320, 240), (640, 480)]}
    machine.plug("09cb:1002", "FLIR T620", {2: formats}, [picture])
    with opened("usb://2") as camera:
        assert np.array_equal(camera.grab(2).pixels, picture)
    assert machine.captures[0].mode == ("YUYV", (640, 480))
    assert camera.facts.scale is None and "flir://" in camera.facts.note


@pytest.mark.parametrize("gives_bytes", [False, True])
@pytest.mark.parametrize("query", ["", "?size=256x192"])
def test_a_p2_pro_gives_the_counts_of_its_lower_half(machine, gives_bytes, query):
    machine.gives_bytes = gives_bytes
    counts = np.random.default_rng(0).integers(18_700, 19_000, (192, 256), np.uint16)
    counts[5, 7] = round(310.15 * 64)
    stacked = np.vstack([np.full_like(counts, 0x8050), counts])
    half_blank = np.vstack([stacked[:300], np.full_like(stacked[300:], 0x8000)])
    damaged = np.full_like(stacked, 0x8000), half_blank, np.roll(stacked, 50, axis=0)
    formats = {"YUYV": [(256, 192), (256, 384)]}
    machine.plug("0bda:5830", "USB Camera", {0: formats}, [*damaged, stacked])
    with open_source(f"usb://0{query}") as source:
        frame = next(iter(source))
    assert np.array_equal(frame.pixels, counts)
    assert frame.temperatures_c()[5, 7] == pytest.approx(37, abs=1 / 64)
    with opened("usb://0?format=color") as camera:
        assert camera.grab(2).pixels.shape == (192, 256, 3) and camera.facts.scale is None


def test_colour_and_a_size_can_be_chosen(machine):
    plug_lepton(machine, [])
    with opened("USB://0?Format=Colour&size=160X120") as camera:
        assert camera.facts.scale is None
    assert machine.captures[0].mode == ("UYVY", (160, 120))


def test_a_hung_camera_blocks_neither_grab_nor_close(machine):
    machine.plug("1234:5678", "Core", {0: {"Y16 ": [(160, 120)]}}, [HANG])
    with opened("usb://0") as camera:
        assert camera.grab(0.05) is None
    assert not machine.captures[0].released  # the read is still in progress
    machine.unhang.set()
    camera.close()


def test_a_camera_is_found_by_any_lasting_name(machine):
    machine.plug("046d:0825", "Webcam", {4: {"YUYV": [(640, 480)]}}, port="1-1")
    plug_lepton(machine, [])
    (machine.dev / "v4l/by-id").mkdir(parents=True)
    (machine.dev / "v4l/by-id/usb-Pure-video-index0").symlink_to("../../video0")
    found = usb.discover()
    assert [(camera["model"], camera["source"]) for camera in found] == [
        ("PureThermal", "usb://serial/80%200a%2F1"),
        ("Webcam", "usb://port/1-1"),
    ]
    assert found[0]["formats"]["Y16"] == ["160x120", "160x122"]
    for url in (found[0]["source"], "usb://port/1-2", "usb:///dev/v4l/by-id/usb-Pure-video-index0"):
        assert usb.probe(Address.parse(url)) == found[0]
    assert not machine.captures


def test_twins_with_one_serial_number_are_told_apart_by_socket(machine):
    for number in (1, 2):
        machine.plug("1e4e:0100", "PureThermal", {number: LEPTON}, port=f"1-{number}", serial="0")
    assert [camera["source"] for camera in usb.discover()] == ["usb://port/1-1", "usb://port/1-2"]
    with pytest.raises(InputError, match="usb://port/1-1 or usb://port/1-2"):
        opened("usb://serial/0")


@pytest.mark.parametrize(
    ("url", "fault", "kind", "says"),
    [
        ("usb://7", None, CameraDown, "No camera"),
        ("usb://serial/other", None, CameraDown, "No camera"),
        ("usb://0", "busy", CameraDown, "Close any program"),
        ("usb://0", "stubborn", InputError, "did not take Y16 at 160x122"),
        ("usb://0", None, CameraDown, "stopped sending"),
        ("usb://0?size=640x480", None, InputError, "Y16 at 160x120, 160x122"),
        ("usb://0?format=raw", None, InputError, "y16 or color"),
        ("usb://lepton", None, InputError, "usb://serial/NUMBER"),
        ("usb://", None, InputError, "usb://0"),
    ],
)
def test_a_failure_says_what_to_do_and_whether_to_try_again(machine, url, fault, kind, says):
    plug_lepton(machine, [])
    if fault:
        setattr(machine, fault, True)
    with pytest.raises(InputError, match=says) as failure:
        opened(url)
    assert failure.type is kind


def test_a_node_that_a_container_lacks_is_listed_with_the_remedy(machine):
    machine.plug("1234:5678", "Core", {0: LEPTON})
    (machine.dev / "video0").unlink()
    assert "--device" in usb.discover()[0]["problem"]


def test_the_driver_loads_without_the_cameras_extra():
    script = "import sys, heattrail_drivers.live.usb; sys.exit('flirpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
