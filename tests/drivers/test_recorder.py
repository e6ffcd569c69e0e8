"""What goes into a recording comes out again, here and in other programs."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from heattrail import (
    FlirCalibration,
    Frame,
    InputError,
    LinearCalibration,
    TwoPointCalibration,
    UnitCalibration,
    radiometry,
)
from heattrail_drivers import open_source
from heattrail_drivers.recorder import Recorder, is_continuation

START = datetime(2026, 3, 1, 12, 0, 0, 123456, UTC)
FLIR = FlirCalibration(
    planck_r1=17096.453, planck_r2=0.0468, planck_b=1428.0, planck_f=1.0, planck_o=-342.0
)
LINEAR, TWO_POINT = LinearCalibration(0.01), TwoPointCalibration(7000, 10, 9000, 60)
KINDS = {"grey": ("u1", (5, 7)), "bgr": ("u1", (5, 7, 3)), "counts": ("u2", (5, 7))}
KINDS["float"] = ("f4", (5, 7))
TWO_FRAMES = 3600  # bytes: room for two of these frames in a file


def make(count, kind="counts", calibration=None, shape=None):
    """Any bits at all, which for floats means infinities and NaNs of many kinds."""
    dtype, shape = np.dtype(KINDS[kind][0]), shape or KINDS[kind][1]
    frames = []
    for i in range(count):
        data = np.random.default_rng(i).bytes(int(np.prod(shape)) * dtype.itemsize)
        pixels = np.frombuffer(data, dtype).reshape(shape).copy()
        if kind == "float":
            pixels[0, :3] = np.inf, np.nan, -0.0
        time_s = i / 29.97 + i * i / 7000
        at = START + timedelta(seconds=time_s)
        frames.append(Frame(pixels, i, time_s, calibration, at, in_ffc=i % 3 == 1))
    return frames


def write(path, frames, **options):
    with Recorder(path, **options) as recorder:
        for frame in frames:
            recorder.add(frame)
    assert recorder.frames == len(frames)
    return recorder.files


def read(path, **options):
    with open_source(path, **options) as source:
        frames = list(source)
        assert source.count_frames() == len(frames)
    assert [frame.index for frame in frames] == list(range(len(frames)))
    return frames


def facts(frames):
    return [
        (
            f.pixels.dtype,
            f.pixels.shape,
            f.pixels.tobytes(),
            f.time_s,
            f.recorded_at,
            f.in_ffc,
            f.calibration,
        )
        for f in frames
    ]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "walk.tiff"


@pytest.mark.parametrize("camera", [None, "C2", "FLIR T620 ü"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_bit_comes_back_here_and_in_tifffile_and_pillow(path, kind, camera, caplog):
    frames = make(12, kind)
    write(path, frames, camera=camera)
    assert facts(read(path)) == facts(frames)
    assert not caplog.records
    with open_source(path) as source:
        assert source.info.camera == camera
    stack = np.stack([f.pixels[..., ::-1] if f.is_color else f.pixels for f in frames])
    theirs = tifffile.imread(path)
    assert (theirs.shape, theirs.tobytes()) == (stack.shape, stack.tobytes())
    with Image.open(path) as image:
        pages = [np.array(page).tobytes() for page in ImageSequence.Iterator(image)]
    assert b"".join(pages) == stack.tobytes()
    with tifffile.TiffFile(path) as tiff:
        assert json.loads(tiff.pages[7].description)["time_s"] == frames[7].time_s


def test_colour_that_starts_grey_stays_colour(path):
    frames = [Frame(np.zeros((5, 7, 3), np.uint8))]
    write(path, frames)
    assert facts(read(path)) == facts(frames)


def test_every_kind_of_calibration_is_kept_and_may_change(path):
    longest = FlirCalibration(**{k: (v or 1) * (1 + 1e-15) / 3e5 for k, v in vars(FLIR).items()})
    kinds = [FLIR, longest, LINEAR, None, TWO_POINT, replace(FLIR, air_c=np.float32(0.5))]
    counts = [replace(f, calibration=c) for f, c in zip(make(6), kinds, strict=True)]
    kelvin, signed = make(2, "float", UnitCalibration("kelvin"))
    floats = [kelvin, replace(signed, calibration=radiometry.WideCalibration(0.01, 0))]
    for name, frames in (("a.tif", counts), ("b.tif", floats)):
        write(path.with_name(name), frames)
        assert facts(read(path.with_name(name))) == facts(frames)
    offered = {name for name in radiometry.__all__ if name.endswith("Calibration")}
    tested = {type(f.calibration).__name__ for f in counts + floats}
    assert offered - tested == {"Calibration", "CountCalibration"}


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (FLIR, {"emissivity": 0.9, "air_c": 5}, replace(FLIR, emissivity=0.9, air_c=5)),
        (TWO_POINT, {"emissivity": 0.9}, replace(TWO_POINT, emissivity=0.9)),
        (FLIR, {"scale": 0.01}, LINEAR),
        (LINEAR, {"calibration": "7000:10,9000:60"}, TWO_POINT),
        (None, {"scale": 0.01}, LINEAR),
        (UnitCalibration("kelvin"), {"unit": "celsius"}, UnitCalibration("celsius")),
    ],
)
def test_options_replace_or_adjust_the_stored_calibration(path, stored, options, expected):
    write(path, make(2, "float" if "unit" in options else "counts", stored))
    assert [frame.calibration for frame in read(path, **options)] == [expected] * 2


@pytest.mark.parametrize(
    ("stored", "option"),
    [(LINEAR, "emissivity"), (TWO_POINT, "humidity"), (TWO_POINT, "reflected_c")],
)
def test_an_option_that_the_stored_calibration_cannot_take_is_refused(path, stored, option):
    write(path, make(1, calibration=stored))
    with pytest.raises(InputError, match=f"{option} cannot take effect"):
        open_source(path, **{option: 0.5})


@given(steps_s=st.lists(st.floats(1e-5, 1e5), max_size=8))
def test_times_come_back_exactly(tmp_path_factory, steps_s):
    path, times_s = tmp_path_factory.mktemp("times") / "a.tiff", np.cumsum([0.0, *steps_s])
    write(path, [Frame(np.ones((1, 1), np.uint8), 0, time_s) for time_s in times_s])
    assert [frame.time_s for frame in read(path)] == times_s.tolist()


def test_numbered_files_replay_as_one_from_any_frame(path):
    frames = make(7, calibration=FLIR)
    files = write(path, frames, max_file_bytes=TWO_FRAMES)
    assert [f.name for f in files] == ["walk.tiff", *(f"walk.part000{n}.tiff" for n in (2, 3, 4))]
    assert all(file.stat().st_size <= TWO_FRAMES for file in files)
    assert [is_continuation(file) for file in files] == [False, True, True, True]
    with open_source(path) as source:
        for start in range(9):
            assert facts(shot.decode() for shot in source.shots(start)) == facts(frames[start:])


def test_a_later_file_plays_from_there_once_the_first_is_deleted(path):
    files = write(path, frames := make(6), max_file_bytes=TWO_FRAMES)
    path.unlink()
    assert [is_continuation(file) for file in files] == [False, False, True]
    assert [f.time_s for f in read(files[1])] == [f.time_s - frames[2].time_s for f in frames[2:]]


@pytest.mark.parametrize("gone", [1, 2])
def test_a_missing_file_is_reported_and_the_rest_plays(path, gone, caplog):
    files = write(path, frames := make(6), max_file_bytes=TWO_FRAMES)
    files[gone].unlink()
    del frames[2 * gone : 2 * gone + 2]
    assert facts(read(path)) == facts(frames)
    assert f"{files[gone].name} is missing" in caplog.text


def test_a_file_of_another_recording_is_not_played_as_a_part(path):
    ours = write(path, make(4), max_file_bytes=TWO_FRAMES)
    write(path.with_name("other.tiff"), make(4), max_file_bytes=TWO_FRAMES)[1].replace(ours[1])
    with pytest.raises(InputError, match="not part 2 of"):
        open_source(path)


def test_every_file_is_confined(tmp_path):
    (media := tmp_path / "media").mkdir()
    files = write(media / "walk.tiff", make(4), max_file_bytes=TWO_FRAMES)
    (media / "latest.tiff").symlink_to("walk.tiff")
    assert len(read("walk.tiff", confine_to=media)) == 4
    assert len(read("latest.tiff", confine_to=media)) == 4
    files[1].symlink_to(shutil.move(files[1], tmp_path))
    with pytest.raises(InputError, match="outside the media folder"):
        open_source("walk.tiff", confine_to=media)


def test_a_folder_of_recordings_is_not_a_folder_of_pictures(path):
    write(path, make(3), max_file_bytes=1)
    with pytest.raises(InputError, match="Name the recording's first file"):
        open_source(path.parent)


@pytest.mark.parametrize("kept", [0, 1])
def test_no_file_of_a_recording_is_overwritten(path, kept):
    files = write(path, make(4), max_file_bytes=TWO_FRAMES)
    files[1 - kept].unlink()
    before = files[kept].read_bytes()
    with pytest.raises(InputError, match=f"{files[kept].name} exists"):
        Recorder(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_appending_spares_other_files_and_a_recorder_that_awaits_its_first_frame(path):
    with Recorder(path), pytest.raises(InputError, match="being recorded"):
        Recorder(path, append=True)
    assert not path.exists()
    tifffile.imwrite(path, np.ones((4, 4), np.uint8))
    with pytest.raises(InputError, match="not a heattrail recording"):
        Recorder(path, append=True)


def test_appending_goes_on_in_the_next_file(path):
    frames = make(5)
    assert write(path, frames[:2], append=True) == [path]
    assert write(path, frames[2:], append=True) == [path.with_name("walk.part0002.tiff")]
    assert facts(read(path)) == facts(frames)


def test_a_clock_that_starts_again_is_bridged_by_the_wall_clock(path):
    write(path, first := make(3))
    later = [replace(f, recorded_at=f.recorded_at + timedelta(seconds=60)) for f in first]
    write(path, later, append=True)
    expected = [f.time_s + gap_s for gap_s in (0, 60) for f in first]
    assert [f.time_s for f in read(path)] == pytest.approx(expected, abs=1e-5)
    with open_source(path) as source:
        assert next(source.shots(5)).time_s == pytest.approx(expected[5], abs=1e-5)


@pytest.mark.parametrize("append", [False, True])
def test_another_size_starts_a_source_of_its_own(path, append, caplog):
    small, large = make(2), make(3, shape=(6, 8))
    files = (
        write(path, small) + write(path, large, append=True)
        if append
        else write(path, small + large)
    )
    assert facts(read(path)) == facts(small)
    assert f"Open {files[1]}" in caplog.text
    assert facts(read(files[1])) == facts(large)
    assert not is_continuation(files[1])


def test_a_newer_version_is_refused(path):
    write(path, make(1))
    path.write_bytes(path.read_bytes().replace(b"recording\0\2\0", b"recording\0\3\0"))
    with pytest.raises(InputError, match=r"version 3.*Upgrade heattrail"):
        open_source(path)


def test_a_recording_of_version_1_still_opens():
    """Never write these files again: they stand for those that users already hold."""
    frames = read(Path(__file__).with_name("recorder_v1") / "tiny.tiff")
    assert [f.pixels.tolist() for f in frames] == [[[i, 258], [30_000, 65_535]] for i in range(3)]
    assert [f.time_s for f in frames] == [0, 1 / 30, 2 / 30]
    assert [f.calibration for f in frames] == [FLIR, LINEAR, TWO_POINT]
    assert [f.in_ffc for f in frames] == [False, True, False]
    assert [f.recorded_at for f in frames] == [START, None, None]


def test_the_other_kinds_of_pixel_of_version_1_still_open():
    folder = Path(__file__).with_name("recorder_v1")
    names = ("kinds.tiff", "kinds.part0002.tiff", "kinds.part0003.tiff")
    (floats,), (colour,), (grey,) = (read(folder / name) for name in names)
    assert floats.temperatures_c()[0] == pytest.approx([27.35, np.nan], abs=1e-3, nan_ok=True)
    assert (colour.pixels.tolist(), grey.pixels.tolist()) == ([[[1, 2, 3]]], [[4, 5, 6]])
    with open_source(folder / names[0]) as source:
        assert (source.info.camera, source.info.fps_is_assumed) == ("Kamera Süd", False)


def test_guessed_times_and_the_pixel_aspect_are_kept_beside_the_longest_calibration(tmp_path):
    fields = dict.fromkeys(vars(FLIR), 0.1 / 3 * 1e-10) | {"planck_o": -1e-10 / 3}
    calibration = FlirCalibration(**fields | {"max_count": 65_535, "no_data_count": 65_534})
    with Recorder(tmp_path / "a.tiff", fps_is_assumed=True, pixel_aspect=12 / 11) as recorder:
        recorder.add(Frame(np.ones((2, 2), np.uint16), 10**12, 1e9 / 7, calibration, START))
    with open_source(tmp_path / "a.tiff") as source:
        assert (source.info.fps_is_assumed, source.info.pixel_aspect) == (True, 12 / 11)
        assert next(iter(source)).calibration == calibration
