"""The gige:// driver against Aravis's fake camera."""

import contextlib
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import FlirCalibration, InputError
from heattrail_drivers import open_source
from heattrail_drivers.live import gige
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.gige import stream
from heattrail_drivers.live.gige.stream import evident_order
from support import gige_features as xml
from support.gige import FakeCamera, is_ramp
from support.gige_features import A35, A700, AX5, GENERIC
from support.network import loopback_only

MODEL, EXPOSURE_US, TRIGGER, PACKET_SIZE, PACKET_DELAY = 0x68, 0x120, 0x300, 0xD04, 0xD08


@pytest.fixture(autouse=True)
def isolated():
    with loopback_only():
        yield


def opened(fake, query=""):
    """A stated packet size spares the negotiation's 0.4 s."""
    url = f"{fake.url}?packet_size=1400&{query}"
    return contextlib.closing(gige.open_camera(Address.parse(url)))


def facts(features, query=""):
    with FakeCamera(features) as fake, opened(fake, query) as camera:
        return camera.facts


def test_a_plain_camera_gives_exact_counts_on_its_own_clock_and_no_temperatures():
    with (
        FakeCamera(size=(640, 480)) as fake,
        contextlib.closing(gige.open_camera(Address.parse(fake.url))) as camera,
    ):
        grabs = [camera.grab(2) for _ in range(10)]
    assert all(grab.pixels.shape == (480, 640) and is_ramp(grab.pixels) for grab in grabs)
    assert grabs[0].pixels.dtype == np.uint16 and grabs[0].pixels.flags.owndata
    assert np.median(np.diff([grab.clock_s for grab in grabs])) == pytest.approx(1 / 30, rel=0.3)
    assert camera.facts.model == "Aravis Fake"
    assert camera.facts.scale is camera.facts.constants is None
    assert "set scale" in camera.facts.note


def test_cameras_run_side_by_side_with_their_own_rate_and_packets():
    with (
        FakeCamera(number=2) as one,
        FakeCamera(number=3, size=(80, 60)) as other,
        opened(one, "frame_rate=15&packet_delay_us=20") as first,
        opened(other) as second,
    ):
        assert first.grab(2).pixels.shape == (120, 160)
        assert second.grab(2).pixels.shape == (60, 80)
        assert (first.facts.fps, second.facts.fps) == pytest.approx((15, 30), rel=0.01)
        assert (one.read(PACKET_DELAY), other.read(PACKET_DELAY)) == (20_000, 0)  # at 1 GHz
        assert one.read(PACKET_SIZE) & 0xFFFF == 1400


@pytest.mark.parametrize(
    ("features", "scale"),
    [
        (AX5, 0.04),
        (AX5 | {"SensorGainMode": ["LowGainMode", "HighGainMode"]}, 0.4),
        (AX5 | {"TemperatureLinearResolution": xml.stuck("Low", "High")}, 0.4),
        (A700, 0.01),
        (A700 | {"CurrentCase": 2}, 0.1),
        (A700 | {"QueryCase": None, "QueryCaseHighLimit": None, "R": None}, 0.1),
    ],
)
def test_the_scale_is_the_finest_that_holds_the_cameras_range(features, scale):
    found = facts(features)
    assert (found.scale, found.constants, found.note) == (scale, None, None)


@pytest.mark.parametrize(
    ("features", "query"),
    [
        (AX5, "output=signal"),
        (AX5 | {"TemperatureLinearMode": None}, ""),
        (AX5 | {"TemperatureLinearMode": xml.stuck("Off", "On")}, ""),
    ],
)
def test_an_ax5s_signal_follows_its_planck_constants(features, query):
    found, signal = facts(features, query), np.array([2000.0, 3000, 9000])
    assert found.scale is None
    kelvin = FlirCalibration(**dict(found.constants)).kelvin(signal)
    assert kelvin == pytest.approx(1428 / np.log(366545 / (signal + 342) + 1))


def test_an_a35s_signal_follows_the_settings_in_its_registers():
    def signal(celsius):
        return 366_545 / (np.exp(1428.7 / (celsius + 273.15)) - 1.9) - 342.5

    celsius, emissivity, window, air = np.array([0.0, 50, 120]), 0.75, 0.875, 0.9375
    leaving = emissivity * signal(celsius) + (1 - emissivity) * signal(-10.5)
    counts = window * (air * leaving + (1 - air) * signal(-5)) + (1 - window) * signal(35.25)
    found = facts(A35, "output=signal")
    kelvin = FlirCalibration(**dict(found.constants)).kelvin(counts)
    assert kelvin - 273.15 == pytest.approx(celsius, abs=1e-3)
    assert found.max_count == 16_383


