"""Files from real cameras, against temperatures from FLIR's exports and from ExifTool's tags."""

import json

import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers import open_source
from support.needs import DATA, data

LISTED = DATA / "flir" / "expected.json"
# Without the data, the one case skips, or fails in CI.
NAMES = list(json.loads(LISTED.read_text())) if LISTED.exists() else ["expected.json"]


def check_temperatures(frame, expected, tolerance_k):
    celsius = frame.temperatures_c()
    found = [celsius.min(), celsius.mean(dtype=np.float64), celsius.max()]
    wanted = [expected["min_c"], expected["mean_c"], expected["max_c"]]
    assert found == pytest.approx(wanted, abs=tolerance_k)
    for x, y, counts, temp_c in expected["pixels"]:
        assert counts is None or frame.pixels[y, x] == counts
        assert celsius[y, x] == pytest.approx(temp_c, abs=tolerance_k)


@pytest.mark.parametrize("name", NAMES)
def test_a_real_file_gives_its_reference_values(name, caplog, capfd):
    path = data(f"flir/{name}")
    expected = json.loads(LISTED.read_text())[name]
    if expected.get("refused"):
        with pytest.raises(InputError, match=f"{name} is damaged"):
            open_source(path)
        return
    with open_source(path, **expected.get("options", {})) as source:
        frames, info = list(source), source.info
        assert len(frames) == source.count_frames() == expected["frames"]
    assert (info.width, info.height) == (expected["width"], expected["height"])
    assert info.radiometric == expected["radiometric"] == (info.note is None)
    assert [f.time_s for f in frames] == pytest.approx(expected.get("frame_times_s", [0.0]))
    is_tiff = name.startswith("tiff")  # these do not state their camera
    assert info.camera == (None if is_tiff else expected.get("camera"))
    if info.radiometric:
        check_temperatures(frames[0], expected, 0.01)
    if last := expected.get("last_frame"):
        check_temperatures(frames[last["index"]], last, 0.01)
    for override in expected.get("overrides", []):
        with open_source(path, **override["options"]) as source:
            check_temperatures(next(iter(source)), override, 0.06)
    assert not caplog.records and not capfd.readouterr().err


@pytest.mark.parametrize(
    ("relative", "count", "dtype", "is_color"),
    [
        ("single/vottir_horse", 348, np.uint8, False),
        ("single/rgbt234_elecbike3", 144, np.uint8, False),
        ("single/otb_crossing", 120, np.uint8, True),
        ("unlabelled/lepton_animal_counts.tiff", 100, np.uint16, False),
        ("multi/PETS09-S2L1/video.avi", 795, np.uint8, True),
    ],
)
def test_a_public_sequence_opens_as_published(relative, count, dtype, is_color, caplog):
    with open_source(data(relative)) as source:
        assert source.count_frames() == count
        (last,) = [shot.decode() for shot in source.shots(count - 1)]
    assert (last.index, last.pixels.dtype, last.is_color) == (count - 1, dtype, is_color)
    assert not caplog.records


def test_a_flir_file_saturates_where_its_camera_says():
    with open_source(data("flir/rjpeg_sc660_raw_with_flir_export.jpg"), emissivity=1) as source:
        calibration = next(iter(source)).calibration
        assert source.info.range_c[1] == pytest.approx(150, abs=1.5)  # as its header has it in °C
    assert calibration.is_saturated(np.uint16([57_239, 57_240])).tolist() == [False, True]


def test_raw_lepton_counts_do_not_pass_for_centikelvin():
    with pytest.raises(InputError, match="would be at -246 °C"):
        open_source(data("unlabelled/lepton_animal_counts.tiff"), scale=0.01)


def frames_of(case, **options):
    with open_source(data(f"cases/{case}"), **options) as source:
        return source.info, list(source)


@pytest.mark.parametrize(
    ("case", "fps"),
    [
        ("bare_h264/cam.h264", 9),
        ("stated_rate/rate.ome.tif", 9),
        ("clock_names", 8),
        ("dav/export.dav", 25),
    ],
)
def test_other_programs_files_play_at_their_stated_rates(case, fps):
    info, frames = frames_of(case)
    assert (info.fps, info.fps_is_assumed) == (pytest.approx(fps), False)
    assert [f.time_s for f in frames] == pytest.approx([k / fps for k in range(len(frames))])


@pytest.mark.parametrize("name", ["zero.tif", "high.tif"])
def test_a_mosaic_is_measured_without_its_empty_border(name):
    _, (frame,) = frames_of(f"no_data/{name}", unit="celsius")
    assert np.nanmean(frame.temperatures_c()) == pytest.approx(10.29, abs=0.005)
