"""What users really bring: mixed folders, plain stacks, real clips and mistakes."""

from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from survey.nights import (
    FPS,
    HEIGHT,
    LEFT,
    RIGHT,
    WIDTH,
    Animal,
    crossing,
    frames,
    record,
    survey,
    write_stack,
)

from heattrail import Box, Frame, LinearCalibration
from heattrail_tools.survey.views import View
from heattrail_tools.survey.visits import Sighting, Visit, merged
from support import needs
from support.commands import csv_rows, output, refusal, run
from support.networks import write_blob_model


def test_a_mixed_folder_gives_each_source_the_options_that_suit_it(tmp_path):
    coarse = LinearCalibration(0.04)
    own = (
        Frame(frame.pixels // 4, frame.index, frame.time_s, coarse, frame.recorded_at)
        for frame in frames([crossing(2)], 0, 20)
    )
    record(tmp_path / "own.tiff", own)
    write_stack(tmp_path / "plain.tif", frames([crossing(2)], 0, 20))
    (tmp_path / "stills").mkdir()
    for frame in frames([crossing(2)], 0, 20):
        grey = ((frame.temperatures_c() - 5) * 8).astype(np.uint8)
        cv2.imwrite(str(tmp_path / f"stills/{frame.index}.png"), grey)
    cv2.imwrite(str(tmp_path / "site.jpg"), grey)
    result = run(
        "survey", ".", "stills/3.png", "--scale", 0.01, "--fps", FPS, "--jobs", 1, cwd=tmp_path
    )
    rows = csv_rows(result.stdout)
    assert [row["file"] for row in rows] == ["own.tiff", "plain.tif", "stills"]
    assert [row["temp_max_c"][:2] for row in rows] == ["30", "30", ""]
    assert [float(row["duration_s"]) for row in rows] == pytest.approx([15] * 3, abs=1)
    assert "--scale does not apply to own.tiff, stills." in result.stderr
    assert "left out: site.jpg." in result.stderr
    assert result.returncode == 0


def test_files_without_a_clock_join_by_number_and_picture(tmp_path):
    animals = [crossing(12), Animal([(32, LEFT), (48, RIGHT)], y=15)]
    write_stack(tmp_path / "clip9.tif", frames(animals, 0, 20))
    write_stack(tmp_path / "clip10.tif", frames(animals, 20, 40))
    write_stack(tmp_path / "clip11.tif", frames(animals, 40, 50, ground_c=7))  # another night

    def files(*options):
        rows = csv_rows(output("survey", ".", "--fps", FPS, "--jobs", 1, *options, cwd=tmp_path))
        return [row["file"][4:-4] + "-" + row["end_file"][4:-4] for row in rows]

    assert files() == ["9-10", "10-10", "11-11"]
    assert files("--separate-files") == ["9-9", "10-10", "10-10", "11-11"]


def test_a_stay_over_files_that_are_named_by_the_clock_is_one_visit():
    (row,) = csv_rows(output("survey", needs.data("cases/segments"), "--jobs", 1))
    assert (row["file"][-9:], row["end_file"][-9:]) == ("20.09.mp4", "20.49.mp4")
    assert float(row["duration_s"]) == pytest.approx(43, abs=1)


def test_a_saturated_visit_and_a_scale_that_cannot_be_are_named(tmp_path):
    pixels = [frame.pixels for frame in frames([crossing(2)], 0, 20)]
    burnt = (Frame(np.where(one > np.median(one) + 500, np.uint16(65535), one)) for one in pixels)
    write_stack(tmp_path / "hot.tif", burnt)
    write_stack(tmp_path / "raw.tif", (Frame(one - 25_000) for one in pixels))
    result = run("survey", tmp_path, "--scale", 0.01, "--fps", FPS, "--jobs", 1)
    assert (result.returncode, csv_rows(result.stdout)[1]["temp_max_c"]) == (0, "")
    assert "Left without temperatures" in result.stderr and "raw.tif" in result.stderr
    assert "Saturated visits, which may be hotter: 1." in result.stderr


def test_an_animal_that_rests_or_creeps_as_a_file_begins_is_one_whole_visit(tmp_path):
    animals = [
        Animal([(0, 50), (30, 50), (38, RIGHT)]),
        Animal([(2, LEFT), (8, 50), (36, 50), (44, RIGHT)]),
        Animal([(0, 40), (45, RIGHT)]),
    ]
    for day, animal in enumerate(animals):
        record(tmp_path / f"{day}.tiff", frames([animal], 0, 50, day))
    visits = survey(tmp_path, tmp_path / "v.csv", every_s=None).visits
    spans_s = [(visit.first.file_s, visit.last.file_s) for visit in visits]
    assert spans_s == [pytest.approx(animal.span_s, abs=1.5) for animal in animals]


def test_a_network_labels_its_visits(tmp_path, walk_tiff):
    network = ["--detector", "onnx", "--model", write_blob_model(tmp_path / "blob.onnx")]
    assert [row["label"] for row in csv_rows(output("survey", walk_tiff, *network))] == ["person"]


def test_a_damaged_frame_costs_only_itself(tmp_path):
    path = record(tmp_path / "night.tiff", frames([crossing(2), crossing(32)], 0, 50))
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 + 5000)
        file.write(bytes(100))
    result = run("survey", path)
    assert (result.returncode, len(csv_rows(result.stdout))) == (3, 2)
    assert "page 75" in result.stderr


