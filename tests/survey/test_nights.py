"""A folder of nights, through the real command."""

import copy
import os
import shutil
import subprocess
import time
from contextlib import nullcontext
from datetime import datetime

import cv2
import psutil
import pytest
from survey.nights import DUSK, LEFT, RIGHT, Animal, crossing, frames, record

from heattrail import InputError
from heattrail_tools.survey.finding import Search
from heattrail_tools.survey.job import Survey
from heattrail_tools.survey.recordings import SurveySettings
from heattrail_tools.survey.state import open_cache
from heattrail_tools.survey.watching import PieceTracker
from heattrail_tools.survey.workers import CRASHED, Workers
from support.commands import HEATTRAIL, csv_rows, run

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
        assert max(cv2.imread(str(home / "nights" / row["thumbnail"])).shape) == 128
    assert float(rows[0]["start_s"]) == 0
    split = rows[3]
    assert (split["file"], split["end_file"]) == ("nights/a/split0.tiff", "nights/a/split1.tiff")
    assert (float(split["start_s"]), float(split["end_s"])) == pytest.approx((72, 8), abs=SLACK_S)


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


def test_killed_half_way_it_leaves_no_worker_and_resumes_to_the_same_table(home, surveyed, cache):
    command = ["survey", "nights", "-o", "nights/again.csv", "--jobs", "2"]
    with subprocess.Popen([HEATTRAIL, *command], cwd=home, stderr=subprocess.DEVNULL) as process:
        # A stored visit holds a JPEG.
        while not any(b"JFIF" in log.read_bytes() for log in cache.rglob("*-wal")):
            assert process.poll() is None
            time.sleep(0.02)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert len(children) >= 2
    alive = psutil.wait_procs(children, timeout=2)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert not (home / "nights/again.csv").exists()
    assert run(*command, cwd=home).returncode == 3
    again = (home / "nights/again.csv").read_text()
    assert again.replace("again.thumbnails", "v.thumbnails") == surveyed[1]


class InProcess(Workers):
    """Does each job at once, and lists the first frame of each piece."""

    def __init__(self, stop_after=None):
        super().__init__(1)
        self.starts, self._stop_after, self._held = [], stop_after, {}

    is_full = property(lambda self: bool(self._held))
    is_idle = property(lambda self: not self._held)

    def start(self, key, job, *arguments):
        self._job = job
        self.call_again(key, *arguments)

    def call_again(self, key, *arguments):
        if isinstance(self._job, PieceTracker):
            if len(self.starts) == self._stop_after:
                raise KeyboardInterrupt
            self.starts.append(arguments[0].start)
        self._held[key] = copy.deepcopy(self._job(*arguments))

    def finish(self):
        return self._held.popitem()


def visits_of(path, table, workers, every_s=1.0):
    with open_cache(table) as cache:
        settings = SurveySettings("warm", {}, {}, every_s)
        job = Survey(settings, cache, workers, lambda *_: nullcontext(lambda: None))
        return job.run(Search([path], []), merge_gap_s=10, join=True).visits


def test_work_within_a_file_is_kept_until_an_option_or_a_part_changes(home, tmp_path):
    folder, table = shutil.copytree(home / "nights/b", tmp_path / "b"), tmp_path / "v.csv"
    with pytest.raises(KeyboardInterrupt):
        visits_of(folder, table, InProcess(stop_after=2))  # the view is empty there
    resumed = visits_of(folder, table, workers := InProcess())
    assert workers.starts == [500]
    assert visits_of(folder, table, InProcess(stop_after=0)) == resumed
    (folder / "long.part0002.tiff").touch()
    assert visits_of(folder, table, workers := InProcess()) == resumed
    assert workers.starts == [0, 250, 500]
    with pytest.raises(KeyboardInterrupt):
        visits_of(folder, table, InProcess(stop_after=0), every_s=2.0)


def test_a_visit_goes_on_into_a_file_that_is_added_later(tmp_path):
    record(tmp_path / "n/\udcff1.tiff", frames([crossing(12)], 0, 20))
    (early,) = visits_of(tmp_path / "n", tmp_path / "v.csv", InProcess())
    record(tmp_path / "n/\udcff2.tiff", frames([crossing(12)], 20, 40))
    (whole,) = visits_of(tmp_path / "n", tmp_path / "v.csv", InProcess())
    assert (early.last.sitting_s, whole.last.sitting_s) == pytest.approx((20, 28), abs=SLACK_S)


def test_two_surveys_cannot_share_a_table(tmp_path):
    table = tmp_path / "v.csv"
    with open_cache(table), pytest.raises(InputError, match="Another survey"), open_cache(table):
        pass


def test_a_crash_costs_one_piece_and_is_reported(home):
    class Crashing(Workers):
        def call_again(self, key, piece):
            super().call_again(key, piece)
            if piece.start == 250:
                (worker,) = self._processes.values()
                worker.kill()

    with open_cache(None) as cache:
        workers = Crashing(1)
        job = Survey(
            SurveySettings("warm", {}, {}, 1.0), cache, workers, lambda *_: nullcontext(int)
        )
        try:
            report = job.run(Search([home / "nights/b"], []), merge_gap_s=10, join=True)
        finally:
            workers.close()
    assert report.faults == {home / "nights/b/long.tiff": CRASHED}
    assert [visit.first.file_s for visit in report.visits] == pytest.approx([75, 200], abs=2)
