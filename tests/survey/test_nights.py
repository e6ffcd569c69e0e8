"""A folder of nights, through the real command."""

import os
import shutil
import subprocess
import time
from contextlib import closing
from datetime import datetime

import av
import cv2
import numpy as np
import psutil
import pytest
from survey.nights import (
    DUSK,
    FPS,
    LEFT,
    RIGHT,
    WIDTH,
    Animal,
    InProcess,
    crossing,
    frames,
    record,
    survey,
)

from heattrail import InputError
from heattrail_tools.survey.filming import film
from heattrail_tools.survey.job import NOT_FILMED
from heattrail_tools.survey.state import open_cache
from heattrail_tools.survey.workers import CRASHED, Workers
from support.commands import HEATTRAIL, box_of, csv_rows, run
from support.service import is_gone, wait_for

SPLIT = [
    Animal([(0, 40), (9, RIGHT)]),  # in view from the first frame
    crossing(30, y=18, celsius=34),
    Animal([(33, RIGHT), (49, LEFT)], y=54, celsius=26),  # at the same time
    crossing(72),  # from the first file into the second
    Animal([(130, LEFT), (138, 50), (255, 50), (263, RIGHT)]),  # asleep through all of the third
]
LONG = [
    crossing(75),  # through a cut between two pieces of work
    Animal([(110, RIGHT), (117, 60), (124, RIGHT), (131, RIGHT), (138, 60), (145, RIGHT)]),
    crossing(200, celsius=11.5),  # faint
]
BEFORE_DAMAGE = [crossing(5)]
TRUTH = [(day, a) for day, night in {0: SPLIT, 1: LONG, 3: BEFORE_DAMAGE}.items() for a in night]
SLACK_S = 1.5  # an animal's first and last few pixels are too few to find


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    nights = home / "nights"
    for number, span_s in enumerate([(0, 80), (80, 160), (160, 240), (240, 280)]):
        record(nights / f"a/split{number}.tiff", frames(SPLIT, *span_s))
    record(nights / "b/long.tiff", frames(LONG, 0, 250, day=1), max_file_bytes=4_000_000)
    record(nights / "c/empty.tiff", frames([], 0, 60, day=2))
    cut = record(nights / "c/cut.tiff", frames([*BEFORE_DAMAGE, crossing(40)], 0, 60, day=3))
    os.truncate(cut, cut.stat().st_size // 2)
    (nights / "broken.mp4").write_bytes(bytes(range(256)) * 9)
    (nights / "notes.txt").write_text("Badger at the gate?\n")
    shutil.copy(nights / "a/split0.tiff", nights / "a/.split0.tiff")
    (nights / "c/link.tiff").symlink_to(nights / "a/split0.tiff")
    (nights / "c/loop").symlink_to(nights)
    return home


@pytest.fixture(scope="module")
def surveyed(home):
    result = run(
        "survey", "nights", "nights/b/long.tiff", "-o", "nights/v.csv", "--jobs", 1, cwd=home
    )
    return result, (home / "nights/v.csv").read_text()


def seconds_after_dusk(stamp, day):
    return (datetime.fromisoformat(stamp) - DUSK).total_seconds() - day * 86_400


def assert_true_times(rows, slack_s):
    for row, (day, animal) in zip(rows, TRUTH, strict=True):
        span_s = [seconds_after_dusk(row[key], day) for key in ("recorded_start", "recorded_end")]
        assert span_s == pytest.approx(animal.span_s, abs=slack_s)
        assert float(row["duration_s"]) == pytest.approx(span_s[1] - span_s[0], abs=0.02)


def test_the_table_holds_exactly_the_true_visits(home, surveyed):
    rows = csv_rows(surveyed[1])
    assert_true_times(rows, SLACK_S)
    for row, (_, animal) in zip(rows, TRUTH, strict=True):
        assert float(row["path_px"]) == pytest.approx(animal.path_px, rel=0.15)
        assert float(row["temp_max_c"]) == pytest.approx(animal.celsius, abs=0.7)
    assert float(rows[0]["start_s"]) == 0
    split = rows[3]
    assert (split["file"], split["end_file"]) == ("nights/a/split0.tiff", "nights/a/split1.tiff")
    assert (float(split["start_s"]), float(split["end_s"])) == pytest.approx((72, 8), abs=SLACK_S)


def test_each_visit_has_its_track_with_true_places_and_temperatures(home, surveyed):
    tracks = csv_rows((home / "nights/v.tracks.csv").read_text())
    for visit, (day, animal) in zip(csv_rows(surveyed[1]), TRUTH, strict=True):
        rows = [row for row in tracks if row["visit"] == visit["visit"]]
        stamps = [row["recorded_at"] for row in rows]
        assert stamps == sorted(set(stamps))
        assert (stamps[0], stamps[-1]) == (visit["recorded_start"], visit["recorded_end"])
        whole = []
        for row in rows:
            assert int(row["frame"]) == round(float(row["time_s"]) * FPS)
            ((x, y, *_),) = animal.discs(seconds_after_dusk(row["recorded_at"], day))
            if 10 < x < WIDTH - 10:
                assert box_of(row).centre == pytest.approx((x, y), abs=3)
                whole.append(row)
        assert len(whole) > 20
        for row in [visit, *whole[5:]]:
            median_c, p95_c, max_c, ground_c = (
                float(row[f"temp_{kind}_c"]) for kind in ("median", "p95", "max", "background")
            )
            assert median_c <= p95_c <= max_c
            assert (median_c, ground_c) == pytest.approx((animal.celsius, 10), abs=1)
    asleep = [row for row in tracks if row["file"] == "nights/a/split2.tiff"]
    assert [int(row["frame"]) for row in asleep] == list(range(80 * FPS))


def boxes_a_warm_body(picture):
    blue, green, red = cv2.split(picture.astype(int))
    x, y, w, h = cv2.boundingRect(((green - red > 100) & (green - blue > 50)).view(np.uint8))
    inside, whole = red[y : y + h, x : x + w], np.median(red)
    return inside[h // 2, w // 2] > 200 and np.mean(inside > whole + 80) > 0.3 and w < red.shape[1]


def test_each_picture_and_clip_shows_its_animal_in_a_box(home, surveyed):
    for row in csv_rows(surveyed[1]):
        assert boxes_a_warm_body(cv2.imread(str(home / "nights" / row["thumbnail"])))
        with av.open(home / "nights" / row["clip"]) as clip:
            shown = list(clip.decode(video=0))
        assert 4 < shown[-1].time < 8
        assert boxes_a_warm_body(shown[len(shown) // 2].to_ndarray(format="bgr24"))


def test_recordings_without_visits_are_listed(home, surveyed):
    rows = csv_rows((home / "nights/v.recordings.csv").read_text())
    counts = {row["file"].split("/")[-1]: row["visits"] for row in rows}
    assert (counts["empty.tiff"], counts["split2.tiff"], counts["broken.mp4"]) == ("0", "1", "")
    assert "No visits in nights/c/empty.tiff." in surveyed[0].stderr


def test_damaged_files_are_named_and_no_others(home, surveyed):
    result, page = surveyed[0], (home / "nights/v.html").read_text()
    named = [line.split()[4] for line in result.stderr.splitlines() if line.startswith("Not read")]
    assert (result.returncode, named) == (3, ["nights/broken.mp4.", "nights/c/cut.tiff."])
    assert "nights/broken.mp4" in page
    assert result.stderr.startswith("9 visits in 7 recordings, 0:10:20")


def test_skipping_frames_keeps_the_visits_and_a_stream_writes_no_file(home, cache):
    before = {*home.rglob("*"), *cache.rglob("*")}
    rows = csv_rows(run("survey", "nights", "--every", 1, "--jobs", 1, cwd=home).stdout)
    assert_true_times(rows, SLACK_S + 1)
    assert [row["start_s"] for row in rows[:3]] == ["0.0", "31.0", "33.33"]  # skimmed while empty
    assert not any(row["thumbnail"] for row in rows)
    assert {*home.rglob("*"), *cache.rglob("*")} == before


def test_killed_half_way_it_leaves_no_worker_and_resumes_to_the_same_files(home, surveyed, cache):
    command = ["survey", "nights", "-o", "nights/again.csv", "--jobs", "2"]
    with subprocess.Popen([HEATTRAIL, *command], cwd=home, stderr=subprocess.DEVNULL) as process:
        # A stored visit has this field.
        while not any(b"stretches" in log.read_bytes() for log in cache.rglob("*-wal")):
            assert process.poll() is None
            time.sleep(0.02)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert len(children) >= 2
    wait_for(lambda: all(is_gone(child.pid) for child in children))
    assert not (home / "nights/again.csv").exists()
    assert run(*command, cwd=home).returncode == 3
    again = (home / "nights/again.csv").read_text()
    assert again.replace("again.thumbnails", "v.thumbnails") == surveyed[1]
    for kind in ("tracks", "recordings"):
        again, first = (home / f"nights/{name}.{kind}.csv" for name in ("again", "v"))
        assert again.read_text() == first.read_text()
    assert contents(home / "nights/again.thumbnails") == contents(home / "nights/v.thumbnails")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_work_within_a_file_is_kept_until_an_option_or_a_part_changes(home, tmp_path):
    folder, table = shutil.copytree(home / "nights/b", tmp_path / "b"), tmp_path / "v.csv"
    with pytest.raises(KeyboardInterrupt):
        survey(folder, table, InProcess(stop_after=2))  # the view is empty there
    resumed = survey(folder, table, workers := InProcess()).visits
    tracks = (tmp_path / "v.tracks.csv").read_text()
    assert workers.starts == [500]
    for _ in range(2):  # the first tidies the cache
        assert survey(folder, table, InProcess(stop_after=0)).visits == resumed
        assert (tmp_path / "v.tracks.csv").read_text() == tracks
    (folder / "long.part0002.tiff").touch()
    assert survey(folder, table, workers := InProcess()).visits == resumed
    assert workers.starts == [0, 250, 500]
    assert (tmp_path / "v.tracks.csv").read_text() == tracks
    with pytest.raises(KeyboardInterrupt):
        survey(folder, table, InProcess(stop_after=0), every_s=2.0)


def test_a_visit_goes_on_into_a_later_file_and_only_its_own_old_clip_is_deleted(tmp_path):
    (folder := tmp_path / "v.thumbnails").mkdir()
    others = {"0123456789abcdef.jpg": b"of an earlier version", "fox.mp4": b"hers"}
    for name, content in others.items():
        (folder / name).write_bytes(content)
    record(tmp_path / "n/\udcff1.tiff", frames([crossing(16)], 0, 20))
    (early,) = survey(tmp_path / "n", tmp_path / "v.csv").visits
    record(tmp_path / "n/\udcff2.tiff", frames([crossing(16, celsius=35)], 20, 40))
    (whole,) = survey(tmp_path / "n", tmp_path / "v.csv").visits
    assert (early.last.sitting_s, whole.last.sitting_s) == pytest.approx((20, 32), abs=SLACK_S)
    assert early.film != whole.film
    assert contents(folder).keys() == {*others, f"{whole.film}.jpg", f"{whole.film}.mp4"}


def test_a_file_that_is_gone_before_its_clips_keeps_its_visits_and_is_named(tmp_path):
    class Unplugging(InProcess):
        def start(self, key, job, *arguments):
            if job is film:
                path.unlink()
            super().start(key, job, *arguments)

    path = record(tmp_path / "n.tiff", frames([crossing(2)], 0, 20))
    assert survey(path, tmp_path / "v.csv", Unplugging()).faults == {path: NOT_FILMED}
    assert [row["clip"] for row in csv_rows((tmp_path / "v.csv").read_text())] == [""]


def test_two_surveys_cannot_share_a_table(tmp_path):
    table = tmp_path / "v.csv"
    with open_cache(table), pytest.raises(InputError, match="Another survey"), open_cache(table):
        pass


def test_a_crash_costs_one_piece_and_is_reported(home, tmp_path):
    class Crashing(Workers):
        def call_again(self, key, piece):
            super().call_again(key, piece)
            if piece.start == 250:
                (worker,) = self._processes.values()
                worker.kill()

    with closing(Crashing(1)) as workers:
        report = survey(home / "nights/b", tmp_path / "v.csv", workers)
    assert report.faults == {home / "nights/b/long.tiff": CRASHED}
    assert [visit.first.file_s for visit in report.visits] == pytest.approx([75, 200], abs=2)
