"""TIFF stacks. tifffile decodes the pages; the walk is ours, to keep no table and see a cut."""

from __future__ import annotations

import json
import logging
import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from heattrail import InputError
from heattrail.arrays import Array
from heattrail.radiometry.calibration import COUNT_LEVELS
from heattrail_drivers.files.blob import Blob, MemoryBlob
from heattrail_drivers.files.faults import check_size, damaged, decoding
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.media.jpeg import claimed_shape
from heattrail_drivers.media.orientation import ORIENTATION_TAG, Orientation
from heattrail_drivers.media.pixels import grey_or_bgr

# Their remarks on a damaged file would stand beside our own one line.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

# tifffile would follow these dialects to other files, or load all their pages at once.
_PLAIN: dict[str, Any] = {f"is_{d}": False for d in ("ome", "lsm", "ndpi", "scanimage", "mmstack")}
# Those whose output can be bounded; the others carry a size of their own.
_COMPRESSIONS = {
    COMPRESSION[name]
    for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "ZSTD", "LZMA", "JPEG")
}
_ALPHAS = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
# OME's symbols, and what people type into ImageJ, which writes µ as an escape.
_SECONDS = {
    r"s|sec(ond)?s?": 1,
    r"ds": 0.1,
    r"cs": 0.01,
    r"(m|milli)(s|sec(ond)?s?)": 1e-3,
    r"(u|µ|μ|\\u00b5|micro)(s|sec(ond)?s?)": 1e-6,
    r"(n|nano)(s|sec(ond)?s?)": 1e-9,
    r"min(ute)?s?": 60,
    r"h|h(ou)?rs?": 3600,
    r"d|days?": 86_400,
}


class TiffReader(Reader):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob.name)
        self._blob = blob
        with decoding(self.name, "its first TIFF page"):
            self._tiff = TiffFile(blob.stream(), name="stack", **_PLAIN)
            self._first = self._tiff.pages.first
            self._check(self._first)
            imagej = self._tiff.imagej_metadata or {}
            ome = _ome_pixels(self._first.description)
            self.interval_s = _frame_interval_s(imagej, ome)
            self._times_s = _plane_times_s(ome)
            self._no_data = _number(self._first.tags.valueof("GDAL_NODATA"))
            self._orientation = Orientation.from_tag(self._first.tags.valueof(ORIENTATION_TAG))
            lengths = [imagej.get(axis, 1) for axis in ("channels", "slices", "frames")]
            if ome is not None:
                lengths = [int(ome.get(f"Size{axis}", 1)) for axis in "CZT"]
                lengths[0] = max(lengths[0] // self._first.samplesperpixel, 1)
            self._block_frames = self._count_block(imagej)
        if sum(length != 1 for length in lengths) > 1:
            raise InputError(
                f"{self.name} is a hyperstack, whose pages are not one series in time. "
                "Save one channel and slice of it."
            )

    def entries(self, start: int = 0) -> Iterator[Entry]:
        first, index, cut_off = self._first, 0, False
        for index in range(self._block_frames):
            offset = first.dataoffsets[0] + index * first.nbytes
            if offset + first.nbytes > self._blob.size:
                self._warn_cut_off(index)
                return
            yield self._entry(index, partial(self._read_block, offset))
        index = self._block_frames
        for directory in islice(self._directories(), self._block_frames, None):
            page = None if directory is None else self._whole_page(directory, index)
            if page is None:
                cut_off = True
            elif cut_off:
                raise damaged(self.name, f"frame {index} is missing")
            elif directory == first.offset or not (page.is_reduced or page.is_mask):
                yield self._entry(index, partial(self._read_page, page, index))
                index += 1
        if cut_off:
            self._warn_cut_off(index)

    def close(self) -> None:
        self._tiff.close()
        self._blob.close()

    def _entry(self, index: int, read: partial[Picture]) -> Entry:
        if index < len(self._times_s):
            return Entry(index, read, self._times_s[index])
        return Entry(index, read, None if self.interval_s is None else index * self.interval_s)

    def _count_block(self, imagej: dict[str, Any]) -> int:
        """How many frames lie back to back behind the first directory.

        ImageJ and tifffile write the other directories last, so a cut loses them all; over
        4 GB, ImageJ writes none.
        """
        first, frames = self._first, 0
        with suppress(ValueError, TypeError, KeyError):
            if first.shaped_description:
                frames = int(math.prod(map(int, json.loads(first.description)["shape"])))
                frames //= first.size
            else:
                frames = int(imagej["images"])
        if frames < 2 or not first.is_final:
            return 0
        following = self._next_directory(first.offset)
        in_between = following and following < first.dataoffsets[0] + frames * first.nbytes
        return 0 if in_between else frames

    def _directories(self) -> Iterator[int | None]:
        """The offset of each directory, and then None if the chain breaks or loops."""
        offset, landmark, steps = self._first.offset, None, 0
        while offset:
            following = self._next_directory(offset)
            if following is None or offset == landmark:
                yield None
                return
            yield offset
            # Brent's method: any loop meets the landmark, and no list of offsets is kept.
            steps += 1
            if steps.bit_count() == 1:
                landmark = offset
            offset = following

    def _next_directory(self, offset: int) -> int | None:
        """0 after the last directory; None if this one is not whole."""
        form = self._tiff.tiff
        try:
            (tags,) = struct.unpack(form.tagnoformat, self._blob.read(offset, form.tagnosize))
            link = self._blob.read(offset + form.tagnosize + tags * form.tagsize, form.offsetsize)
            return int(struct.unpack(form.offsetformat, link)[0]) if tags else None
        except struct.error:
            return None

    def _whole_page(self, offset: int, index: int) -> TiffPage | None:
        with suppress(InputError), decoding(self.name, f"frame {index}"):
            self._tiff.filehandle.seek(offset)
            page = TiffPage(self._tiff, index=index)
            parts = list(zip(page.dataoffsets, page.databytecounts, strict=True))
            # A writer fills in offsets and lengths last; tifffile would read their lack as black.
            stored = len(parts) >= math.prod(page.chunked) and any(n for _, n in parts)
            if stored and all(at + length <= self._blob.size for at, length in parts):
                return page
        return None

    def _check(self, page: TiffPage) -> None:
        check_size(self.name, page.imagewidth, page.imagelength)
        if page.is_tiled:
            check_size(self.name, page.tilewidth, page.tilelength * page.tiledepth)
        is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        bands = page.samplesperpixel in ((3, 4) if is_rgb else (1, 2)) and page.imagedepth == 1
        if not bands or page.dtype is None or page.dtype.kind not in "buif":
            raise InputError(
                f"{self.name} holds pixels that are neither grey nor RGB. Export one band a page."
            )
        if page.compression not in _COMPRESSIONS:
            raise InputError(
                f"{self.name} uses a TIFF compression that is not read "
                f"({getattr(page.compression, 'name', page.compression)}). "
                "Save it uncompressed, or with LZW or Deflate."
            )

    def _check_jpeg_parts(self, page: TiffPage) -> None:
        for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True):
            shape = claimed_shape(MemoryBlob(self.name, self._blob.read(offset, length)))
            if shape is None or math.prod(shape) > 4 * math.prod(page.chunks):
                raise damaged(self.name, "a JPEG in it does not fit its page")

    def _read_page(self, page: TiffPage, index: int) -> Picture:
        with decoding(self.name, f"frame {index}"):
            self._check(page)
            if page.compression == COMPRESSION.JPEG:
                self._check_jpeg_parts(page)
            return self._picture(page, page.asarray(maxworkers=1))

    def _read_block(self, offset: int) -> Picture:
        page = self._first
        with decoding(self.name, "a frame"):
            dtype = np.dtype(page.dtype).newbyteorder(self._tiff.byteorder).str
            return self._picture(page, self._blob.read_array(offset, page.shape, dtype))

    def _picture(self, page: TiffPage, pixels: Array) -> Picture:
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        if pixels.dtype == np.uint8 and pixels.ndim == 2:
            if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
                pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels]
            elif page.photometric == PHOTOMETRIC.MINISWHITE:
                pixels = ~pixels
        model = page.tags.valueof("Model")
        camera = model if model and isinstance(model, str) else None
        pixels = self._orientation.apply(pixels)
        picture = Picture(self.name, grey_or_bgr(pixels), camera=camera)
        has_alpha = page.samplesperpixel == 2 and _ALPHAS.intersection(page.extrasamples)
        is_clear = pixels[..., 1] == 0 if has_alpha else False
        if picture.pixels.dtype == np.uint16:
            is_count = self._no_data is not None and 0 <= self._no_data < COUNT_LEVELS
            no_data_count = int(self._no_data or 0) if is_count else 0 if has_alpha else None
            picture.pixels[is_clear] = no_data_count or 0
            max_count = 2**page.bitspersample - 1 if page.bitspersample < 16 else None
            return replace(picture, max_count=max_count, no_data_count=no_data_count)
        if picture.pixels.dtype == np.float32:
            picture.pixels[is_clear] = np.nan
            if self._no_data is not None:
                with np.errstate(over="ignore"):
                    picture.pixels[picture.pixels == np.float32(self._no_data)] = np.nan
        return picture


