"""The bytes of a recording's file: a header, then TIFF pages with a JSON description each.

The header lies where TIFF readers do not look. All pages have one length, so a frame is found
without a walk or a table.
"""

from __future__ import annotations

import json
import struct
import zlib
from dataclasses import astuple, dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, cast

import cv2
import msgspec
import numpy as np

from heattrail import (
    Calibration,
    FlirCalibration,
    Frame,
    InputError,
    LinearCalibration,
    TwoPointCalibration,
    UnitCalibration,
    WideCalibration,
)
from heattrail.arrays import Array
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import check_size, damaged, decoding

VERSION = 2
CAMERA_BYTES = 200
PIXEL_KINDS = ((1, 1), (1, 2), (1, 4), (3, 1))  # channels, and bytes in each

_MAGIC, _MAGIC_AT = b"heattrail recording\0", 8
_FIELDS = struct.Struct(f"<H16sIIIIBB{CAMERA_BYTES}s")
_FIELDS_AT = _MAGIC_AT + len(_MAGIC)
# Two numbers change after the header is written, so they follow its checksum.
SYNCED_AT = _FIELDS_AT + _FIELDS.size + 4  # how many frames are known to be on the disk
CONTINUED_AT = SYNCED_AT + 4  # 1 once there is a next file
HEADER_BYTES = CONTINUED_AT + 4


@dataclass(frozen=True, slots=True)
class Header:
    recording_id: bytes
    number: int  # of this file, from 1
    first_number: int  # of the file in which frames of this size and kind began
    width: int
    height: int
    channels: int
    sample_bytes: int
    camera: bytes

    @property
    def form(self) -> tuple[int, int, int, int]:
        return self.width, self.height, self.channels, self.sample_bytes

    def pack(self) -> bytes:
        fields = _MAGIC + _FIELDS.pack(VERSION, *astuple(self))
        return b"II*\0" + word(HEADER_BYTES) + fields + word(zlib.crc32(fields)) + bytes(8)


def word(number: int) -> bytes:
    return number.to_bytes(4, "little")


def read_word(blob: Blob, offset: int) -> int:
    return int.from_bytes(blob.read(offset, 4), "little")


def is_recording(blob: Blob) -> bool:
    return blob.read(_MAGIC_AT, len(_MAGIC)) == _MAGIC


def read_header(blob: Blob) -> Header | None:
    """None if the file ends before its header does, or a power cut has left it blank."""
    data = blob.read(0, HEADER_BYTES)
    if not any(data):
        return None
    if not _MAGIC.startswith(data[_MAGIC_AT:_FIELDS_AT]) or not b"II*\0".startswith(data[:4]):
        raise InputError(f"{blob.name} is not a heattrail recording. Move or rename it.")
    if (version := int.from_bytes(data[_FIELDS_AT : _FIELDS_AT + 2], "little")) > VERSION:
        raise InputError(
            f"{blob.name} is a recording of format version {version}, and this heattrail reads "
            f"up to version {VERSION}. Upgrade heattrail."
        )
    if len(data) < HEADER_BYTES:
        return None
    _, *fields, camera = _FIELDS.unpack_from(data, _FIELDS_AT)
    header = Header(*[*fields, camera.rstrip(b"\0")])
    intact = zlib.crc32(data[_MAGIC_AT : SYNCED_AT - 4]) == read_word(blob, SYNCED_AT - 4)
    if not intact or (header.channels, header.sample_bytes) not in PIXEL_KINDS:
        raise damaged(blob.name, "its header does not match its checksum")
    check_size(blob.name, header.width, header.height)
    return header


# FLIR's 17 constants at full length, with the rest, come to under 1,000.
DESCRIPTION_BYTES = 1024

_CALIBRATIONS: dict[str, type[Calibration]] = {
    "flir": FlirCalibration,
    "linear": LinearCalibration,
    "two_point": TwoPointCalibration,
    "unit": UnitCalibration,
    "wide": WideCalibration,
}
_KINDS = {cls: kind for kind, cls in _CALIBRATIONS.items()}


