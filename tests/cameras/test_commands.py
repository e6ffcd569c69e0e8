"""The command line on a camera."""

import contextlib
import json
import subprocess

import pytest

from support.commands import HEATTRAIL, csv_rows, output
from support.discs import disc_frame
from support.network import loopback_only
from support.rtsp import raw_camera
from support.service import wait_for


def still(size=(320, 240), frames=8):
    return [disc_frame([(60, 60, 34)], n, size=size).pixels for n in range(frames)]


def test_probe_shows_the_offer_and_the_stream():
    with loopback_only(), raw_camera(still()) as camera:
        report = json.loads(output("probe", camera, "--json"))
        assert "sampling=mono" in output("probe", camera)
    assert (report["usable"], report["stream"]["width"]) == (True, 320)
    assert report["stream"]["measured_fps"] == pytest.approx(30, abs=0.1)


def test_tracks_are_kept_when_the_camera_goes_away(tmp_path):
    with loopback_only(), contextlib.ExitStack() as stack:
        camera = stack.enter_context(raw_camera(still()))
        command = [HEATTRAIL, "track", camera, "--roi", "48,48,24,24", "-o", tmp_path / "t.csv"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for(lambda: camera.frames_sent > 10)
            stack.close()
            assert "The results end here" in process.stderr.read()
    assert len(csv_rows((tmp_path / "t.csv").read_text())) >= 10
