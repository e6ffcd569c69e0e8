"""The FFF container that a radiometric JPEG carries in its APP1 segments."""

from __future__ import annotations

from heattrail_drivers.files.blob import Blob, MemoryBlob
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.flir.container import read_container
from heattrail_drivers.media.jpeg import APP1, segments

_TAG = b"FLIR\0"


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