@dataclass(frozen=True, slots=True)
class FrameDescription:
    time_s: float
    recorded_at: datetime | None
    in_ffc: bool
    calibration: Calibration | None
    fps_is_assumed: bool
    pixel_aspect: float
    no_data_count: int | None


def describe(
    frame: Frame, fps_is_assumed: bool, pixel_aspect: float, no_data_count: int | None
) -> bytes:
    """Always `DESCRIPTION_BYTES` long. JSON's shortest form of a float reads back exactly."""
    fields = {
        "heattrail": VERSION,
        "frame": int(frame.index),
        "time_s": float(frame.time_s),
        "recorded_at": frame.recorded_at and frame.recorded_at.isoformat(),
        "in_ffc": bool(frame.in_ffc),
        "calibration": frame.calibration and _calibration_fields(frame.calibration),
        "fps_is_assumed": fps_is_assumed,
        "pixel_aspect": pixel_aspect,
    }
    if frame.calibration is None and no_data_count is not None:  # else it is among those fields
        fields["no_data_count"] = no_data_count
    text = json.dumps(fields, separators=(",", ":"), default=float, allow_nan=False)
    return text.encode().ljust(DESCRIPTION_BYTES - 1) + b"\0"


class _Described(msgspec.Struct):
    time_s: float
    recorded_at: str | None
    in_ffc: bool
    calibration: msgspec.Raw  # it seldom changes, so it is seldom read
    fps_is_assumed: bool = False
    pixel_aspect: float = 1.0
    no_data_count: Annotated[int, msgspec.Meta(ge=0, le=65_535)] | None = None


_DESCRIPTIONS = msgspec.json.Decoder(_Described)


def parse(data: bytes) -> FrameDescription:
    """Raises any kind of exception on damaged bytes."""
    said = _DESCRIPTIONS.decode(data[:-1])
    if said.pixel_aspect <= 0:
        raise ValueError(said.pixel_aspect)
    return FrameDescription(
        said.time_s,
        None if said.recorded_at is None else datetime.fromisoformat(said.recorded_at),
        said.in_ffc,
        _calibration(bytes(said.calibration)),
        said.fps_is_assumed,
        said.pixel_aspect,
        said.no_data_count,
    )


def _calibration_fields(calibration: Calibration) -> dict[str, Any]:
    if (kind := _KINDS.get(type(calibration))) is None:
        raise InputError(
            f"A {type(calibration).__name__} cannot be recorded. Use one of heattrail's own."
        )
    return {"kind": kind, **vars(calibration)}


@lru_cache(maxsize=4)
def _calibration(text: bytes) -> Calibration | None:
    fields = json.loads(text)
    return None if fields is None else _CALIBRATIONS[fields.pop("kind")](**fields)


_ASCII, _SHORT, _LONG, _RATIONAL = 2, 3, 4, 5
_TYPE_BYTES = {_ASCII: 1, _SHORT: 2, _LONG: 4, _RATIONAL: 8}
_DTYPES = {1: "u1", 2: "<u2", 4: "<f4"}
# From the start of a page: the directory and its longer values, then these.
_CHECKSUM_AT = 508
_DESCRIPTION_AT = 512
_PIXELS_AT = _DESCRIPTION_AT + DESCRIPTION_BYTES