def _number(text: Any) -> float | None:
    try:
        return float(text)
    except (TypeError, ValueError):
        return None


def _ome_pixels(description: str) -> ElementTree.Element | None:
    """The element that describes the first image of an OME-TIFF."""
    with suppress(ElementTree.ParseError):
        if "<OME" in description:
            return ElementTree.fromstring(description).find("{*}Image/{*}Pixels")
    return None


def _seconds(value: Any, unit: str) -> Fraction | None:
    number = _number(value)
    for names, unit_s in _SECONDS.items():
        if number is not None and re.fullmatch(names, str(unit).strip(), re.I):
            return Fraction(number * unit_s) if math.isfinite(number * unit_s) else None
    return None


def _frame_interval_s(imagej: dict[str, Any], ome: ElementTree.Element | None) -> Fraction | None:
    stated = [_seconds(imagej.get("finterval"), imagej.get("tunit", "s"))]
    if ome is not None:
        stated.append(_seconds(ome.get("TimeIncrement"), ome.get("TimeIncrementUnit", "s")))
    # Beside an interval, even in an unknown unit, it is only the speed of playing.
    if (fps := _number(imagej.get("fps"))) and not imagej.get("finterval"):
        stated.append(_seconds(1 / fps, "s"))
    return next((seconds for seconds in stated if seconds and 1e-5 < seconds < 1e7), None)


def _plane_times_s(ome: ElementTree.Element | None) -> list[Fraction]:
    """Empty unless each plane has a time, later than the one before."""
    planes = [] if ome is None else ome.findall("{*}Plane")
    stated = (_seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s")) for plane in planes)
    times_s = sorted({seconds for seconds in stated if seconds is not None})
    return times_s if len(times_s) == len(planes) > 1 else []
