from dataclasses import replace

import numpy as np
import pytest
import tifffile

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.recorder import Recorder
from support.flir_files import T650SC, fff, radiometric_jpeg

COUNTS = np.array([[13_000, 14_000, 15_000]], np.uint16)
READINGS = "13000:20,15000:35"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, dtype in (("counts", np.uint16), ("signed", np.int16), ("grey", np.uint8)):
        tifffile.imwrite(f"{name}.tif", COUNTS.astype(dtype))
    tifffile.imwrite("float.tif", COUNTS.astype(np.float32) + 0.5)
    (tmp_path / "flir.jpg").write_bytes(radiometric_jpeg(fff(COUNTS)))


def celsius(name, **options):
    with open_source(name, **options) as source:
        assert source.info.radiometric and source.info.note is None
        return next(iter(source)).temperatures_c()[0]


@pytest.mark.parametrize(
    "scene",
    [{"emissivity": 0.7}, {"distance_m": 80}, {"reflected_c": 60}, {"air_c": -9}, {"humidity": 1}],
)
def test_a_scene_option_replaces_the_stored_setting(scene):
    wanted = pytest.approx(replace(T650SC, **scene).to_celsius(COUNTS)[0], abs=1e-3)
    assert celsius("flir.jpg", **scene) == wanted != celsius("flir.jpg")
    assert celsius("counts.tif", calibration="flir.jpg", **scene) == wanted


@pytest.mark.parametrize("name", ["counts.tif", "flir.jpg"])
@pytest.mark.parametrize("readings", [READINGS, "15000:35, 13000:20"])
def test_blackbody_readings_work_in_either_order(name, readings):
    assert celsius(name, calibration=readings)[[0, 2]] == pytest.approx([20, 35], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "remedy"), [("counts.tif", "scale"), ("signed.tif", "scale"), ("float.tif", "unit")]
)
def test_raw_values_open_without_temperatures_and_say_how_to_get_them(name, remedy):
    with open_source(name) as source:
        assert next(iter(source)).calibration is None
        assert not source.info.radiometric and f"set {remedy}" in source.info.note


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("grey.tif", {"scale": 0.01}),
        ("grey.tif", {"calibration": READINGS}),
        ("flir.jpg", {"scale": 0.01}),
        ("flir.jpg", {"unit": "kelvin"}),
        ("float.tif", {"scale": 0.01}),
        ("float.tif", {"unit": "kelvin", "emissivity": 0.9}),
        ("counts.tif", {"unit": "kelvin"}),
        ("counts.tif", {"emissivity": 0.9}),
        ("counts.tif", {"offset_c": -100}),
        ("flir.jpg", {"offset_c": -100}),
        ("counts.tif", {"scale": 0.01, "emissivity": 0.9}),
        ("counts.tif", {"calibration": "flir.jpg", "scale": 0.01}),
        ("counts.tif", {"calibration": READINGS, "scale": 0.01}),
        ("counts.tif", {"calibration": READINGS, "distance_m": 5}),
        ("counts.tif", {"calibration": READINGS, "reflected_c": 5}),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(name, options):
    with pytest.raises(InputError, match=f"^{list(options)[-1]} cannot take effect on {name}"):
        open_source(name, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"emisivity": 0.9}, "'emisivity' is not a source option"),
        ({"fps": 0}, "fps is 0"),
        ({"fps": float("nan")}, "fps is nan"),
        ({"fps": "30"}, "not a number"),
        ({"humidity": 50}, "0.5 for 50%"),
        ({"calibration": 5}, "as text"),
        ({"calibration": "13000:20"}, "two blackbody readings"),
        ({"calibration": "13000:35,15000:20"}, "do not fit"),
        ({"calibration": "gone.jpg"}, "calibration cannot be used: gone.jpg does not exist"),
        ({"calibration": "grey.tif"}, "holds no FLIR data"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        open_source("counts.tif", **options)


@pytest.mark.parametrize(("scale", "offset_c"), [(0.1, -100), (0.01, 0), (0.05, -40)])
def test_an_offset_applies_and_is_recorded(scale, offset_c):
    wanted = np.array([offset_c, 37, 200])
    tifffile.imwrite("linear.tif", np.rint([(wanted - offset_c) / scale]).astype(np.uint16))
    with open_source("linear.tif", scale=scale, offset_c=offset_c) as source:
        assert source.info.range_c == pytest.approx((offset_c, offset_c + 65_535 * scale))
        with Recorder("again.tif") as recorder:
            recorder.add(next(iter(source)))
    assert celsius("again.tif") == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (np.uint16(2900), {"scale": 0.01}, "scale 0.01, .* at -244 °C.*need calibration"),
        (np.uint16(2900), {"scale": 0.04}, "at -157 °C"),
        (np.uint16(30_000), {"scale": 0.04}, "at 927 °C.*confirm it with offset_c"),
        (np.uint16(30_000), {"scale": 0.1, "offset_c": -100}, "at 2900 °C"),
        (np.float32(20), {"unit": "kelvin"}, "at -253 °C. Check the unit"),
    ],
)
@pytest.mark.parametrize("blank_frames", [0, 1])
def test_options_that_make_the_scene_impossible_are_refused(value, options, message, blank_frames):
    frames = np.full((2, 8, 8), value)
    frames[:, 0, 0] = 30_000 if value == 2900 else 300  # one likely pixel does not excuse it
    frames[:blank_frames] = np.nan if "unit" in options else 0
    tifffile.imwrite("scene.tif", frames)
    with pytest.raises(InputError, match=message), open_source("scene.tif", **options) as source:
        list(source)


def test_a_cold_sky_and_a_confirmed_furnace_are_possible():
    tifffile.imwrite("sky.tif", np.full((8, 8), 20_000, np.uint16))
    assert celsius("sky.tif", scale=0.01) == pytest.approx(-73.15)
    assert celsius("counts.tif", scale=0.1, offset_c=-273.15)[0] == pytest.approx(1026.85)
