import json
import os

import av
import pytest

from heattrail.association import MAX_DETECTIONS
from heattrail.evaluation.multi import combine, score_tracks
from heattrail_drivers.labels.mot import read_results, read_truth
from support import needs
from support.commands import box_of, csv_rows, output, refusal, run
from support.networks import write_blob_model


def write_detections(path, frames):
    rows = [f"{n},-1,{10 + 2 * n},20,30,80,0.9\n{n},-1,600,400,30,80,0.1\n" for n in frames]
    path.write_text("".join(rows))
    return path


def test_tracking_stored_detections_equals_tracking_with_their_detector(tmp_path, walk_tiff):
    network = ["--detector", "onnx", "--model", write_blob_model(tmp_path / "blob.onnx")]
    output(
        "detect", walk_tiff, *network, "--end", 40, "--format", "csv", "-o", tmp_path / "det.txt"
    )
    direct = csv_rows(output("track", walk_tiff, *network, "--end", 40))
    stored = csv_rows(output("track", walk_tiff, "--detections", tmp_path / "det.txt", "--end", 40))
    assert [row["frame"] for row in stored] == [str(n) for n in range(41)]
    assert stored[-1]["label"] == direct[-1]["label"] != ""
    assert all(box_of(a).iou(box_of(b)) > 0.99 for a, b in zip(direct, stored, strict=True))


def test_a_network_leaves_no_telemetry_in_the_home_folder(tmp_path, walk_tiff):
    model, home = write_blob_model(tmp_path / "blob.onnx"), tmp_path / "home"
    home.mkdir()
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    assert output("detect", walk_tiff, "--detector", "onnx", "--model", model, "--end", 3, env=env)
    assert list(home.iterdir()) == []


def test_frames_without_detections_have_their_empty_states(tmp_path):
    path = write_detections(tmp_path / "det.txt", [*range(1, 31), *range(1831, 1861)])
    states = [
        json.loads(line)
        for line in output("track", "--detections", path, "--format", "jsonl").splitlines()
    ]
    assert [state["frame"] for state in states] == list(range(1860))
    assert [[t["id"] for t in states[n]["tracks"]] for n in (20, 900, 1850)] == [[1], [], [2]]


def test_a_run_that_finds_nothing_says_so(walk_tiff):
    empty = run("track", "sim://windy?frames=3", "--detector", "warm")
    assert (empty.returncode, csv_rows(empty.stdout)) == (0, [])
    assert empty.stderr == "No target was found.\n"
    assert run("track", walk_tiff, "--detector", "warm", "--end", 60, "--fps", 30).stderr == ""


def test_the_summary_tells_of_weak_detections_of_too_many_and_of_a_guessed_rate(tmp_path):
    path = tmp_path / "det.txt"
    path.write_text("".join(f"{n},-1,{n},20,30,80,0.7\n" for n in range(1, 41)))
    said = run("track", "--detections", path, "--min-score", 0.8).stderr
    assert "40 detections scored too low" in said and "--min-score" in said and "--fps" in said
    assert csv_rows(output("track", "--detections", path, "--min-score", 0.6))
    rows = (f"1,-1,{n % 50 * 20},{n // 50 * 20},9,9,0.9\n" for n in range(MAX_DETECTIONS + 7))
    path.write_text("".join(rows))
    assert "7 detections were left out" in run("track", "--detections", path).stderr


def test_labels_reach_the_table_and_the_rules_and_the_table_is_read_back(tmp_path):
    path, table, rules = tmp_path / "det.txt", tmp_path / "tracks.csv", tmp_path / "rules.toml"
    rows = [f'{n},-1,{4 * n},20,30,80,0.9,"Rådyr, ung"\n' for n in range(1, 41)]
    path.write_text("".join(rows), encoding="utf-8")
    line = '[[rules]]\nname="gate"\nkind="line"\npoints=[[80, 200], [80, 0]]\nlabels=["{}"]'
    rules.write_text(line.format("rådyr, ung"), encoding="utf-8")
    for source, target in (path, table), (table, "-"):
        result = run("track", "--detections", source, "--rules", rules, "--fps", 10, "-o", target)
        assert result.stderr == "gate: right 1, left 0\n"
    assert {row["label"] for row in csv_rows(result.stdout)} == {"Rådyr, ung"}
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "R\\xe5dyr" in output("track", "--detections", path, env=ascii_only)
    rules.write_text(line.format("person"))
    assert "have Rådyr, ung" in refusal("track", "--detections", path, "--rules", rules)
    assert "have none" in refusal("track", "sim://crossing", "--detector", "warm", "--rules", rules)