def test_a_rate_that_the_camera_marks_as_unavailable_is_refused():
    with pytest.raises(InputError, match=r"It lists 25, 30\."):
        facts(A35, "frame_rate=60")


def test_an_a700s_signal_follows_its_constants_and_its_emissivity():
    constants, signal = facts(A700, "output=Signal").constants, np.array([22000.0, 40000])
    reflected = 22474.88 / (np.exp(1520 / 293.15) - 1.05)
    radiance = ((signal - 19896) / 20.4925 - 0.05 * reflected) / 0.95
    kelvin = FlirCalibration(**dict(constants)).kelvin(signal)
    assert kelvin == pytest.approx(1520 / np.log(22474.88 / radiance + 1.05))


@pytest.mark.parametrize(
    ("features", "query", "reason"),
    [
        (A700 | {"J1": None}, "output=signal", "does not state its Planck"),
        (A700 | xml.GAIN_IN_THOUSANDTHS, "output=signal", "cannot be read exactly"),
        (
            A700 | xml.converted("ReflectedTemperature", "Other", 2000, xml.ROUNDED_KELVIN),
            "output=signal",
            "ReflectedTemperature that cannot be read",
        ),
        (A700 | {"R": 0.0}, "output=signal", "impossible"),
        (A700 | {"IRFormat": xml.stuck("TemperatureLinear10mK")}, "output=signal", "refuses"),
        (AX5 | {"TemperatureLinearResolution": None}, "", "does not state the step"),
        (AX5 | {"CMOSBitDepth": xml.stuck("bit8bit", "bit14bit")}, "", "refuses 14-bit"),
    ],
)
def test_no_temperature_is_guessed(features, query, reason):
    found = facts(features, query)
    assert found.scale is found.constants is None
    assert reason in found.note


@pytest.mark.parametrize(("features", "bits"), [(AX5, 14), (A700, 16)])
def test_only_an_ax5_is_masked_and_both_take_a_flat_field_command(features, bits):
    with FakeCamera(features) as fake, opened(fake) as camera:
        counts = camera.grab(2).pixels
        assert is_ramp(counts, bits) and counts.max() >> (bits - 1) == 1
        assert fake.read(xml.FFC_REGISTER) == 0
        camera.trigger_ffc()
        assert fake.read(xml.FFC_REGISTER) == 1


def test_a_camera_without_a_shutter_command_says_so():
    with FakeCamera() as fake, opened(fake) as camera, pytest.raises(InputError, match="no flat"):
        camera.trigger_ffc()


def test_rows_beyond_an_a700s_picture_are_left_out():
    with FakeCamera(A700, size=(160, 123)) as fake, opened(fake) as camera:
        assert camera.grab(2).pixels.shape == (120, 160)


def test_named_rates_are_used_where_the_usual_feature_is_rejected():
    rejecting = {"AcquisitionFrameRate": xml.command("FakeFfc", 0)}
    assert facts(AX5 | rejecting, "frame_rate=25").fps == 25
    assert facts(A700 | rejecting, "frame_rate=7.5").fps == 7
    with pytest.raises(InputError, match="It lists 7, 15, 30, 60"):
        facts(A700, "frame_rate=20")
    with pytest.raises(InputError, match="does not take frame_rate=20"):
        facts(GENERIC, "frame_rate=20")


def test_the_byte_order_is_seen_in_the_picture_unless_it_is_given():
    def counts(query):
        with opened(fake, query) as camera:
            return camera.grab(2).pixels

    with FakeCamera() as fake:
        assert is_ramp(counts("byte_order=big"))
        assert is_ramp(counts("byte_order=little").byteswap())
        fake.write(EXPOSURE_US, 1010)  # dims it to 0.4%, so that it is smooth as little-endian
        assert 0 < counts("").max() < 300


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1000, 50_000), st.floats(0.5, 100), st.integers(0, 10_000))
def test_a_noisy_scene_shows_its_byte_order(level, noise, heat):
    scene = np.random.default_rng(0).normal(level, noise, (60, 80))
    scene[20:40, 30:40] += heat
    counts = scene.astype("<u2")
    assert (evident_order(counts), evident_order(counts.byteswap())) == ("little", "big")
    assert evident_order(np.full_like(counts, level)) is None


def test_frames_that_lose_a_packet_are_dropped_and_counted():
    with FakeCamera(fps=100, lost_per_mille=15) as fake, opened(fake) as camera:
        frames = [camera.grab(2).pixels]
        lost_before = camera.incomplete_frames
        frames += [camera.grab(2).pixels for _ in range(30)]
    assert all(map(is_ramp, frames))
    sent = (int(frames[-1][0, 0]) - int(frames[0][0, 0])) % 65535
    assert camera.incomplete_frames - lost_before == sent - 30 > 0


