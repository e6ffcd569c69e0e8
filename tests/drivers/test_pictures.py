import struct
import zlib
from datetime import timedelta

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from heattrail import Frame, InputError
from heattrail_drivers import open_source
from heattrail_drivers.recorder import Recorder
from support.flir_files import STARTED_AT, fff, info_record, radiometric_jpeg

COUNTS = np.random.default_rng(0).integers(12_000, 29_000, (24, 32), dtype=np.uint16)
BGR = np.random.default_rng(1).integers(0, 256, (24, 32, 3), dtype=np.uint8)
GREY = BGR[..., 0].copy()


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return path


def frames_of(path, **options):
    with open_source(path, **options) as source:
        return list(source)


@pytest.mark.parametrize(
    ("name", "stored", "wanted"),
    [
        ("colour.png", BGR, BGR),
        ("colour.bmp", BGR, BGR),
        ("alpha.png", np.dstack([BGR, GREY]), BGR),
        ("grey.png", GREY, GREY),
        ("grey.bmp", np.dstack([GREY] * 3), GREY),
        ("counts.png", COUNTS, COUNTS),
        ("counts.pgm", COUNTS, COUNTS),
        ("counts-thrice.png", np.dstack([COUNTS] * 3), COUNTS),
    ],
)
def test_a_picture_is_one_frame_with_its_own_pixels(tmp_path, name, stored, wanted):
    (frame,) = frames_of(save(tmp_path / name, stored))
    assert frame.pixels.dtype == wanted.dtype and np.array_equal(frame.pixels, wanted)


def test_a_pgm_is_not_stretched_to_its_stated_maximum(tmp_path):
    (tmp_path / "a.pgm").write_text("P2\n2 1\n16383\n8000 8100\n")
    assert frames_of(tmp_path / "a.pgm")[0].pixels.tolist() == [[8000, 8100]]


@pytest.mark.parametrize(("maximum", "is_saturated"), [(4095, True), (4000, False)])
def test_a_pgm_saturates_at_a_stated_depth(tmp_path, maximum, is_saturated):
    counts = np.array([1300, maximum], ">u2").tobytes()
    (tmp_path / "a.pgm").write_bytes(b"P5\n2 1\n%d\n" % maximum + counts)
    with open_source(tmp_path / "a.pgm", scale=0.1, offset_c=-100) as source:
        (frame,) = source
    assert frame.calibration.is_saturated(frame.pixels).tolist() == [[False, is_saturated]]


@pytest.mark.parametrize("inner", [".", "img"])
def test_a_folder_plays_its_pictures_in_natural_order_and_nothing_else(tmp_path, inner):
    for level, name in enumerate(["f1.png", "F2.PNG", "f10.bmp", "f100.Png"]):
        save(tmp_path / inner / name, np.full((4, 4), level, np.uint8))
    for name in ("groundtruth.txt", "._f1.png", ".hidden.png"):
        (tmp_path / name).write_text("1,2,3,4")
    found = [(frame.pixels[0, 0], frame.time_s) for frame in frames_of(tmp_path)]
    assert found == [(k, k / 30) for k in range(4)]


def test_a_colour_clip_that_starts_black_stays_in_colour(tmp_path):
    for k, pixels in enumerate([np.zeros_like(BGR), GREY, BGR]):
        save(tmp_path / f"{k}.png", pixels)
    frames = frames_of(tmp_path)
    assert all(frame.is_color for frame in frames) and np.array_equal(frames[2].pixels, BGR)


def test_a_grey_folder_stays_grey_through_a_stray_colour_picture(tmp_path):
    for k in range(12):
        save(tmp_path / f"{k}.png", BGR if k == 1 else np.dstack([GREY] * 3))
    assert not any(frame.is_color for frame in frames_of(tmp_path))


def test_a_folder_of_flir_pictures_keeps_temperatures_and_true_times(tmp_path):
    for k, seconds in enumerate([0, 2.5, 60]):
        content = fff(COUNTS, info=info_record(at=STARTED_AT + timedelta(seconds=seconds)))
        name, content = (f"{k}.fff", content) if k else ("0.jpg", radiometric_jpeg(content))
        (tmp_path / name).write_bytes(content)
    frames = frames_of(tmp_path, emissivity=0.5)
    assert [frame.time_s for frame in frames] == [0, 2.5, 60]
    assert [frame.calibration.emissivity for frame in frames] == [0.5] * 3


