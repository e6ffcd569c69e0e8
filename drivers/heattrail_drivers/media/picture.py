"""One ordinary picture. Pillow reads it: unlike OpenCV, it tells the size first, and quietly."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFile

from heattrail import InputError
from heattrail.arrays import Array
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import check_size, damaged, decoding
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.media.jpeg import RESTART_INTERVAL, segments
from heattrail_drivers.media.orientation import Orientation
from heattrail_drivers.media.pixels import grey_or_bgr
from heattrail_drivers.source import MAX_PIXELS

# Pillow warns of odd metadata, which is not used, and of sizes that are refused here anyway.
warnings.filterwarnings("ignore", module=r"PIL\.")

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "WEBP")
_BLOCK_PX, _MAX_LOST_SHARE = 16, 0.05
_JPEG_END = b"\xff\xd9"
_PLAIN_JPEG = (
    "This JPEG holds no FLIR data, so it has no temperatures. Saving a picture again removes "
    "that data, and DJI's own format (H20T, XT S) is not read. Use the camera's original file, "
    "or export a float TIFF."
)


class PictureReader(Reader):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob.name)
        self._blob = blob

    def entries(self, start: int = 0) -> Iterator[Entry]:
        yield Entry(0, self._read)

    def close(self) -> None:
        self._blob.close()

    def _read(self) -> Picture:
        with decoding(self.name, "the picture"), self._open() as image:
            check_size(self.name, *image.size)
            is_jpeg = image.format in ("JPEG", "MPO")
            if not is_jpeg and getattr(image, "is_animated", False):
                raise InputError(f"{self.name} is an animation. Convert it to a video or a folder.")
            max_count = _max_count(image)
            pixels = grey_or_bgr(self._decode_jpeg(image) if is_jpeg else self._decode(image))
            if exif := image.info.get("exif"):
                pixels = Orientation.from_exif(exif).apply(pixels)
        note = _PLAIN_JPEG if is_jpeg else None
        return Picture(self.name, pixels, note=note, max_count=max_count)

    def _open(self) -> ImageFile.ImageFile:
        try:
            return Image.open(self._blob.stream(), formats=_FORMATS)
        except Image.DecompressionBombError:
            raise InputError(
                f"{self.name} claims a huge picture, and the limit is {MAX_PIXELS:,} pixels. "
                "If it is not damaged, scale it down."
            ) from None

    def _decode(self, image: ImageFile.ImageFile) -> Array:
        # Pillow would cut the first to 8 bits, and stretch the second: neither gives the counts.
        if image.format == "PNG" and self._blob.read(24, 1) == b"\x10":
            from heattrail_drivers.media.png import decode_png

            return decode_png(self.name, self._blob.read(0, self._blob.size))
        if image.format == "PPM" and image.mode == "I":
            offset, shape = image.tile[0].offset, (image.height, image.width)
            if self._blob.read(0, 2) == b"P5":
                return np.ndarray(shape, ">u2", self._blob.read(offset, 2 * shape[0] * shape[1]))
            numbers = self._blob.read(offset, 16 * shape[0] * shape[1]).split()
            return np.fromiter(map(int, numbers), np.uint16).reshape(shape)
        return _grey_or_rgb(image)

    def _decode_jpeg(self, image: ImageFile.ImageFile) -> Array:
        """Some cameras leave out the last bytes. They may cost part of the last row of blocks."""
        try:
            return _grey_or_rgb(image)
        except OSError:
            data = self._blob.read(0, self._blob.size)

        def ended_with(filling: bytes) -> Array:
            with Image.open(io.BytesIO(data + filling + _JPEG_END), formats=["JPEG"]) as mended:
                return _grey_or_rgb(mended)

        # A block without data comes out mid-grey, and one with made-up data does not, unless
        # the decoder waits for a restart marker.
        pixels = ended_with(b"")
        spare_px = int(_MAX_LOST_SHARE * image.height * image.width / _BLOCK_PX)
        left = max(image.width - spare_px - _BLOCK_PX, 0)
        needed = np.s_[-1, left : left + 8]
        if (pixels[needed] == 128).all():
            restarts = any(marker == RESTART_INTERVAL for marker, _, _ in segments(self._blob))
            if restarts or (ended_with(b"Z" * pixels.size)[needed] != 128).any():
                raise damaged(self.name, "the end of its picture is missing")
        return pixels


def _max_count(image: ImageFile.ImageFile) -> int | None:
    """A PGM's stated maximum, if it is a sensor's depth and not merely its brightest pixel."""
    stated = image.tile[0].args if image.format == "PPM" else None
    maximum = stated[-1] if isinstance(stated, tuple) else None
    return maximum if maximum in {2**bits - 1 for bits in range(9, 16)} else None


def _grey_or_rgb(image: Image.Image) -> Array:
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
