"""CPTV files: real ones, and ones written here from the format's description."""

import gzip
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers import open_source
from support import needs

START = datetime(2024, 5, 6, 19, 45, tzinfo=UTC)


def section(kind, **fields):
    packed = (bytes([len(data)]) + code.encode() + data for code, data in fields.items())
    return kind + bytes([len(fields)]) + b"".join(packed)


def u32(value):
    return struct.pack("<I", value)


def write(path, pictures, *, model=b"lepton3.5", on_ms=None, ffc_ms=None, background=None):
    height, width = pictures[0].shape
    start_us = struct.pack("<Q", int(START.timestamp()) * 10**6)
    data = b"CPTV\2" + section(b"H", T=start_us, X=u32(width), Y=u32(height), C=b"\1", E=model)
    on_ms = on_ms or [60_000 + 111 * i for i in range(len(pictures))]
    ffc_ms = ffc_ms or [1000] * len(pictures)
    frames = [
        (p, {"t": u32(t), "c": u32(c)}) for p, t, c in zip(pictures, on_ms, ffc_ms, strict=True)
    ]
    if background is not None:
        frames.insert(0, (background, {"g": b"\1"}))
    before = 0
    for pixels, fields in frames:
        snake = pixels.astype(np.int32)
        snake[1::2] = snake[1::2, ::-1].copy()
        change, before = snake.ravel() - before, snake.ravel()
        packed = struct.pack("<i", change[0]) + np.diff(change).astype(">i2").tobytes()
        data += section(b"F", w=b"\x10", f=u32(len(packed)), **fields) + packed
    path.write_bytes(gzip.compress(data))
    return path


def noise(count, level=29_315):
    return list(np.random.default_rng(0).integers(level, level + 9000, (count, 12, 16), np.uint16))


def frames_of(path, **options):
    with open_source(path, **options) as source:
        return list(source)


def test_pixels_times_and_temperatures_are_the_cameras(tmp_path):
    pictures = noise(3)
    frames = frames_of(write(tmp_path / "a.cptv", pictures, on_ms=[9000, 9114, 9571]))
    assert np.array_equal([frame.pixels for frame in frames], pictures)
    assert [frame.time_s for frame in frames] == [0, 0.114, 0.571]
    assert frames[2].recorded_at == START + timedelta(seconds=0.571)
    assert frames[1].temperatures_c() == pytest.approx(pictures[1] / 100 - 273.15, abs=1e-3)


@pytest.mark.parametrize(("model", "level"), [(b"lepton3", 29_315), (b"lepton3.5", 3000)])
def test_other_counts_have_no_temperatures_until_the_user_gives_a_scale(tmp_path, model, level):
    path = write(tmp_path / "a.cptv", noise(2, level), model=model)
    assert frames_of(path)[0].calibration is None
    assert frames_of(path, scale=0.01 if level > 9000 else 0.04)[0].calibration is not None


def test_frames_just_after_the_shutter_are_flagged(tmp_path):
    on_ms = [9000, 9500, 10_500, 11_000, 11_500, 20_000, 20_100]
    ffc_ms = [1000, 1000, 10_400, 10_400, 10_400, 15_000, 15_000]
    frames = frames_of(write(tmp_path / "a.cptv", noise(7), on_ms=on_ms, ffc_ms=ffc_ms))
    assert [frame.index for frame in frames if frame.in_ffc] == [2, 3, 5]


def test_the_background_frame_comes_with_the_frames_and_is_not_one_of_them(tmp_path):
    background, *pictures = noise(3)
    frames = frames_of(write(tmp_path / "a.cptv", pictures, background=background))
    assert np.array_equal([frame.pixels for frame in frames], pictures)
    assert [(frame.index, frame.time_s) for frame in frames] == [(0, 0), (1, 0.111)]
    assert all(np.array_equal(frame.background, background) for frame in frames)


def test_a_file_cut_anywhere_gives_its_whole_frames_and_one_warning(tmp_path, caplog):
    pictures = noise(4)
    path = write(tmp_path / "a.cptv", pictures)
    whole, counts = path.read_bytes(), []
    for length in range(len(whole) // 2, len(whole), 7):
        path.write_bytes(whole[:length])
        caplog.clear()
        frames = frames_of(path)
        counts.append(len(frames))
        assert np.array_equal([frame.pixels for frame in frames], pictures[: len(frames)])
        assert caplog.messages == [f"{path} is cut off. Its whole frames ({len(frames)}) are used."]
    assert counts == sorted(counts)
    assert counts[-1] == 4


def test_a_changed_byte_is_refused_since_it_would_spoil_every_later_frame(tmp_path):
    path = write(tmp_path / "a.cptv", noise(4))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        open_source(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"some text", "no CPTV"),
        (b"CPTV\x09H", "header"),
        (b"CPTV\2" + section(b"H", T=bytes(8), X=u32(9000), Y=u32(1), C=b"\1"), "9000×1"),
        (b"CPTV\2" + section(b"H", T=bytes(8), X=u32(4), Y=u32(4), C=b"\1"), "no whole frame"),
    ],
)
def test_other_gzip_files_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.cptv").write_bytes(gzip.compress(content))
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path / "a.cptv")


def test_a_real_file_of_the_first_version_has_counts_at_nine_frames_a_second():
    frames = frames_of(needs.data("wildlife/hedgehog.cptv"))
    assert (len(frames), frames[0].pixels.shape, frames[0].calibration) == (100, (120, 160), None)
    assert frames[90].time_s == pytest.approx(10)
    assert frames[0].recorded_at == datetime(2018, 9, 6, 9, 21, 25, 774768, UTC)


def test_a_real_file_of_a_newer_camera_has_temperatures_and_its_own_clock():
    frames = frames_of(needs.data("wildlife/20240507-074536.cptv"))
    assert (len(frames), frames[2].time_s) == (46, 0.571)
    assert np.median(frames[0].temperatures_c()) == pytest.approx(2.47, abs=0.01)
