import resource
import signal
import subprocess

import numpy as np
import pytest
import tifffile

from heattrail_drivers import open_source
from support.commands import HEATTRAIL, output, refusal, run
from support.discs import disc_box, walker_x
from support.service import wait_for

PIPE = "pipe://-?size=32x24"
COUNTS = np.random.default_rng(0).integers(0, 65_536, (200, 24, 32), np.uint16)


def pixels_of(path):
    with open_source(path) as source:
        return np.stack([frame.pixels for frame in source])


def test_a_recording_gives_the_tracks_of_its_source_with_no_options(walk_tiff, tmp_path):
    options, path = ["--scale", 0.01, "--fps", 27.3, "--end", 29], tmp_path / "a.tiff"
    result = run("record", walk_tiff, "-o", path, *options)
    assert (result.returncode, result.stdout) == (0, "")
    assert "Recorded 30 frames" in result.stderr
    seed = ["--roi", disc_box(walker_x(0), 120)]
    assert output("track", path, *seed) == output("track", walk_tiff, *seed, *options)


def test_start_and_frames_choose_the_part_and_nothing_is_overwritten(walk_tiff, tmp_path):
    path = tmp_path / "a.tiff"
    output("record", walk_tiff, "-o", path, "--start", "1s", "--frames", 4)
    assert "never overwritten" in refusal("record", walk_tiff, "-o", path)
    assert np.array_equal(tifffile.imread(path), tifffile.imread(walk_tiff)[30:34])


def test_a_mistake_leaves_no_file(walk_tiff, tmp_path):
    assert "past the end" in refusal("record", walk_tiff, "-o", tmp_path / "a.tif", "--start", 999)
    assert ".tiff" in refusal("record", walk_tiff, "-o", tmp_path / "a.mp4")
    assert "folder" in refusal("record", walk_tiff, "-o", tmp_path / "no" / "a.tiff")
    assert not list(tmp_path.iterdir())


def test_no_frame_of_a_pipe_is_dropped(tmp_path):
    command = [HEATTRAIL, "record", PIPE, "-o", tmp_path / "a.tiff"]
    subprocess.run(command, input=COUNTS.tobytes(), check=True, timeout=60)
    assert np.array_equal(pixels_of(tmp_path / "a.tiff"), COUNTS)
    with open_source(tmp_path / "a.tiff") as source:
        assert all(frame.recorded_at for frame in source)
        assert source.info.fps_is_assumed  # as the pipe's times were


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_every_frame_though_the_source_is_silent(tmp_path, number):
    path = tmp_path / "a.tiff"
    with subprocess.Popen(
        [HEATTRAIL, "record", PIPE, "-o", path], stdin=subprocess.PIPE
    ) as process:
        try:
            process.stdin.write(COUNTS[:20].tobytes())
            process.stdin.flush()
            wait_for(lambda: path.exists() and path.stat().st_size > 20 * (1536 + COUNTS[0].nbytes))
            process.send_signal(number)
            assert process.wait(20) == (-number if number == signal.SIGKILL else 0)
        finally:
            process.kill()
    assert np.array_equal(pixels_of(path), COUNTS[:20])


def test_a_full_disk_is_one_line_that_says_what_was_kept(walk_tiff, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    message = refusal("record", walk_tiff, "-o", tmp_path / "a.tiff", preexec_fn=limit)
    kept = pixels_of(tmp_path / "a.tiff")
    assert f"Recorded {len(kept)} frames" in message
    assert np.array_equal(kept, tifffile.imread(walk_tiff)[: len(kept)])
