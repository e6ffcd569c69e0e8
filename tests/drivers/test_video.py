import select
import socket
import struct
import subprocess
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av
import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers import open_source
from support.needs import program

NOISE = np.random.default_rng(0).integers(0, 40, (48, 64, 3), dtype=np.uint8)
CLIP = [np.roll(NOISE, k, axis=1) + np.uint8(3 * k) for k in range(60)]
X264 = {"g": "12", "bf": "2", "sc_threshold": "0", "threads": "1"}
KINDS = {
    "h264.mp4": ("libx264", X264),
    "open-gop.mkv": ("libx264", X264 | {"x264-params": "open-gop=1:b-adapt=0"}),
    "h264.ts": ("libx264", X264),
    "h264.avi": ("libx264", X264),
    "mpeg4.avi": ("mpeg4", {"g": "12"}),
    "mpeg4.mov": ("mpeg4", {"g": "12", "bf": "2", "qmin": "1", "qmax": "1"}),
    "mpeg2.mpg": ("mpeg2video", {"g": "12"}),
    "wmv2.wmv": ("wmv2", {"g": "12"}),
}


def write(
    path,
    pictures=CLIP,
    *,
    codec=None,
    times_ms=None,
    form="yuv420p",
    metadata=None,
    rate=25,
    container=None,
    aspect=None,
    **options,
):
    codec, options = (codec, options) if codec else KINDS[path.name]
    index_first = {"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}
    with av.open(path, "w", format=container, container_options=index_first) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, rate=rate, options=dict(options))
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = form
        if aspect:
            stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        for k, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24" if pixels.ndim == 3 else form)
            frame.pts = times_ms[k] if times_ms else k
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", KINDS)
def test_starting_anywhere_gives_the_frames_of_a_full_read(tmp_path, name, caplog):
    with open_source(write(tmp_path / name)) as source:
        frames = list(source)
        assert source.count_frames() == 60 and source.info.fps == 25
        assert [f.time_s for f in frames] == pytest.approx([k / 25 for k in range(60)])
        for start in (1, 11, 12, 13, 35, 59, 60):
            later = [shot.decode() for shot in source.shots(start)]
            assert [f.index for f in later] == list(range(start, 60))
            for found, wanted in zip(later, frames[start:], strict=True):
                assert found.time_s == wanted.time_s
                assert np.array_equal(found.pixels, wanted.pixels)
    assert not caplog.records


def test_a_late_start_does_not_decode_what_lies_before_its_key_frame(tmp_path):
    path = write(tmp_path / "h264.mp4")
    with av.open(path) as container:
        position = [packet.pos for packet in container.demux()][20]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\x7f" * 4)
    with open_source(path) as source:
        assert len([shot.decode() for shot in source.shots(40)]) == 20
        with pytest.raises(InputError, match=r"h264\.mp4 is damaged.*frame \d+"):
            list(source)


@pytest.mark.parametrize("name", KINDS)
def test_a_cut_off_video_gives_its_whole_frames_and_one_warning(tmp_path, name, caplog, capfd):
    path = write(tmp_path / name)
    with open_source(path) as source:
        whole = {frame.pixels.tobytes() for frame in source}
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4 + 1])
    with open_source(path) as source:
        frames = list(source)
        assert 10 < len(frames) == source.count_frames() == len(list(source)) < 60
    assert all(frame.pixels.tobytes() in whole for frame in frames)
    assert len(caplog.records) == 1 and "cut off" in caplog.text
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("form", "dtype", "levels"),
    [("gray16le", np.uint16, 65_536), ("gray12le", np.uint16, 4096), ("gray", np.uint8, 256)],
)
def test_lossless_grey_keeps_its_counts_and_its_uneven_times(tmp_path, form, dtype, levels):
    counts = np.random.default_rng(0).integers(0, levels, (4, 24, 30), dtype=dtype)
    path = write(
        tmp_path / "a.mkv",
        counts,
        codec="ffv1",
        form=form,
        times_ms=[500, 540, 700, 2000],
        metadata={"creation_time": "2024-05-01T12:00:00Z"},
    )
    with open_source(path) as source:
        frames = list(source)
        assert source.info.fps == 2
    assert frames[0].pixels.dtype == dtype
    assert np.array_equal([frame.pixels for frame in frames], counts)
    assert [frame.time_s for frame in frames] == [0, 0.04, 0.2, 1.5]
    assert frames[3].recorded_at == datetime(2024, 5, 1, 12, tzinfo=UTC) + timedelta(seconds=1.5)


def test_a_bare_stream_that_states_no_rate_gets_30_fps_and_says_so(tmp_path):
    path = write(tmp_path / "a.mjpeg", CLIP[:3], codec="mjpeg", form="yuvj420p")
    with open_source(path) as source:
        assert [(f.time_s, f.recorded_at) for f in source] == [(k / 30, None) for k in range(3)]
        assert source.info.fps_is_assumed


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("h264", "libx264", Fraction(9)),
        ("h264", "libx264", Fraction(30_000, 1001)),
        ("hevc", "libx265", Fraction(15, 2)),
        ("m4v", "mpeg4", Fraction(17, 2)),
        ("mpeg2video", "mpeg2video", Fraction(24)),
    ],
)
def test_a_bare_stream_plays_at_the_rate_that_it_states(tmp_path, container, codec, rate):
    path = write(tmp_path / "bare", CLIP[:8], codec=codec, rate=rate, container=container)
    with open_source(path) as source:
        assert [f.time_s for f in source] == pytest.approx([k / rate for k in range(8)], abs=1e-4)
        assert source.info.fps == pytest.approx(rate, rel=1e-4) and not source.info.fps_is_assumed


