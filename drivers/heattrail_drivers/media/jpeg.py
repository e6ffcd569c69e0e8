"""The segments that open a JPEG or JPEG-LS picture."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from heattrail_drivers.files.blob import Blob

APP1, RESTART_INTERVAL = 0xE1, 0xDD
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, 0xD9
_START_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_MAX_SEGMENTS = 4096


def segments(blob: Blob) -> Iterator[tuple[int, int, int]]:
    """Marker, offset and length of each body, up to the scan or to where the structure breaks."""
    position = 2
    for _ in range(_MAX_SEGMENTS):
        if len(head := blob.read(position, 4)) < 4:
            return
        lead, marker, length = struct.unpack(">BBH", head)
        if lead != 0xFF or marker in (_START_OF_SCAN, _END_OF_IMAGE):
            return
        if marker == 0xFF:  # a fill byte
            position += 1
            continue
        yield marker, position + 4, max(length - 2, 0)
        position += 2 + length


def claimed_shape(blob: Blob) -> tuple[int, int, int] | None:
    """Height, width and channels."""
    for marker, offset, _ in segments(blob):
        if marker in _START_OF_FRAME and len(body := blob.read(offset, 6)) == 6:
            return struct.unpack(">xHHB", body)
    return None


def exif_of(blob: Blob) -> bytes:
    for marker, offset, length in segments(blob):
        if marker == APP1 and blob.read(offset, 4) == b"Exif":
            return blob.read(offset, length)
    return b""