def test_a_timed_rule_asks_for_a_rate_where_there_is_none(tmp_path):
    zone = 'name = "yard", kind = "zone", points = [[0, 0], [90, 0], [0, 90]], dwell_s = 5'
    (tmp_path / "rules.toml").write_text(f"rules = [{{{zone}}}]")
    path = write_detections(tmp_path / "det.txt", [1, 2])
    assert "--fps" in refusal("track", "--detections", path, "--rules", tmp_path / "rules.toml")


def test_the_rate_comes_from_the_option_or_else_from_seqinfo(tmp_path):
    path = write_detections(tmp_path / "det.txt", range(1, 12))
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=5\nseqLength=11\n")
    for options, last_s in (([], 2), (["--fps", 10], 1)):
        rows = csv_rows(
            output("track", "--detections", path, *options, "--plot", tmp_path / "p.png")
        )
        assert float(rows[-1]["time_s"]) == last_s


def test_gaps_are_filled_in_the_table_and_the_video_keeps_every_frame(tmp_path, walk_tiff):
    path = write_detections(tmp_path / "det.txt", [*range(1, 31), *range(55, 81)])
    options = ["--detections", path, "--end", 79, "--fill-gaps", "--video", tmp_path / "v.mp4"]
    rows = csv_rows(output("track", walk_tiff, *options))
    assert [(r["frame"], r["track_id"]) for r in rows] == [(str(n), "1") for n in range(80)]
    with av.open(tmp_path / "v.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 80


def test_an_ignored_polygon_hides_what_is_in_it():
    command = ["track", "sim://crossing", "--detector", "warm", "--end", 40]
    assert any(float(row["x"]) < 250 for row in csv_rows(output(*command)))
    rows = csv_rows(output(*command, "--ignore", "0,0 320,0 320,480 0,480"))
    assert rows
    assert all(float(row["x"]) > 310 for row in rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["track", "WALK"], "--roi, --detector or --detections"),
        (["track", "--detector", "warm"], "SOURCE"),
        (["track", "--detections", "DET", "--video", "v.mp4"], "SOURCE"),
        (["track", "WALK", "--detections", "DET"], "frame 300"),
        (["track", "WALK", "--detector", "warm", "--detections", "DET"], "Give one"),
        (["track", "WALK", "--detector", "warm", "--model", "m.onnx"], "model is for"),
        (["track", "WALK", "--detector", "warm", "--association", "x"], "no association"),
        (["track", "--detections", "DET", "-o", "DET"], "would be lost"),
        (["detect", "WALK"], "--detector"),
        (["detect", "WALK", "--detector", "warm", "--ignore", "1,2 3"], "three corners"),
    ],
)
def test_mistakes_get_one_line(tmp_path, walk_tiff, arguments, cause):
    names = {"WALK": walk_tiff, "DET": write_detections(tmp_path / "det.txt", [1, 300])}
    assert cause in refusal(*(names.get(word, word) for word in arguments), cwd=tmp_path)


def hota(tmp_path, *names, video=False):
    scores = []
    for name in names:
        folder, result = needs.data(f"multi/{name}"), tmp_path / f"{name}.txt"
        source = [folder / "video.avi"] if video else []
        output(
            "track",
            *source,
            "--detections",
            folder / "det/det.txt",
            "--format",
            "mot",
            "-o",
            result,
        )
        scores.append(score_tracks(read_truth(folder / "gt/gt.txt"), read_results(result)))
    return combine(scores).hota


def test_accuracy_on_mot17(tmp_path):
    assert hota(tmp_path, *(f"MOT17-{n}-FRCNN" for n in ("02", "04", "05", "10"))) >= 0.50


def test_accuracy_on_pets09_with_its_video(tmp_path):
    assert hota(tmp_path, "PETS09-S2L1", video=True) >= 0.50