@pytest.mark.parametrize("skipping", [[], ["--every", 0.3]])
def test_the_real_animal_and_person_are_one_visit_each(skipping):
    clips = [needs.data(f"unlabelled/lepton_{who}_counts.tiff") for who in ("animal", "person")]
    animal, person = csv_rows(output("survey", *clips, "--fps", 9, "--jobs", 1, *skipping))
    assert float(animal["start_s"]) < 0.5  # it is in the first picture, and in the last
    assert float(animal["end_s"]) > 10.8
    assert float(person["start_s"]) < 4 < 5.5 < float(person["end_s"]) < 6.7
    assert animal["temp_max_c"] == animal["recorded_start"] == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "does not exist"),
        (["empty"], "no recording"),
        ([".", "-o", "night.tiff"], "End its name in .csv"),
        ([".", "--unit", "kelvin", "-o", "old.csv"], "--unit applies to none"),
        ([".", "-o", "marked.csv"], "marked.checked.csv"),
        ([".", "-o", "own.csv"], "own.tracks.csv holds other work"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_nothing(tmp_path, arguments, words):
    (tmp_path / "empty").mkdir()
    (tmp_path / "old.csv").write_text("kept")
    (tmp_path / "marked.csv").write_text("visit;thumbnail;verdict\n")
    (tmp_path / "own.tracks.csv").write_text("frame,time_s,track_id\n")
    record(tmp_path / "night.tiff", frames([], 0, 2))
    assert words in refusal("survey", *arguments, "--jobs", 1, cwd=tmp_path)
    assert (tmp_path / "old.csv").read_text() == "kept"


def track(start_s, end_s, x=50):
    first, last = (Sighting(Path(), s, s, s, None, Box(x, 50, 10, 10)) for s in (start_s, end_s))
    return replace(Visit.begun(first, 160), last=last, stretches={Path(): ["rows"]})


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9), st.integers(0, 150)), max_size=12))
def test_merging_loses_no_track_and_joins_no_two_that_are_there_at_once(spans):
    visits = merged([track(start, start + length, x) for start, length, x in spans], 10)
    assert sum(len(visit.stretches[Path()]) for visit in visits) == len(spans)
    for time_s in range(70):
        present = sum(start <= time_s <= start + length for start, length, _ in spans)
        assert sum(v.first.file_s <= time_s <= v.last.file_s for v in visits) >= present