class Pages:
    def __init__(self, header: Header) -> None:
        self.header = header
        self._pixel_bytes = header.width * header.height * header.channels * header.sample_bytes
        self._padding = bytes(self._pixel_bytes % 2)  # a directory starts on an even byte
        self._page_bytes = _PIXELS_AT + self._pixel_bytes + len(self._padding)
        self._link_at = 2 + 12 * len(self._tags(0))

    def offset(self, index: int) -> int:
        return HEADER_BYTES + index * self._page_bytes

    def link_offset(self, index: int) -> int:
        """Where a page names the next one. It is packed as 0, for the last."""
        return self.offset(index) + self._link_at

    def pack(self, index: int, frame: Frame, description: bytes) -> bytes:
        pixels = _swap_red_and_blue(frame.pixels)
        data = np.ascontiguousarray(pixels, _DTYPES[pixels.itemsize]).data
        checksum = _checksum(description, data)
        return b"".join([self._directory(index), checksum, description, data, self._padding])

    def count_whole(self, blob: Blob) -> int:
        """Frames past the last sync are checked, since a power cut can leave holes in them."""
        present = (blob.size - HEADER_BYTES) // self._page_bytes
        for index in range(read_word(blob, SYNCED_AT), present):
            try:
                self.read_pixels(blob, index)
            except InputError:
                return index
        return present

    def read_description(self, blob: Blob, index: int) -> FrameDescription:
        with decoding(blob.name, f"page {index}"):
            return parse(blob.read(self.offset(index) + _DESCRIPTION_AT, DESCRIPTION_BYTES))

    def read_pixels(self, blob: Blob, index: int) -> Array:
        width, height, channels, sample_bytes = self.header.form
        shape = (height, width) if channels == 1 else (height, width, channels)
        pixels = blob.read_array(self.offset(index) + _PIXELS_AT, shape, _DTYPES[sample_bytes])
        head = blob.read(self.offset(index) + _CHECKSUM_AT, _PIXELS_AT - _CHECKSUM_AT)
        if _checksum(head[4:], pixels.data) != head[:4]:
            raise damaged(blob.name, f"page {index} does not match its checksum")
        return _swap_red_and_blue(pixels)

    def _directory(self, index: int) -> bytes:
        at = self.offset(index)
        tags = self._tags(at)
        entries, values = struct.pack("<H", len(tags)), b""
        for code, (kind, value) in sorted(tags.items()):
            count = len(value) // _TYPE_BYTES[kind]
            if code == 270:  # it has a place of its own
                count, field = DESCRIPTION_BYTES, word(at + _DESCRIPTION_AT)
            elif len(value) <= 4:
                field = value
            else:
                field = word(at + self._link_at + 4 + len(values))
                values += value + bytes(len(value) % 2)
            entries += struct.pack("<HHI4s", code, kind, count, field)
        return (entries + word(0) + values).ljust(_CHECKSUM_AT, b"\0")

    def _tags(self, at: int) -> dict[int, tuple[int, bytes]]:
        width, height, channels, sample_bytes = self.header.form
        camera = {272: (_ASCII, self.header.camera + b"\0")} if self.header.camera else {}
        return camera | {
            256: (_LONG, word(width)),
            257: (_LONG, word(height)),
            258: _shorts(8 * sample_bytes, channels),  # BitsPerSample
            259: _shorts(1),  # no compression
            262: _shorts(1 if channels == 1 else 2),  # grey or RGB
            270: (_ASCII, b""),  # ImageDescription
            273: (_LONG, word(at + _PIXELS_AT)),  # StripOffsets
            277: _shorts(channels),
            278: (_LONG, word(height)),  # RowsPerStrip
            279: (_LONG, word(self._pixel_bytes)),  # StripByteCounts
            282: (_RATIONAL, word(1) * 2),  # square pixels,
            283: (_RATIONAL, word(1) * 2),
            296: _shorts(1),  # of no stated size
            305: (_ASCII, b"heattrail\0"),  # Software
            339: _shorts(3 if sample_bytes == 4 else 1, channels),  # float or unsigned
        }


def _checksum(description: bytes, pixels: memoryview) -> bytes:
    """The same CRC-32 as zlib's, at a fifth of its cost."""
    import imagecodecs  # here, since opening any file imports this module

    data = cast(bytes, pixels.cast("B"))  # it takes any buffer
    return word(imagecodecs.deflate_crc32(data, zlib.crc32(description)))


def _shorts(number: int, count: int = 1) -> tuple[int, bytes]:
    return _SHORT, struct.pack("<H", number) * count


def _swap_red_and_blue(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
