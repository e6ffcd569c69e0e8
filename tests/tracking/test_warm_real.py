"""The warm detector on real recordings: people, traffic, wildlife and bats."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from heattrail import Engine, State
from heattrail.evaluation.multi import Paths, Truth, score_tracks
from heattrail.matching import box_array
from heattrail.rules import Line
from heattrail_drivers import open_source
from support import needs
from support.commands import csv_rows, output

ANIMALS = ["hedgehog", "possum02", "rat"]
EMPTY = ["noise_01", "noise_02", "20240507-074536"]


def follow(path, every=1, **options):
    engine = Engine("warm", **options)
    with open_source(needs.data(path)) as source:
        return [engine.step(shot.decode()) for shot in source.shots() if shot.index % every == 0]


@pytest.mark.parametrize(("sequence", "least_hota"), [("05", 0.3), ("09", 0.3)])
def test_people_and_traffic_stay_above_a_floor_at_ten_frames_a_second(sequence, least_hota):
    steps = follow(f"thermal/camel_{sequence}/video.mp4", every=3)
    rows = np.loadtxt(needs.data(f"thermal/camel_{sequence}/gt/gt.txt"), delimiter=",")
    labels = Paths.of_rows((r[0] - 1, *r[1:6]) for r in rows if r[0] % 3 == 1)
    scored = np.ones(len(labels.ids), bool)
    tracks = Paths.of_tracks(track for step in steps for track in step.tracks)
    assert score_tracks(Truth(labels, scored, ~scored), tracks).hota > least_hota


def test_a_man_who_is_in_the_first_frame_is_counted_going_and_returning():
    steps = follow("thermal/camel_01/video.mp4", 3, rules=[Line("path", ((0, 170), (336, 170)))])
    crossings = [e.direction for step in steps for e in step.events if e.type == "line.crossed"]
    assert len(crossings) == len(set(crossings)) == 2


def test_most_bats_are_tracked():
    points = np.loadtxt(needs.data("wildlife/bats_points.csv"), delimiter=",", skiprows=1)
    found = []
    for step in follow("wildlife/bats.mp4")[3:]:
        boxes = box_array(track.box for track in step.tracks if track.state is State.TRACKING)
        bats = points[points[:, 0] == step.moment.index + 1, None, 1:]
        outside = np.maximum(boxes[:, :2] - bats, bats - boxes[:, :2] - boxes[:, 2:]).clip(0)
        found += list(np.linalg.norm(outside, axis=2).min(1, initial=99) <= 10)
    assert np.mean(found) > 0.7


def test_a_survey_gives_one_visit_for_each_animal_and_none_for_wind():
    clips = [needs.data(f"wildlife/{name}.cptv") for name in ANIMALS + EMPTY]
    rows = csv_rows(output("survey", *clips, "--jobs", 1))
    assert sorted(row["file"].split("/")[-1] for row in rows) == [f"{n}.cptv" for n in ANIMALS]


def test_a_possum_whose_head_shows_apart_from_its_trunk_is_one_visit(tmp_path):
    with open_source(needs.data("wildlife/possum02.cptv")) as source:
        pictures = np.array([frame.pixels for frame in source])
    for name, changed in {"a": pictures[:, ::-1, ::-1], "b": pictures[:, 15:, 8:130]}.items():
        tifffile.imwrite(tmp_path / f"{name}.tiff", changed, photometric="minisblack")
    rows = csv_rows(output("survey", tmp_path, "--fps", 9, "--separate-files", "--jobs", 1))
    assert [row["file"][-6:] for row in rows] == ["a.tiff", "b.tiff"]


CHANGES = {
    "turned": lambda pixels, rng: pixels.T[::-1].copy(),
    "noisy": lambda pixels, rng: (pixels + rng.normal(0, 6, pixels.shape)).astype(np.uint16),
    "8 bits": lambda pixels, rng: (
        (pixels - pixels.min()) * (255 / max(np.ptp(pixels), 120))
    ).astype(np.uint8),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("clip", ANIMALS + EMPTY)
def test_animals_and_wind_are_told_apart_with_a_margin(clip, change):
    rng, engine = np.random.default_rng(0), Engine("warm")
    with open_source(needs.data(f"wildlife/{clip}.cptv")) as source:
        frames = [
            replace(f, pixels=CHANGES[change](f.pixels, rng), calibration=None) for f in source
        ]
    scores = [found.score for frame in frames for found in engine.step(frame).detections]
    best = sorted([0, 0, 0, *scores])[-3:]
    assert min(best) > 0.8 if clip in ANIMALS else max(best) < 0.45
