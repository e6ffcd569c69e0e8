"""`heattrail track` with a ground and a schedule."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

from heattrail import Frame, Ground
from heattrail_drivers.recorder import Recorder
from support.commands import csv_rows, output, refusal, run

SIZE = (160, 120)
VIEW = Ground(height_m=6, tilt_deg=20, hfov_deg=45).view(SIZE)
SITE = """
timezone = "Europe/Oslo"
[[streams]]
id = "gate"
source = "night.tiff"
ground = {height_m = 6, tilt_deg = 20, hfov_deg = 45}
[[streams.rules]]
name = "fence"
kind = "line"
points = [[80, 120], [80, 0]]
right_name = "in"
alarm = true
min_height_m = 1.0
schedule = ["22:00-06:00"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Someone of 1.7 m walks at 1.3 m/s, and is on the fence 3 s before 22:00 and 12 s after."""
    folder = tmp_path_factory.mktemp("site")
    corners = np.array([(-3, 12), (3, 12), (4, 27), (-4, 27)])
    legs = pairwise(corners)
    places = np.vstack([np.linspace(a, b, round(np.hypot(*b - a) / 0.26), False) for a, b in legs])
    start, rng = datetime(2026, 1, 16, 20, 59, 55, tzinfo=UTC), np.random.default_rng(0)
    picture = rng.integers(0, 200, (15, 20), np.uint8).repeat(8, 0).repeat(8, 1)
    with Recorder(folder / "night.tiff") as recorder, (folder / "det.txt").open("w") as file:
        for n, place in enumerate(places):
            when = start + timedelta(seconds=n / 5)
            recorder.add(Frame(picture + np.uint8(n % 2), n, n / 5, recorded_at=when))
            (x, foot), (_, top) = VIEW.to_picture(*place), VIEW.to_picture(*place, 1.7)
            height = foot - top
            print(n + 1, -1, x - height / 6, top, height / 3, height, 0.9, sep=",", file=file)
    (folder / "site.toml").write_text(SITE)
    return folder


def test_a_recording_is_judged_by_its_own_clock_in_the_sites_time_zone(folder):
    def crossings(*options):
        files = "--detections", "det.txt", "--rules", "site.toml", "--events", "-", "-o", "t.csv"
        result = run("track", "night.tiff", *files, *options, cwd=folder)
        assert result.stderr == "fence: in 1, left 1\n"
        events = [json.loads(line) for line in result.stdout.splitlines()]
        return [(e.get("direction_name"), e["alarm"]) for e in events if "rule" in e]

    assert crossings() == [("in", False), (None, True)]
    assert crossings("--timezone", "UTC") == [("in", False), (None, False)]


def test_the_walkers_give_a_ground_that_fills_the_last_four_columns(folder):
    walk = "track", "night.tiff", "--detections", "det.txt"
    output(*walk, "--estimate-ground", "ground.toml", "--hfov-deg", 45, cwd=folder)
    rows = csv_rows(output(*walk, "--ground", "ground.toml", cwd=folder))
    assert (float(rows[0]["x_m"]), float(rows[0]["y_m"])) == pytest.approx((-3, 12), abs=0.3)
    assert rows[0]["speed_m_s"] == ""
    for column, true in ("speed_m_s", 1.3), ("height_m", 1.7):
        assert np.median([float(row[column]) for row in rows[2:]]) == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("ground =", "#", "ground is not calibrated"), ("22:00", "sunset", "latitude and longitude")],
)
def test_a_rule_that_lacks_its_ground_or_its_place_is_refused(folder, old, new, cause):
    (folder / "bad.toml").write_text(SITE.replace(old, new))
    assert cause in refusal("track", "--detections", "det.txt", "--rules", "bad.toml", cwd=folder)
