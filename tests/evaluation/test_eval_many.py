import json

import cv2
import numpy as np
import pytest

from support.commands import output, refusal

FRAMES = 20


def write_sequence(folder, *, pictures=False):
    """Two people walk apart at 10 fps. The second is not detected in frames 9 to 12."""
    people = [
        (frame, person, 100 + (4 * person - 6) * frame, 60 * person - 50, 20, 40)
        for frame in range(1, FRAMES + 1)
        for person in (1, 2)
    ]
    detected = [(f, -1, *box, 0.95) for f, person, *box in people if person == 1 or not 8 < f < 13]
    for name, rows in (("gt", people), ("det", detected)):
        (folder / name).mkdir(parents=True)
        np.savetxt(folder / name / f"{name}.txt", rows, fmt="%g", delimiter=",")
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=10\nseqLength={FRAMES}\n")
    if pictures:
        (folder / "img1").mkdir()
        for frame in range(1, FRAMES + 1):
            picture = np.full((120, 200), 30, np.uint8)
            for _, person, x, y, w, h in people[2 * frame - 2 : 2 * frame]:
                picture[y : y + h, x : x + w] = 120 * person
            cv2.imwrite(str(folder / f"img1/{frame}.png"), picture)
    return folder


def scores(*arguments):
    return json.loads(output("eval", *arguments, "-o", "-"))


def test_a_folder_of_sequences_is_tracked_at_their_stated_rate(tmp_path):
    write_sequence(tmp_path / "set/a")
    write_sequence(tmp_path / "set/b", pictures=True)
    table = output("eval", tmp_path / "set", "--fill-gaps", "--json", tmp_path / "out.json")
    saved = json.loads((tmp_path / "out.json").read_text())
    assert [(s["fps"], s["pictures"]) for s in saved["sequences"]] == [(10, False), (10, True)]
    combined = saved["combined"]
    assert (combined["tracks"], combined["id_switches"]) == (4, 0)
    assert combined["idf1"] > 0.9
    assert table.splitlines()[-1].split()[:2] == ["Combined", f"{100 * combined['hota']:.1f}"]


@pytest.mark.parametrize("options", [[], ["--association", "published", "--fill-gaps"]])
def test_eval_gives_the_scores_of_what_track_writes(tmp_path, options):
    folder = write_sequence(tmp_path / "walk", pictures=True)
    detections = ("--detections", folder / "det/det.txt", *options)
    output("track", folder, *detections, "--format", "mot", "-o", tmp_path / "walk.txt")
    written = scores(folder, "--results", tmp_path)["combined"]
    assert scores(folder, *options)["combined"] == pytest.approx(written, abs=0.01)  # rounded boxes
    assert written["idf1"] > 0.8


def test_a_tracker_is_seeded_on_each_stretch_in_targets_csv(tmp_path):
    folder = write_sequence(tmp_path / "set/walk", pictures=True)
    write_sequence(tmp_path / "set/unlisted")
    (folder / "targets.csv").write_text("id,first_frame,last_frame\n1,1,20\n2,5,12\n")
    saved = scores(tmp_path / "set", "--tracker", "fused")
    runs = {s["name"]: [run["last_frame"] for run in s["runs"]] for s in saved["sequences"]}
    assert runs == {"walk#1": [19], "walk#2": [7]}
    mean = saved["mean"]["fused"]
    assert mean["iou"] > 0.9
    assert mean["tracking_off_target"] == mean["doubting_on_target"] == 0
    assert scores(folder)["combined"]["targets"] == 2


def test_a_scene_scores_a_detectors_tracks_against_everyone_in_it():
    combined = scores("sim://walkers?frames=60", "--detector", "warm")["combined"]
    assert combined["targets"] == 4
    assert combined["idf1"] > 0.5


def test_a_coco_file_gives_a_detectors_average_precision(tmp_path):
    """A warm body enters an empty picture. The labels name a second one, which is not there."""
    rng, images, boxes = np.random.default_rng(0), [], []
    for index in range(30):
        picture = rng.normal(8000, 2, (120, 160)).astype(np.uint16)
        if index >= 20:
            picture[40:80, 3 * index : 3 * index + 20] = 8200
            there = [[3 * index, 40, 20, 40], [0, 0, 10, 10]]
            boxes += [{"image_id": index, "category_id": 1, "bbox": box} for box in there]
        cv2.imwrite(str(tmp_path / f"{index}.png"), picture)
        images.append({"id": index, "file_name": f"{index}.png", "width": 160, "height": 120})
    labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "Walker"}]}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    table = output("eval", tmp_path / "labels.json", "--detector", "warm")
    name, count, ap_50, *_ = table.splitlines()[1].split()
    assert (name, count) == ("Walker", "20")
    assert 0.3 < float(ap_50) <= 0.505


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["walk", "--tracker", "meanshift"], "--tracker does not apply"),
        (["walk", "--detector", "warm"], "has no pictures"),
        (["walk", "--association", "best"], "published"),
        (["walk", "--results", "walk/gt/gt.txt", "--fill-gaps"], "--fill-gaps does not apply"),
        (["walk", "-o", "walk/det/det.txt"], "also an input"),
        (["short"], "seqLength=20, but in img1 it is 19"),
        (["sim://walkers?frames=9", "--tracker", "centroid-kalman"], "--detector"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, cause):
    write_sequence(tmp_path / "walk")
    (write_sequence(tmp_path / "short", pictures=True) / "img1/7.png").unlink()
    assert cause in refusal("eval", *arguments, cwd=tmp_path)
