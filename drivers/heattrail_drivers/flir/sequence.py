"""FFF containers back to back, which is all that SEQ and CSQ files are."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial

from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import damaged
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.flir.camera_info import CameraInfo, read_camera_info
from heattrail_drivers.flir.container import MAGIC, Record, read_container
from heattrail_drivers.flir.image import is_whole, read_counts
from heattrail_drivers.media.orientation import Orientation

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SCAN_BYTES = 1 << 16


class FlirReader(Reader):
    """Steps from header to header, since the marker also occurs among the pixels."""

    def __init__(self, blob: Blob, orientation: Orientation | None = None) -> None:
        super().__init__(blob.name)
        self._blob, self._orientation = blob, orientation or Orientation()
        if (first := self._frame_at(0)) is None:
            raise damaged(self.name, "its first frame lacks a whole thermal picture or calibration")
        self.nominal_fps = float(first[1].nominal_fps or self.nominal_fps)

    def entries(self, start: int = 0) -> Iterator[Entry]:
        position, index, size = 0, 0, self._blob.size
        frame_bytes = 0
        while position < size:
            if (frame := self._frame_at(position)) is None:
                position = self._recover(position, index, frame_bytes)
                continue
            image, info, end = frame
            read = partial(self._read, image, info)
            if info.unix_ms is None:
                yield Entry(index, read)
            else:
                recorded_at = _EPOCH + timedelta(milliseconds=info.unix_ms)
                yield Entry(index, read, Fraction(info.unix_ms, 1000), recorded_at)
            position, index, frame_bytes = end, index + 1, end - position

    def close(self) -> None:
        self._blob.close()

    def _read(self, image: Record, info: CameraInfo) -> Picture:
        counts = self._orientation.apply(read_counts(self._blob, image))
        return Picture(self.name, counts, info.constants, info.model)

    def _frame_at(self, position: int) -> tuple[Record, CameraInfo, int] | None:
        """A whole frame's picture and settings, and where to look for the next frame."""
        container = read_container(self._blob, position)
        if container is None or container.image is None or container.camera_info is None:
            return None
        info = read_camera_info(self._blob, container.camera_info)
        if info is None or not is_whole(self._blob, container.image):
            return None
        if container.end <= self._blob.size:
            return container.image, info, container.end
        # Some other record is cut off, or its slot is damaged and more frames follow.
        return container.image, info, container.image.end

    def _recover(self, position: int, index: int, frame_bytes: int) -> int:
        """Where the next whole frame starts, or the file's size. Only padding passes unreported."""
        size = self._blob.size
        claimed = read_container(self._blob, position)
        if claimed and size < claimed.end <= position + 2 * frame_bytes:
            self._warn_cut_off(index)  # an ordinary last frame: its pixels are not searched
            return size
        found, only_padding = self._scan(position)
        if not only_padding and found == size:
            self._warn_cut_off(index)
        elif not only_padding:
            self._warn_once(
                f"is damaged after frame {index - 1}: {found - position:,} bytes hold no whole "
                "frame, and are skipped."
            )
        return found

    def _scan(self, start: int) -> tuple[int, bool]:
        only_padding = True
        for offset in range(start, self._blob.size, _SCAN_BYTES):
            block = self._blob.read(offset, _SCAN_BYTES + len(MAGIC) - 1)
            if len(block) < min(_SCAN_BYTES, self._blob.size - offset):
                return self._blob.size, False  # it shrank while open
            at = block.find(MAGIC)
            while at >= 0:
                if self._frame_at(offset + at):
                    return offset + at, only_padding and _is_padding(block[:at])
                at = block.find(MAGIC, at + 1)
            only_padding = only_padding and _is_padding(block[:_SCAN_BYTES])
        return self._blob.size, only_padding


def _is_padding(data: bytes) -> bool:
    return not data.strip(b"\0\xff")
