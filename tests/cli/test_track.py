import json
import math
import os
import pty
import signal
import subprocess

import av
import cv2
import numpy as np
import pytest

from support import needs
from support.commands import HEATTRAIL, box_of, csv_rows, output, refusal, run
from support.discs import disc_box, disc_celsius, disc_frame, walker_x
from support.flir_files import T650SC, write_seq
from support.labelled import labelled
from support.rtsp import raw_camera
from support.service import wait_for

SEED = ["--roi", disc_box(walker_x(0), 120), "--scale", 0.01]


def test_csv_has_a_row_for_every_frame_with_the_targets_temperature(walk_tiff):
    text = output("track", walk_tiff, *SEED)
    header = "frame,time_s,track_id,state,x,y,w,h,score,temp_mean_c,temp_max_c,recorded_at"
    header += ",label,vx_px_s,vy_px_s,hot_x,hot_y,x_m,y_m,speed_m_s,height_m"
    assert text.splitlines()[0] == header
    rows = csv_rows(text)
    assert [int(row["frame"]) for row in rows] == list(range(240))
    for index, row in enumerate(rows):
        assert float(row["time_s"]) == pytest.approx(index / 30, abs=1e-5)
        assert box_of(row).iou(disc_box(walker_x(index), 120)) > 0.7
        assert float(row["temp_mean_c"]) == pytest.approx(34, abs=0.5)
        assert math.dist((int(row["hot_x"]), int(row["hot_y"])), (walker_x(index), 120)) < 13
    assert float(rows[50]["vx_px_s"]) == pytest.approx(30 * (walker_x(51) - walker_x(50)), rel=0.2)


def test_ids_follow_the_order_of_the_options_and_rows_start_at_each_seed(walk_tiff):
    late, early = (f"{disc_box(walker_x(i), 120)}@{i}" for i in (12, 10))
    rows = csv_rows(output("track", walk_tiff, "--roi", late, "--roi", early, "--end", 13))
    frames = {key: [row["frame"] for row in rows if row["track_id"] == key] for key in "12"}
    assert frames == {"1": ["12", "13"], "2": ["10", "11", "12", "13"]}
    assert {row["temp_mean_c"] for row in rows} == {""}


@pytest.mark.parametrize(("start", "end"), [(54, 60), ("1.8s", "2.0s"), ("0:01.8", "0:00:02")])
def test_start_and_end_take_frames_or_times(walk_tiff, start, end):
    roi = disc_box(walker_x(54), 120)
    rows = csv_rows(output("track", walk_tiff, "--roi", roi, "--start", start, "--end", end))
    assert [int(row["frame"]) for row in rows] == list(range(54, 61))


def test_mot_counts_from_one_and_jsonl_holds_messages(walk_tiff, tmp_path):
    mot = output("track", walk_tiff, *SEED, "--end", 4, "--format", "mot").splitlines()
    assert mot[0] == "1,1,28.00,108.00,24.00,24.00,1.000,-1,-1,-1"
    output("track", walk_tiff, *SEED, "--end", 4, "-o", tmp_path / "out.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(m["type"], m["stream"], m["seq"], m["frame"]) for m in lines] == [
        ("tracks", "walk", index + 1, index) for index in range(5)
    ]


def test_the_video_and_the_plot_show_the_track(walk_tiff, tmp_path):
    video, plot = tmp_path / "out.mp4", tmp_path / "out.png"
    output("track", walk_tiff, *SEED, "--end", 29, "--video", video, "--plot", plot)
    with av.open(video) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30, abs=1e-3)
    left_edge = frames[-1].to_ndarray(format="bgr24")[120, walker_x(29) - 15 : walker_x(29) - 10]
    assert (left_edge[:, 1].astype(int) - left_edge[:, 2]).max() > 60  # green
    blue, _, red = cv2.imread(str(plot)).astype(int).transpose(2, 0, 1)
    assert np.count_nonzero(blue - red > 80) > 200  # the track's lines