@pytest.mark.parametrize(("start_s", "x", "visits"), [(15, 60, 1), (16, 60, 2), (8, 150, 2)])
def test_a_return_must_be_soon_and_near(start_s, x, visits):
    assert len(merged([track(0, 5), track(start_s, 20, x)], 10)) == visits


def test_jitter_is_no_path():
    visit = track(0, 0)
    for dx, dy in np.random.default_rng(0).uniform(-2, 2, (5000, 2)):
        visit.reach(Sighting(Path(), 1, 1, 1, None, Box(50 + dx, 50 + dy, 10, 10)), (0, 0))
    assert visit.path_px == 0


def write_video(path, shown, created_at=None):
    shown = list(shown)
    with av.open(path, "w") as container:
        container.metadata["creation_time"] = (created_at or shown[0].recorded_at).isoformat()
        stream = container.add_stream("libx264", FPS, width=WIDTH, height=HEIGHT)
        for frame in shown:
            grey = ((frame.temperatures_c() - 5) * 8).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "gray")))
        container.mux(stream.encode())


def test_videos_of_two_cameras_join_each_with_its_own(tmp_path):
    for camera, animal in {1: crossing(12), 2: crossing(14, y=40)}.items():
        for number, span_s in enumerate([(0, 20), (20, 40)]):
            write_video(tmp_path / f"cam{camera}_{number}.mp4", frames([animal], *span_s))
    visits = survey(tmp_path, tmp_path / "v.csv", every_s=None).visits
    files = [(visit.first.file.name, visit.last.file.name) for visit in visits]
    assert files == [("cam1_0.mp4", "cam1_1.mp4"), ("cam2_0.mp4", "cam2_1.mp4")]
    assert visits[0].last.recorded_at.isoformat().startswith("2025-06-01T21:00:27")


@pytest.mark.parametrize("names", [("out000", "out001"), ("20250601_210000", "20250601_210020")])
def test_segments_that_all_state_the_first_ones_time_are_joined_and_timed(tmp_path, names):
    begun_at = next(frames([], 0, 1)).recorded_at
    for name, span_s in zip(names, [(0, 20), (20, 40)], strict=True):
        write_video(tmp_path / f"{name}.mp4", frames([crossing(12)], *span_s), begun_at)
    (visit,) = survey(tmp_path, tmp_path / "v.csv", every_s=None).visits
    assert visit.last.recorded_at.isoformat().startswith("2025-06-01T21:00:27")


def test_files_of_successive_days_are_not_joined(tmp_path):
    for day, span_s in enumerate([(0, 20), (20, 40)], 1):
        write_stack(tmp_path / f"2025-06-0{day}.tif", frames([crossing(12)], *span_s))
    assert len(csv_rows(output("survey", tmp_path, "--fps", FPS, "--jobs", 1))) == 2


def test_fps_corrects_a_stated_rate_only_where_none_is_a_guess(tmp_path):
    def durations_s():
        rows = csv_rows(output("survey", tmp_path, "--fps", 2 * FPS, "--jobs", 1))
        return [float(row["duration_s"]) for row in rows]

    pixels = np.stack([frame.pixels for frame in frames([crossing(2)], 0, 20)])
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "TYX", "fps": FPS})
    assert durations_s() == pytest.approx([7.5], abs=1)
    write_stack(tmp_path / "b.tif", frames([crossing(2)], 0, 20))
    assert durations_s() == pytest.approx([15, 7.5], abs=1)


def test_the_best_view_is_tight_on_the_body_and_not_the_largest_box():
    frame, tight = next(frames([crossing(0)], 8, 9)), Box(43, 31, 10, 10)
    others = [tight.grown(12, 12), tight.moved(20, 0), Box(46, 34, 4, 4)]
    assert View(frame, tight).merit > max(View(frame, box).merit for box in others)
