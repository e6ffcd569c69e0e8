"""Chooses a file's reader by its content. A reader's libraries load only when it is chosen."""

from __future__ import annotations

import re
from contextlib import closing, suppress
from functools import partial

from heattrail import InputError
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.location import Location
from heattrail_drivers.files.reader import Reader
from heattrail_drivers.flir.container import MAGIC, unwrap
from heattrail_drivers.flir.sequence import FlirReader
from heattrail_drivers.media.jpeg import exif_of
from heattrail_drivers.media.orientation import Orientation
from heattrail_drivers.recorder.layout import is_recording
from heattrail_drivers.recorder.replay import ReplayReader

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|BM|RIFF....WEBP|P[1-6]\s", re.DOTALL)


def open_reader(location: Location) -> Reader:
    if location.is_folder():
        from heattrail_drivers.files.folder import FolderReader

        return FolderReader(location, partial(_open_file, in_folder=True))
    return _open_file(location)


def extent(location: Location) -> object:
    """It changes as a recording grows or is replaced, and costs little to find."""
    if location.is_folder():
        from heattrail_drivers.files.folder import find_pictures

        return frozenset(find_pictures(location)[1])
    size = location.size()
    folder, name = location.followed().split()
    if name.lower().endswith((".tif", ".tiff")):
        with suppress(InputError):  # a file may be readable where its folder is not
            stem = re.sub(r"(\.part[0-9]+)?\.\w+$", ".part", name)
            size += sum(folder.child(n).size() for n in folder.list_folder() if n.startswith(stem))
    return size, location.changed_ns()


def _open_file(location: Location, *, in_folder: bool = False) -> Reader:
    blob = location.open()
    try:
        if not is_recording(blob):
            return _reader(blob)
        if in_folder:
            raise InputError(
                f"{location.name} is a recording, and a folder is played as pictures. "
                "Name the recording's first file."
            )
        return ReplayReader(location, blob)
    except BaseException:
        blob.close()
        raise


def _reader(blob: Blob) -> Reader:
    head = blob.read(0, 12)
    if head.startswith(MAGIC):
        return FlirReader(blob)
    if head.startswith(b"AFF\0"):
        raise InputError(
            f"{blob.name} is in FLIR's old AFF format, which cannot be read. "
            "Export it from FLIR's software as a current SEQ or a TIFF stack."
        )
    if head.startswith(b"\x1f\x8b"):
        from heattrail_drivers.media.cptv import CptvReader

        return CptvReader(blob)
    if head.startswith(_TIFF):
        from heattrail_drivers.media.tiff import TiffReader

        return TiffReader(blob)
    if head.startswith(b"\xff\xd8\xff") and (wrapped := unwrap(blob)):
        with closing(blob):
            return FlirReader(wrapped, Orientation.from_exif(exif_of(blob)))
    # Only its name tells a bare MJPEG stream from a JPEG with further pictures attached.
    if _PICTURE.match(head) and not blob.name.lower().endswith((".mjpg", ".mjpeg")):
        from heattrail_drivers.media.picture import PictureReader

        return PictureReader(blob)
    from heattrail_drivers.media.video import VideoReader

    return VideoReader(blob)