@pytest.mark.parametrize("name", ["vottir_horse", "otb_crossing"])
def test_meanshift_holds_a_real_target(name):
    folder, labels = labelled(name)
    rows = csv_rows(output("track", folder, "--roi", labels[0], "--tracker", "meanshift"))
    assert np.mean([box_of(r).iou(b) for r, b in zip(rows, labels, strict=True)][1:]) >= 0.45


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--roi", "1,2,3"], "X,Y,W,H"),
        (["--roi", "1,2,nan,9"], "finite"),
        (["--roi", "900,2,30,30"], "outside the 320×240"),
        (["--roi", "9,9,30,30@240"], "source has 240"),
        (["--roi", "9,9,30,30@3", "--start", "5"], "before --start"),
        (["--roi", "9,9,30,30", "--start", "999"], "past the end"),
        (["--roi", "9,9,30,30", "--end", "soon"], "12.5s"),
        (["--roi", "9,9,30,30", "--tracker", "csrt"], "meanshift-kalman"),
        (["--roi", "9,9,30,30", "--feature", "temperature"], "calibration"),
        (["--roi", "9,9,30,30", "--fps", "0"], "fps is 0"),
        (["--roi", "9,9,30,30", "--colour"], "--colour"),
        (["--roi", "9,9,30,30", "--video", "out.gif"], ".mp4"),
        (["--roi", "9,9,30,30", "--plot", "nowhere/out.png"], "nowhere/out.png"),
    ],
)
def test_a_mistake_is_one_line_and_spares_the_earlier_output(walk_tiff, tmp_path, options, cause):
    (tmp_path / "out.csv").write_text("good")
    assert cause in refusal("track", walk_tiff, "-o", "out.csv", *options, cwd=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "good")]


def test_the_source_is_never_written_over(walk_tiff, tmp_path):
    (tmp_path / "link.csv").symlink_to(walk_tiff)
    assert "would be lost" in refusal("track", walk_tiff, *SEED, "-o", tmp_path / "link.csv")


def test_a_cut_off_recording_gives_its_whole_frames_and_one_warning(tmp_path):
    counts = [T650SC.counts(disc_celsius([(40 + i, 120, 34)])).astype(np.uint16) for i in range(6)]
    path = tmp_path / "cut.seq"
    write_seq(path, counts)
    os.truncate(path, path.stat().st_size - 5000)
    result = run("track", path, "--roi", f"{disc_box(41, 120)}@1")
    assert [row["frame"] for row in csv_rows(result.stdout)] == list("1234")
    assert (result.returncode, len(result.stderr.splitlines())) == (0, 1)


@pytest.mark.parametrize(("end", "finished"), [([], True), (["--end", "9999999"], False)])
def test_a_signal_finishes_an_endless_source_and_abandons_any_other(tmp_path, end, finished):
    command = [HEATTRAIL, "track", "sim://walkers", "--roi", "9,9,30,30", "-o", "out.jsonl", *end]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(path.stat().st_size for path in tmp_path.iterdir()))
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode == 0) == finished
    assert [path.name for path in tmp_path.iterdir()] == ["out.jsonl"] * finished


def test_a_lost_camera_keeps_its_results_and_fails(tmp_path):
    frames = [disc_frame([(100, 60, 34)], n, size=(160, 120)).pixels for n in range(30)]
    (tmp_path / "rules.toml").write_text(
        'rules = [{name = "all", kind = "zone", points = [[0, 0], [160, 0], [160, 120], [0, 120]]}]'
    )
    options = ["--roi", str(disc_box(100, 60)), "--rules", "rules.toml", "--events", "-"]
    with raw_camera(frames) as camera:
        command = [HEATTRAIL, "track", f"flir://127.0.0.1:{camera.port}", *options, "-o", "out.csv"]
        process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        next(line for line in process.stdout if "zone.entered" in line)
    with process:
        last = json.loads(process.stdout.readlines()[-1])
    assert (process.returncode, last["type"], last["dwell_s"] > 0) == (1, "zone.left", True)
    assert csv_rows((tmp_path / "out.csv").read_text())


def test_the_video_keeps_the_shape_of_its_sources_pixels(tmp_path):
    source, video = needs.data("cases/anamorphic/half.mp4"), tmp_path / "out.mp4"
    output("track", source, "--roi", "9,9,30,30", "--end", 2, "--video", video)
    with av.open(source) as given, av.open(video) as made:
        aspects = [container.streams.video[0].sample_aspect_ratio for container in (given, made)]
    assert aspects[0] == aspects[1] != 1


def test_a_terminal_shows_progress(walk_tiff):
    screen, terminal = pty.openpty()
    command = [HEATTRAIL, "track", walk_tiff, "--roi", "9,9,30,30", "--end", "19"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"20/20" in os.read(screen, 65536)
