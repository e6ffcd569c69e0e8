import os
import pty
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.live import pipe
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown

FRAMES = np.random.default_rng(0).integers(0, 2**16, (3, 6, 8), np.uint16)
FIRST_FRAME_OF_STANDARD_INPUT = """
from heattrail_drivers.live import address, pipe
print(pipe.open_camera(address.Address.parse("pipe://-?size=8x6")).grab(5).pixels.sum())
"""


def opened(url):
    return closing(pipe.open_camera(Address.parse(url)))


def read_standard_input(**stdin):
    command = [sys.executable, "-c", FIRST_FRAME_OF_STANDARD_INPUT]
    return subprocess.run(command, capture_output=True, **stdin)


@pytest.mark.parametrize(
    ("query", "sent_as"),
    [("size=8x6", "<u2"), ("size=8x6&byte_order=big", ">u2"), ("Size=8X6&byte_order=BIG", ">u2")],
)
def test_a_file_gives_its_counts_bit_for_bit_then_ends(tmp_path, caplog, query, sent_as):
    FRAMES.astype(sent_as).tofile(tmp_path / "my frames")
    with opened(f"pipe://{tmp_path}/my%20frames?{query}") as camera:
        grabs = [camera.grab(1) for _ in FRAMES]
        with pytest.raises(EOFError):
            camera.grab(1)
    assert np.array_equal([grab.pixels for grab in grabs], FRAMES)
    assert grabs[0].pixels.dtype == np.uint16
    assert camera.can_wait and not caplog.records


def test_a_cut_off_last_frame_gives_one_warning(tmp_path, caplog):
    (tmp_path / "raw").write_bytes(FRAMES.tobytes()[:101])
    with opened(f"pipe://{tmp_path}/raw?size=8x6") as camera:
        assert np.array_equal(camera.grab(1).pixels, FRAMES[0])
        for _ in range(2):
            with pytest.raises(EOFError):
                camera.grab(1)
    (warning,) = caplog.messages
    assert "5 of 96 bytes" in warning
    assert camera.incomplete_frames == 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(0, FRAMES.nbytes), max_size=8))
def test_a_named_pipe_waits_for_its_writer_and_joins_any_pieces(tmp_path_factory, cuts):
    fifo = tmp_path_factory.mktemp("pipe") / "fifo"
    os.mkfifo(fifo)
    edges, received = [0, *sorted(cuts), FRAMES.nbytes], []
    with opened(f"pipe://{fifo}?size=8x6") as camera:
        assert camera.grab(0.001) is None
        with fifo.open("wb", buffering=0) as writer:
            for start, stop in pairwise(edges):
                writer.write(FRAMES.tobytes()[start:stop])
                while grab := camera.grab(0):
                    received.append(grab.pixels)
        with pytest.raises(EOFError):
            camera.grab(1)
    assert np.array_equal(received, FRAMES)


def test_standard_input_is_read():
    assert int(read_standard_input(input=FRAMES.tobytes()).stdout) == FRAMES[0].sum()


def test_a_terminal_is_refused():
    ends = pty.openpty()
    refusal = read_standard_input(stdin=ends[1]).stderr
    for end in ends:
        os.close(end)
    assert b"InputError: No frames can come from standard input: it is a terminal" in refusal


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("pipe://-", "size=640x480"),
        ("pipe://-?size=640", "size=640x480"),
        ("pipe://-?size=0x480", "1 to"),
        ("pipe://-?size=99999x99999", "1 to"),
        ("pipe://-?size=8x6&byte_order=middle", "little or big"),
        ("pipe://-?size=8x6&order=big", "byte_order"),
        ("pipe://?size=8x6", "standard input"),
        ("pipe://{folder}/a@b?size=8x6", "%40"),
        ("pipe://{folder}?size=8x6", "neither a pipe nor a file"),
    ],
)
def test_a_wrong_url_names_its_remedy(tmp_path, url, says):
    with pytest.raises(InputError, match=says) as refusal:
        opened(url.format(folder=tmp_path))
    assert not isinstance(refusal.value, CameraDown)


def test_a_pipe_that_is_not_there_yet_is_worth_another_try(tmp_path):
    address = Address.parse(f"pipe://{tmp_path}/fifo?size=8x6")
    with pytest.raises(CameraDown, match="mkfifo"):
        pipe.open_camera(address)
    os.mkfifo(tmp_path / "fifo")
    assert pipe.probe(address) == {"kind": "pipe", "width": 8, "height": 6, "byte_order": "little"}


@contextmanager
def fed(tmp_path, frames, **options):
    """A source on a named pipe, whose writer takes its frames from an iterator."""

    def write():
        with suppress(BrokenPipeError), (tmp_path / "fifo").open("wb", buffering=0) as writer:
            for pixels in frames:
                writer.write(pixels.tobytes())

    os.mkfifo(tmp_path / "fifo")
    threading.Thread(target=write, daemon=True).start()
    with open_source(f"pipe://{tmp_path}/fifo?size=8x6", **options) as source:
        yield source


def test_a_live_pipe_is_timed_by_arrival_even_after_a_backlog(tmp_path):
    def at_9_hz():
        begun_s = time.monotonic() - 5 / 9
        for index in range(100):
            time.sleep(max(begun_s + index / 9 - time.monotonic(), 0))
            yield FRAMES[index % 3]

    with fed(tmp_path, at_9_hz()) as source:
        assert not source.info.fps_is_assumed
        assert source.info.fps == pytest.approx(9, rel=0.3)
        assert list(islice(source, 19))[-1].time_s == pytest.approx(2, rel=0.15)


def test_a_file_copied_into_a_pipe_has_guessed_times(tmp_path):
    with fed(tmp_path, [*FRAMES] * 100) as source:
        assert source.info.fps_is_assumed
        assert [frame.time_s for frame in source] == [k / 30 for k in range(300)]
