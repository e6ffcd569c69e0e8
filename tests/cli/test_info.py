import json

import numpy as np
import pytest
import tifffile

from support.commands import output, refusal
from support.needs import data
from support.service import strict_json


def test_a_real_recordings_last_frame_matches_the_reference():
    name = "seq_sc660_two_frames.seq"
    expected = json.loads(data("flir/expected.json").read_text())[name]["last_frame"]
    x, y, counts, celsius = expected["pixels"][2]
    command = ["info", data(f"flir/{name}"), "--frame", 1, "--pixel", f"{x},{y}"]
    facts = strict_json(output(*command, "--json"))
    assert (facts["frames"], facts["camera"], facts["time_s"]) == (2, "FLIR SC660", 3.967)
    for key in ("min_c", "mean_c", "max_c"):
        assert facts[key] == pytest.approx(expected[key], abs=0.01)
    assert facts["pixels"] == [
        {
            "x": x,
            "y": y,
            "counts": counts,
            "temp_c": pytest.approx(celsius, abs=0.01),
            "saturated": False,
        }
    ]
    assert f"{counts} counts, {celsius:.2f} °C" in output(*command)


def test_missing_temperatures_are_null_and_the_text_says_how_to_get_them(walk_tiff, tmp_path):
    facts = strict_json(output("info", walk_tiff, "--json", "--pixel", "0,0"))
    assert (facts["radiometric"], facts["mean_c"], facts["pixels"][0]["temp_c"]) == (
        False,
        None,
        None,
    )
    assert "scale" in output("info", walk_tiff)
    tifffile.imwrite(tmp_path / "blank.tiff", np.full((8, 8), np.nan, np.float32))
    blank = output("info", tmp_path / "blank.tiff", "--unit", "celsius", "--json", "--pixel", "1,1")
    assert strict_json(blank)["max_c"] is None


@pytest.mark.parametrize(
    ("options", "cause"), [(["--frame", 240], "has 240"), (["--pixel", "320,0"], "0 to 319")]
)
def test_a_frame_or_pixel_that_is_not_there_is_refused(walk_tiff, options, cause):
    assert cause in refusal("info", walk_tiff, *options)


@pytest.mark.parametrize("content", [None, b"", b"not a recording"])
def test_a_missing_empty_or_wrong_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "walk.seq").write_bytes(content)
    assert "walk.seq" in refusal("info", tmp_path / "walk.seq")


def test_a_rate_that_nothing_states_is_called_assumed(walk_tiff):
    assert "assumed" in output("info", walk_tiff)
    assert "assumed" not in output("info", walk_tiff, "--fps", 9)


def test_an_offset_gives_the_temperatures_and_saturation_is_flagged(tmp_path):
    tifffile.imwrite(tmp_path / "a.tiff", np.uint16([[1370, 3000, 65_535]]))
    pixels = [word for x in range(3) for word in ("--pixel", f"{x},0")]
    text = output("info", tmp_path / "a.tiff", "--scale", 0.1, "--offset-c", -100, *pixels)
    for line in (
        "counts, 37.00 °C\n",
        "counts, 200.00 °C\n",
        "6453.50 °C or more",
        "1 of the pixels",
    ):
        assert line in text