def test_a_folder_of_16_bit_pictures_takes_a_scale(tmp_path):
    save(tmp_path / "1.png", COUNTS)
    tifffile.imwrite(tmp_path / "2.tif", COUNTS)
    celsius = np.array([frame.temperatures_c() for frame in frames_of(tmp_path, scale=0.01)])
    assert celsius == pytest.approx(np.array([COUNTS * 0.01 - 273.15] * 2), abs=1e-3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (cv2.imencode(".png", GREY[:10])[1].tobytes(), "is 32×10 8-bit, but the first is 32×24"),
        (cv2.imencode(".png", COUNTS)[1].tobytes(), "16-bit"),
        (cv2.imencode(".png", GREY)[1].tobytes()[:300], "damaged"),
        (cv2.imencode(".jpg", GREY)[1].tobytes()[:-200], "damaged"),
        (fff(COUNTS) * 2, "several frames"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_picture_in_a_folder_is_named_when_it_is_reached(tmp_path, content, cause, capfd):
    save(tmp_path / "1.png", GREY)
    (tmp_path / "2.png").write_bytes(content)
    with open_source(tmp_path) as source:
        frames = iter(source)
        assert next(frames).index == 0
        with pytest.raises(InputError, match=rf"2\.png.*{cause}"):
            next(frames)
    assert not capfd.readouterr().err


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_a_picture_that_claims_a_huge_size_is_refused(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png", GREY).read_bytes())
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="limit"):
        open_source(tmp_path / "a.png")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_its_exif_says(tmp_path, orientation):
    (exif := Image.Exif())[274] = orientation
    for name in ("a.jpg", "a.png", "a.tif"):
        Image.fromarray(GREY).save(tmp_path / name, exif=exif.tobytes())
        with Image.open(tmp_path / name.replace("tif", "png")) as image:
            shown = np.asarray(ImageOps.exif_transpose(image))
        assert np.array_equal(frames_of(tmp_path / name)[0].pixels, shown)
    jpeg, segment = radiometric_jpeg(fff(GREY.astype(np.uint16))), exif.tobytes()
    head = struct.pack(">HH", 0xFFE1, len(segment) + 2)
    (tmp_path / "flir.jpg").write_bytes(jpeg[:2] + head + segment + jpeg[2:])
    assert np.array_equal(frames_of(tmp_path / "flir.jpg")[0].pixels, shown)


@pytest.mark.parametrize("restarts", [0, 4])
@pytest.mark.parametrize("colour", [False, True])
def test_a_jpeg_may_lack_its_last_bytes_but_not_part_of_its_picture(tmp_path, restarts, colour):
    pixels = cv2.resize(BGR if colour else GREY, (160, 120))
    content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_RST_INTERVAL, restarts])[1].tobytes()
    (path := tmp_path / "a.jpg").write_bytes(content)
    whole = frames_of(path)[0].pixels
    for lacking, sound_rows in ((1, 120), (2, 120), (20, 110)):
        path.write_bytes(content[:-lacking])
        assert np.array_equal(frames_of(path)[0].pixels[:sound_rows], whole[:sound_rows])
    path.write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(InputError, match="end of its picture is missing"):
        frames_of(path)


def test_a_mid_grey_jpeg_without_its_end_marker_is_whole(tmp_path):
    path = save(tmp_path / "a.jpg", np.full((24, 32), 128, np.uint8))
    path.write_bytes(path.read_bytes()[:-2])
    assert (frames_of(path)[0].pixels == 128).all()


@pytest.mark.parametrize("inner", [".", "img1"])
def test_a_motchallenge_folder_has_the_rate_of_its_seqinfo(tmp_path, inner):
    for name in ("000001.png", "000002.png"):
        save(tmp_path / "img1" / name, GREY)
    (tmp_path / "seqinfo.ini").write_bytes(b"[Sequence]\r\nframeRate=12.5\r\n")
    assert [frame.time_s for frame in frames_of(tmp_path / inner)] == [0, 0.08]


def test_a_growing_folder_plays_on_once_its_new_picture_is_whole(tmp_path):
    content = save(tmp_path / "1.png", GREY).read_bytes()
    with open_source(tmp_path) as source:
        (tmp_path / "2.png").write_bytes(content[:300])
        assert not source.refresh()
        (tmp_path / "2.png").write_bytes(content)
        assert source.refresh()
        assert [shot.decode().index for shot in source.shots(1)] == [1]


def test_a_recording_plays_on_while_it_is_made_and_into_its_next_file(tmp_path):
    with Recorder(tmp_path / "a.tiff", max_file_bytes=7000) as recorder:
        recorder.add(Frame(COUNTS))
        with open_source(tmp_path / "a.tiff") as source:
            for index in range(1, 5):
                recorder.add(Frame(COUNTS, index, index / 4))
                assert source.refresh()
                assert [shot.time_s for shot in source.shots(index)] == [index / 4]
    assert len(recorder.files) == 3
