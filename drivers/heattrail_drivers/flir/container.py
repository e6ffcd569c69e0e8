"""The FFF container (a header, an index and records), and the JPEG that may carry one."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from heattrail_drivers.files.blob import Blob, MemoryBlob
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.media.jpeg import APP1, segments

MAGIC = b"FFF\0"
_HEADER_BYTES, _SLOT_BYTES = 64, 32
_MAX_SLOTS = 1024  # cameras write a few dozen
_IMAGE, _CAMERA_INFO = 0x01, 0x20
_TAG = b"FLIR\0"


@dataclass(frozen=True, slots=True)
class Record:
    subtype: int
    offset: int  # in the file
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


@dataclass(frozen=True, slots=True)
class Container:
    """As its index claims it: any part may lie beyond the end of the file."""

    end: int
    image: Record | None
    camera_info: Record | None


def read_container(blob: Blob, start: int) -> Container | None:
    """None unless a valid header and its whole index are at `start`."""
    header = blob.read(start, _HEADER_BYTES)
    if len(header) < _HEADER_BYTES or not header.startswith(MAGIC):
        return None
    for order in "<>":
        version, index_at, slots = struct.unpack_from(order + "III", header, 0x14)
        if 100 <= version < 200 and index_at >= 32 and 0 < slots <= _MAX_SLOTS:
            break
    else:
        return None
    index = blob.read(start + index_at, slots * _SLOT_BYTES)
    if len(index) < slots * _SLOT_BYTES:
        return None
    end, records = index_at + len(index), dict[int, Record]()
    for kind, subtype, offset, length in struct.iter_unpack(order + "HH8xII12x", index):
        if kind and length:
            end = max(end, offset + length)  # slots are not in file order
            if kind in (_IMAGE, _CAMERA_INFO):
                records.setdefault(kind, Record(subtype, start + offset, length))
    return Container(start + end, records.get(_IMAGE), records.get(_CAMERA_INFO))


def record_order(record: bytes) -> str | None:
    """A record has a byte order of its own: the one in which it starts with 2."""
    return {b"\2\0": "<", b"\0\2": ">"}.get(record[:2])


def unwrap(jpeg: Blob) -> MemoryBlob | None:
    """None for a JPEG without counts: a plain one, or a FLIR camera's visible-light photo."""
    chunks, last = dict[int, bytes](), 0
    for marker, offset, length in segments(jpeg):
        if marker == APP1 and length >= 8 and jpeg.read(offset, len(_TAG)) == _TAG:
            body = jpeg.read(offset, length)
            if len(body) < length:
                raise damaged(jpeg.name, "it ends within its FLIR data")
            chunks.setdefault(body[6], body[8:])
            last = max(last, body[7])
    if not chunks:
        return None
    if missing := set(range(last + 1)) - set(chunks):
        raise damaged(jpeg.name, f"part {min(missing) + 1} of its {last + 1} FLIR parts is missing")
    wrapped = MemoryBlob(jpeg.name, b"".join(chunks[number] for number in range(last + 1)))
    container = read_container(wrapped, 0)
    if container is None:
        raise damaged(jpeg.name, "its FLIR data has no valid header")
    return wrapped if container.image else None