# The display matrix's a, b, c and d.
TURNS = [(1, 0, 0, 1), (0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0)]
MIRRORS = [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)]


@pytest.mark.parametrize("matrix", TURNS + MIRRORS)
def test_a_video_is_turned_as_ffmpeg_shows_it(tmp_path, matrix):
    path = write(tmp_path / "a.mov", [NOISE[..., 0].copy()], codec="png", form="gray", aspect=2)
    content = bytearray(path.read_bytes())
    stored = (number << 16 for number in matrix)
    struct.pack_into(">2i4x2i", content, content.index(b"tkhd") + 44, *stored)
    path.write_bytes(content)
    command = [program("ffmpeg"), "-v", "error", "-i", path, "-f", "rawvideo", "-"]
    with open_source(path) as source:
        (frame,) = source
        assert frame.pixels.tobytes() == subprocess.check_output(command)
        shape = (64, 48, 2) if matrix[0] else (48, 64, 0.5)
        assert (source.info.width, source.info.height, source.info.pixel_aspect) == shape


def test_a_dahua_export_plays_with_its_times(tmp_path):
    """Each frame lies between a header, with the clock's second and millisecond, and a trailer."""
    with av.open(write(tmp_path / "a.h264", codec="libx264", tune="zerolatency")) as bare:
        packets = [(bytes(p), p.is_keyframe) for p in bare.demux() if p.size]
    with (tmp_path / "a.dav").open("wb") as file:
        for k, (data, is_key) in enumerate(packets):
            date = 24 << 26 | 5 << 22 | 6 << 17 | k // 10
            fields = (0xFD if is_key else 0xFC, k, len(data) + 40, date, k * 100, 8)
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", *fields))
            file.write(bytes([0x80, 0, 8, 6, 0x81, 0, 8, 10]) + data)
            file.write(struct.pack("<4sI", b"dhav", len(data) + 40))
    with open_source(tmp_path / "a.dav") as source:
        assert [f.time_s for f in source] == pytest.approx([k / 10 for k in range(60)])


def test_a_video_that_claims_a_huge_size_is_refused(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(99))
    with pytest.raises(InputError, match=r"a\.y4m"):
        open_source(tmp_path / "a.y4m")


def test_an_mp4_that_was_never_finished_says_so(tmp_path):
    path = write(tmp_path / "h264.mp4")
    path.write_bytes(path.read_bytes().replace(b"moov", b"junk"))
    with pytest.raises(InputError, match="index is missing"):
        open_source(path)


PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"
POINTERS = {
    "file.m3u8": PLAYLIST.format("{video}"),
    "web.m3u8": PLAYLIST.format("http://127.0.0.1:{port}/a.ts"),
    "disguised.mp4": PLAYLIST.format("http://127.0.0.1:{port}/a.ts"),
    "list.ffconcat": "ffconcat version 1.0\nfile h264.ts\n",
    "disguised.avi": "ffconcat version 1.0\nfile h264.ts\n",
    "session.sdp": "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
}


@pytest.mark.parametrize("name", POINTERS)
def test_no_file_makes_the_decoder_open_another_file_or_address(tmp_path, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = write(tmp_path / "h264.ts")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        (tmp_path / name).write_text(POINTERS[name].format(video=video, port=port))
        with pytest.raises(InputError, match="playlist is not followed"):
            open_source(name)
        assert not select.select([listener], [], [], 0)[0]


def test_a_mov_whose_pictures_lie_in_another_file_is_refused(tmp_path):
    content = bytearray(write(tmp_path / "mpeg4.mov").read_bytes())
    (tmp_path / "other.mov").write_bytes(content)
    # A Macintosh alias record: one folder up and one down, and then the target's path.
    alias = bytes(130) + struct.pack(">HH16xHH", 1, 1, 2, 14) + b"/d/e/other.mov\xff\xff\0\0"
    entry = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = content.index(box) - 4
        struct.pack_into(">I", content, at, int.from_bytes(content[at : at + 4]) + len(alias))
    content[at + 16 : at + 28] = entry
    (tmp_path / "pointer.mov").write_bytes(content)
    with av.open(tmp_path / "pointer.mov", options={"enable_drefs": "1"}) as unguarded:
        assert next(unguarded.decode()).width == 64
    with pytest.raises(InputError, match=r"pointer\.mov"):
        open_source(tmp_path / "pointer.mov")


@pytest.mark.parametrize("name", ["h264.ts", "open-gop.mkv", "mpeg4.avi"])
def test_a_growing_video_plays_on_without_a_frame_lost_or_repeated(tmp_path, name):
    path = write(tmp_path / name, codec=KINDS[name][0], bf="0", g="4", qmax="3")
    content = path.read_bytes()
    with open_source(path) as source:
        whole = [(frame.time_s, frame.pixels.tobytes()) for frame in source]
    path.write_bytes(content[: len(content) // 2 | 1])
    with open_source(path) as source:
        frames = list(source)
        assert not source.refresh()
        for length in (len(content) * 3 // 4 | 1, len(content)):
            with path.open("ab") as file:
                file.write(content[file.tell() : length])
            assert source.refresh()
            frames += [shot.decode() for shot in source.shots(len(frames))]
        assert not source.refresh() and source.count_frames() == 60
    assert [(frame.time_s, frame.pixels.tobytes()) for frame in frames] == whole