def test_no_frame_counts_as_lost_when_the_frame_number_wraps():
    with FakeCamera(size=(16, 12), fps=150) as fake, opened(fake) as camera:
        numbers = [int(camera.grab(2).pixels[0, 0]) for _ in range(150)]
    assert numbers[-1] < numbers[0]
    assert camera.incomplete_frames == (numbers[-1] - numbers[0]) % 65535 - 149


def test_a_small_socket_buffer_is_named_once(monkeypatch, caplog):
    monkeypatch.setattr(stream, "SOCKET_BUFFER_BYTES", 2048)  # root is not held to rmem_max
    monkeypatch.setattr(stream, "FIRST_FRAME_S", 0.6)
    with FakeCamera(size=(1280, 960)) as fake, pytest.raises(CameraDown, match="lost packets"):
        opened(fake)
    assert caplog.text.count("socket buffer is too small") == 1


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (GENERIC, "sends no frames to 127.0.0.1"),
        (GENERIC | {"GevSCDA": xml.REVERSED_STREAM_ADDRESS}, "streams to 1.0.0.127"),
    ],
)
def test_a_camera_that_sends_nothing_is_explained_and_released(features, cause, monkeypatch):
    with FakeCamera(features) as fake:
        fake.write(TRIGGER, 1)
        with monkeypatch.context() as patch, pytest.raises(CameraDown, match=cause):
            patch.setattr(stream, "FIRST_FRAME_S", -0.7)  # leaves 0.3 s
            opened(fake)
        fake.write(TRIGGER, 0)
        with opened(fake) as camera:
            assert camera.grab(2)


def test_control_is_taken_over_from_a_killed_client():
    holder = "import os, telegenic; c = telegenic.Camera('127.0.0.1'); c.connect(); os._exit(0)"
    with FakeCamera() as fake:
        subprocess.run([sys.executable, "-c", holder], check=True)
        assert fake.read(0xA00), "nobody holds control"
        with opened(fake) as camera:
            assert camera.grab(2)


def test_an_absent_camera_may_come_later():
    with pytest.raises(CameraDown, match="does not answer"):
        gige.open_camera(Address.parse("gige://127.0.0.99"))


def test_probe_describes_a_camera_and_leaves_it_as_it_was():
    with FakeCamera(A700) as fake:
        report = json.loads(json.dumps(gige.probe(Address.parse(fake.url))))
        assert fake.read(0x128) == xml.MONO8
    assert report["values"].items() >= {"PixelFormat": "Mono8", "J0": 19896, "F": 1.05}.items()
    assert report["choices"]["IRFormat"] == A700["IRFormat"]
    assert report["takes_ffc"] and "QueryCase" in report["features"] and "problem" not in report


def test_an_unusable_camera_is_refused_for_good():
    with FakeCamera(GENERIC | {"PixelFormat": xml.pixel_formats(Mono8=xml.MONO8)}) as fake:
        assert "offers Mono8" in gige.probe(Address.parse(fake.url))["problem"]
        with pytest.raises(InputError, match="offers Mono8") as refusal:
            opened(fake)
    assert not isinstance(refusal.value, CameraDown)


def test_a_cooled_flir_camera_streams_without_its_header_row():
    with FakeCamera(GENERIC, size=(160, 129)) as fake:
        fake.write(MODEL, b"Xsc Series".ljust(32, b"\0"))
        with opened(fake) as camera:
            counts = camera.grab(2).pixels
    assert counts.shape == (128, 160) and is_ramp(counts)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("gige://", "gige://HOST"),
        ("gige://127.0.0.1:80", "no login, port"),
        ("gige://me:secret@127.0.0.1", "no login"),
        ("gige://127.0.0.1?frame_rate=nan", "frames a second"),
        ("gige://127.0.0.1?packet_size=big", "bytes from 576"),
        ("gige://127.0.0.1?byte_order=middle", "little or big"),
        ("gige://127.0.0.1?rate=9", "frame_rate=0.1"),
    ],
)
def test_a_bad_url_is_refused_with_the_remedy(url, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        gige.open_camera(Address.parse(url))
    assert "secret" not in str(refusal.value)


def test_discovery_finds_nothing_without_a_network():
    assert gige.discover() == []


@pytest.mark.parametrize("option", [{"calibration": "7000:10,9000:40"}, {"emissivity": 0.9}])
def test_finished_temperatures_are_not_calibrated_again(option):
    with FakeCamera(A700) as fake, pytest.raises(InputError, match="output=signal"):
        open_source(f"{fake.url}?packet_size=1400", **option)
