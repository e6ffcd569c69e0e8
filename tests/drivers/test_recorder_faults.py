"""Recordings that were cut off, damaged, or written to a disk that is full or slow."""

import errno
import os
import resource
import threading

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from heattrail import Frame, InputError
from heattrail_drivers import open_source
from heattrail_drivers.recorder import Recorder

HEADER_BYTES, PAGE_BYTES = 276, 1536 + 32


def frame(number):
    return Frame(np.full((4, 4), number + 1, np.uint16), number, number / 30)


def write(path, numbers, **options):
    with Recorder(path, **options) as recorder:
        for number in numbers:
            recorder.add(frame(number))
    return recorder.files


def read(path):
    with open_source(path) as source:
        frames = list(source)
    numbers = [int(f.pixels[0, 0]) - 1 for f in frames]
    for number, found in zip(numbers, frames, strict=True):
        assert (found.pixels == number + 1).all()
        assert found.time_s == pytest.approx((number - numbers[0]) / 30)
    return numbers


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    path, room = tmp_path_factory.mktemp("whole") / "a.tiff", HEADER_BYTES + 3 * PAGE_BYTES
    files = write(path, range(6), max_file_bytes=room)
    assert [file.stat().st_size for file in files] == [room, room]
    return {file.name: file.read_bytes() for file in files}


def copy(originals, folder):
    for name, data in originals.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in originals]


@settings(max_examples=80)
@given(
    part=st.integers(0, 1), size=st.integers(0, 300) | st.integers(0, HEADER_BYTES + 3 * PAGE_BYTES)
)
def test_a_cut_at_any_byte_keeps_every_whole_frame(originals, tmp_path_factory, part, size):
    files = copy(dict(list(originals.items())[: part + 1]), tmp_path_factory.mktemp("cut"))
    os.truncate(files[part], size)
    kept = list(range(3 * part + max(size - HEADER_BYTES, 0) // PAGE_BYTES))
    if kept:
        assert read(files[0]) == kept
    else:
        with pytest.raises(InputError):
            read(files[0])
    write(files[0], [10, 11], append=True)
    assert read(files[0]) == [*kept, 10, 11]


@settings(max_examples=100)
@given(
    part=st.integers(0, 1),
    at=st.integers(0, HEADER_BYTES + 3 * PAGE_BYTES - 1),
    flip=st.integers(1, 255),
)
def test_a_damaged_byte_never_gives_a_wrong_frame(originals, tmp_path_factory, part, at, flip):
    files = copy(originals, tmp_path_factory.mktemp("flip"))
    data = bytearray(files[part].read_bytes())
    data[at] ^= flip
    files[part].write_bytes(data)
    try:
        numbers = read(files[0])
    except InputError:
        return
    lost_its_mark = part == 0 and 8 <= at < 28  # and so is a plain stack
    assert numbers == list(range(3 if lost_its_mark else 6))


def test_holes_that_a_power_cut_leaves_after_the_last_sync_end_the_file(
    originals, tmp_path, caplog
):
    first, second = copy(originals, tmp_path)
    data = bytearray(second.read_bytes())
    data[HEADER_BYTES - 8] = 1  # frames synced
    data[-PAGE_BYTES - 8 : -PAGE_BYTES] = bytes(8)
    second.write_bytes(data)
    assert read(first) == [0, 1, 2, 3]
    assert "cut off" in caplog.text
    second.write_bytes(bytes(len(data)))
    assert read(first) == [0, 1, 2]
    write(first, [9], append=True)
    assert read(first) == [0, 1, 2, 9]


def test_a_full_disk_raises_and_leaves_a_good_file_that_can_go_on(tmp_path):
    path, limits = tmp_path / "a.tiff", resource.getrlimit(resource.RLIMIT_FSIZE)
    with Recorder(path) as recorder:
        recorder.add(frame(0))
        recorder.add(frame(1))
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 900, limits[1]))
        try:
            with pytest.raises(OSError, match=r"a\.tiff"):
                recorder.add(frame(2))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert read(path) == [0, 1]
        assert tifffile.imread(path).shape == (2, 4, 4)
        recorder.add(frame(3))
    assert read(path) == [0, 1, 3]


def test_adding_goes_on_while_a_sync_hangs_and_its_failure_is_raised(tmp_path, monkeypatch):
    began, may_end = threading.Event(), threading.Event()

    def hanging_sync(_):
        assert threading.current_thread() is not threading.main_thread() or may_end.is_set()
        began.set()
        may_end.wait(20)
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", hanging_sync)
    recorder = Recorder(tmp_path / "a.tiff", max_file_bytes=4000)
    recorder.add(frame(0))
    assert began.wait(20)
    for number in range(1, 6):
        recorder.add(frame(number))
    may_end.set()
    with pytest.raises(OSError, match="Input/output"):
        recorder.close()
    assert read(tmp_path / "a.tiff") == list(range(6))


def test_a_late_frame_is_reached_without_reading_those_before(tmp_path, monkeypatch):
    write(tmp_path / "a.tiff", range(1000))
    reads, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *given: reads.append(given) or pread(*given))
    with open_source(tmp_path / "a.tiff") as source:
        assert next(source.shots(990)).decode().pixels[0, 0] == 991
        assert source.count_frames() == 1000
    assert 0 < len(reads) < 100
