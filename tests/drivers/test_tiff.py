import struct
import tracemalloc

import numpy as np
import pytest
import tifffile

from heattrail import InputError
from heattrail_drivers import open_source
from support.commands import output

STACK = np.random.default_rng(0).integers(0, 65_536, (6, 24, 32), dtype=np.uint16)
RGB = np.random.default_rng(1).integers(0, 256, (6, 24, 32, 3), dtype=np.uint8)
LAYOUTS = {
    "block": {},
    "big-endian": {"byteorder": ">"},
    "lzw": {"compression": "lzw", "predictor": True},
    "tiled deflate": {"compression": "zlib", "tile": (16, 16)},
    "bigtiff": {"bigtiff": True},
    "imagej": {"imagej": True},
    "imagej with one directory": {"imagej": True, "truncate": True, "byteorder": ">"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tiff"


def pixels_of(path):
    with open_source(path) as source:
        pixels = np.array([frame.pixels for frame in source])
        assert source.count_frames() == len(pixels)
    return pixels


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_stack_gives_its_pixels_unchanged(path, layout, dtype, caplog):
    tifffile.imwrite(path, STACK.astype(dtype), **LAYOUTS[layout])
    pixels = pixels_of(path)
    assert pixels.dtype == dtype and np.array_equal(pixels, STACK.astype(dtype))
    assert not caplog.records


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_off_stack_gives_its_whole_frames_and_one_warning(path, layout, caplog):
    tifffile.imwrite(path, STACK, **LAYOUTS[layout])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    pixels = pixels_of(path)
    assert len(pixels) == 3 and np.array_equal(pixels, STACK[:3])
    assert len(caplog.records) == 1 and "cut off" in caplog.text


def test_appended_stacks_follow_on_and_a_thumbnail_is_no_frame(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(STACK)
        writer.write(STACK[0, ::4, ::4], subfiletype=1)
        writer.write(STACK[:2])
    assert np.array_equal(pixels_of(path), [*STACK, *STACK[:2]])


def test_colour_comes_out_as_bgr_however_it_is_stored(path):
    for stored, planes in ((RGB, "contig"), (np.moveaxis(RGB, -1, 1), "separate")):
        tifffile.imwrite(path, stored, photometric="rgb", planarconfig=planes)
        assert np.array_equal(pixels_of(path), RGB[..., ::-1])
    tifffile.imwrite(path, np.full((2, 32, 32, 3), (200, 90, 10), np.uint8), compression="jpeg")
    assert pixels_of(path)[1, 5, 5].tolist() == pytest.approx([10, 90, 200], abs=3)


def temperatures_of(path, **options):
    with open_source(path, **options) as source:
        return next(iter(source)).temperatures_c()[0].tolist()


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4"])
def test_signed_and_wide_counts_take_a_scale_and_keep_it_in_a_recording(path, dtype):
    no_data = [(42113, "s", 0, "-9999", True)]
    tifffile.imwrite(path, np.array([[-525, 3700, -9999]], dtype), extratags=no_data)
    output("record", path, "--scale", 0.01, "--offset-c", 0, "-o", path.with_name("copy.tiff"))
    expected = pytest.approx([-5.25, 37, np.nan], abs=1e-3, nan_ok=True)
    assert temperatures_of(path, scale=0.01, offset_c=0) == expected
    assert temperatures_of(path.with_name("copy.tiff")) == expected


@pytest.mark.parametrize("recorded_with", [[], ["--scale", 0.01]])
def test_a_recording_keeps_which_count_is_no_reading(path, recorded_with):
    no_data = [(42113, "s", 0, "65535", True)]
    tifffile.imwrite(path, np.array([[28315, 65535]], "u2"), extratags=no_data)
    output("record", path, *recorded_with, "-o", copy := path.with_name("copy.tiff"))
    assert temperatures_of(copy, scale=0.01) == pytest.approx([10, np.nan], abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("dtype", "options"), [("f4", {"unit": "celsius"}), ("u2", {"scale": 1, "offset_c": 0})]
)
def test_a_transparent_pixel_has_no_reading(path, dtype, options):
    pixels = np.array([[[10, 255], [3, 0]]], dtype)
    tifffile.imwrite(path, pixels, photometric="minisblack", extrasamples=["unassalpha"])
    assert temperatures_of(path, **options) == pytest.approx([10, np.nan], nan_ok=True)


def test_doubles_become_float32_with_nan_where_there_is_no_reading(path):
    tifffile.imwrite(path, np.array([[300.0, np.inf]]))
    with open_source(path, unit="kelvin") as source:
        (frame,) = source
    assert frame.temperatures_c()[0] == pytest.approx([26.85, np.nan], abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("dialect", "stated"),
    [
        ("imagej", {"finterval": 250, "tunit": "ms", "fps": 7}),
        ("imagej", {"finterval": 250, "tunit": "Millisec", "fps": 7}),
        ("imagej", {"finterval": 0.25 / 60, "tunit": "minutes"}),
        ("imagej", {"fps": 4}),
        ("ome", {"TimeIncrement": 0.25}),
        ("ome", {"TimeIncrement": 250_000, "TimeIncrementUnit": "µs"}),
        ("ome", {"Plane": {"DeltaT": [5, 5.1, 5.2, 5.9, 6, 6.25]}}),
    ],
)
def test_stated_times_are_the_true_ones(path, dialect, stated):
    tifffile.imwrite(path, STACK, metadata={"axes": "TYX", **stated}, **{dialect: True})
    with open_source(path) as source:
        assert [shot.time_s for shot in source.shots(4)] == [1.0, 1.25]
        assert source.info.fps == 4 and not source.info.fps_is_assumed


@pytest.mark.parametrize(
    ("dtype", "mark"),
    [
        (np.float32, "0"),
        (np.float32, "3.4028235e+38"),
        (np.float32, "-99.9"),
        (np.float32, "nan"),
        (np.float64, "-1.7976931348623157e+308"),
        (np.int16, "255"),
        (np.uint16, "0"),
        (np.uint16, "65535"),
    ],
)
def test_gdals_no_data_value_is_no_temperature(path, dtype, mark):
    pixels = np.array([[float(mark), 20]]).astype(dtype)
    tifffile.imwrite(path, pixels, extratags=[(42113, "s", 0, mark)])
    options = {"scale": 1, "offset_c": 0} if dtype == np.uint16 else {"unit": "celsius"}
    with open_source(path, **options) as source:
        (frame,) = source
    assert frame.temperatures_c()[0] == pytest.approx([np.nan, 20], nan_ok=True)


def test_an_imagej_stack_over_4_gb_is_read_to_its_end(path):
    description = "ImageJ=1.53e\nimages=9000\nframes=9000\n"
    tifffile.imwrite(path, np.zeros((480, 640), np.uint16), description=description, metadata=None)
    with path.open("r+b") as file:
        file.seek(8999 * 480 * 640 * 2 - 2, 2)
        file.write(struct.pack("<H", 4321))
    with open_source(path) as source:
        assert source.count_frames() == 9000
        assert next(source.shots(8999)).decode().pixels[-1, -1] == 4321


def test_memory_does_not_grow_with_the_pages_read(path):
    tifffile.imwrite(path, np.zeros((400, 8, 8), np.uint16), metadata=None)
    with open_source(path) as source:
        tracemalloc.start()
        count = sum(1 for _ in source)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 400 and peak_bytes < 4e5


def test_an_ome_link_to_another_file_is_not_followed(path):
    tifffile.imwrite(path.with_name("other.tiff"), STACK[1])
    planes = "".join(
        f'<TiffData FirstT="{t}"><UUID FileName="{name}">urn:uuid:{t}</UUID></TiffData>'
        for t, name in enumerate([path.name, "other.tiff"])
    )
    description = (
        '<?xml version="1.0"?><OME UUID="urn:uuid:0"><Image><Pixels DimensionOrder="XYTZC" '
        f'Type="uint16" SizeX="32" SizeY="24" SizeT="2" SizeZ="1" SizeC="1">{planes}'
        "</Pixels></Image></OME>"
    )
    tifffile.imwrite(path, STACK[0], description=description, metadata=None)
    assert np.array_equal(pixels_of(path), STACK[:1])


def test_a_chain_of_pages_that_loops_comes_to_an_end(path, caplog):
    tifffile.imwrite(path, STACK[0], metadata=None)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, 10 + 12 * content[8], 8)
    path.write_bytes(content)
    assert len(pixels_of(path)) == 1 and len(caplog.records) == 1


def test_a_page_that_claims_a_huge_size_is_refused(path):
    tifffile.imwrite(path, STACK[0], compression="zlib")
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(2**30)
    with pytest.raises(InputError, match="limit"):
        open_source(path)


@pytest.mark.parametrize("dialect", [{"imagej": True}, {"ome": True}])
def test_a_hyperstack_is_refused_and_not_played_interleaved(path, dialect):
    tifffile.imwrite(path, STACK.reshape(3, 2, 24, 32), metadata={"axes": "TCYX"}, **dialect)
    with pytest.raises(InputError, match="hyperstack"):
        open_source(path)
