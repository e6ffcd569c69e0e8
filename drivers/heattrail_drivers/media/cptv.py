"""CPTV, the format of the Cacophony Project's wildlife cameras, decoded by their own library."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial
from typing import Any

import cptv
import numpy as np

from heattrail import InputError, LinearCalibration
from heattrail.arrays import Array
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import damaged, decoding
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.files.timeline import Timeline

LEPTON_FPS = 9.0  # of the oldest files, which state no rate
MAX_SIDE_PX = 1280  # the library keeps tables of 32 bytes a pixel
RAW_COUNT_LIMIT = 1 << 14  # raw Lepton counts stay below this; as centikelvin it is −109 °C
SHUTTER_SETTLING = timedelta(seconds=1)
_MILLISECOND = timedelta(milliseconds=1)


class CptvReader(Reader):
    """Each frame is stored as a difference from the one before, so reading starts at the first."""

    def __init__(self, blob: Blob) -> None:
        super().__init__(blob.name)
        self._blob = blob
        self._is_cut_off = self._check_archive()
        header = self._open()
        width, height = header.x_resolution, header.y_resolution
        if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
            raise damaged(
                self.name, f"it claims {width}×{height} pixels, and a side's limit is {MAX_SIDE_PX}"
            )
        self.nominal_fps = float(header.fps or LEPTON_FPS)
        self._model = header.model
        names = [name for name in (header.brand, header.model) if name]
        with decoding(self.name, "its camera's name"):
            self._camera = b" ".join(names).decode() or None
        # A camera whose clock was never set starts in 1970.
        self._start: datetime | None = header.timestamp if header.timestamp.year > 1970 else None

    def entries(self, start: int = 0) -> Iterator[Entry]:
        timeline = Timeline(self.nominal_fps)
        background: Array | None = None
        calibration: LinearCalibration | None = None
        last_ffc: timedelta | None = None
        index = 0
        for frame in self._frames():
            if frame.background_frame:  # the camera's idea of the empty scene, from no one moment
                background = frame.pix
                continue
            if index == 0:
                calibration, last_ffc = self._calibration(frame.pix), frame.last_ffc_time
            stated_s = Fraction(frame.time_on // _MILLISECOND, 1000) if frame.time_on else None
            time_s = timeline.advance(stated_s)
            in_ffc = bool(frame.last_ffc_time) and (
                frame.last_ffc_time != last_ffc
                or abs(frame.time_on - frame.last_ffc_time) < SHUTTER_SETTLING
            )
            picture = partial(
                Picture,
                self.name,
                frame.pix,
                camera=self._camera,
                stored=calibration,
                background=background,
            )
            with decoding(self.name, "its clock time"):
                recorded_at = self._start and self._start + timedelta(seconds=time_s)
            yield Entry(index, picture, Fraction(time_s), recorded_at, in_ffc)
            index, last_ffc = index + 1, frame.last_ffc_time
        if self._is_cut_off:
            self._warn_cut_off(index)

    def close(self) -> None:
        self._blob.close()

    def _check_archive(self) -> bool:
        """Whether the file is cut off, which the library passes over in silence.

        The only checksum is at the end, and one wrong byte spoils every later frame.
        """
        try:
            with gzip.GzipFile(fileobj=self._blob.stream()) as archive:
                if archive.read(4) != b"CPTV":
                    raise InputError(f"{self.name} is a gzip file and no CPTV. Unpack it first.")
                while archive.read(1 << 20):
                    pass
        except EOFError:
            return True
        except (gzip.BadGzipFile, zlib.error):
            raise damaged(self.name, "its compressed data fail their check") from None
        return False

    def _open(self) -> Any:
        with decoding(self.name, "its CPTV header"):
            return cptv.CPTVReader(self._blob.stream())

    def _frames(self) -> Iterator[Any]:
        with decoding(self.name, "a CPTV frame"):
            try:
                yield from self._open()
            except EOFError:
                self._is_cut_off = True

    def _calibration(self, pixels: Array) -> LinearCalibration | None:
        """A Lepton 3.5 gives centikelvin, unless its radiometry is off. A Lepton 3 never does."""
        if self._model == b"lepton3.5" and np.median(pixels) >= RAW_COUNT_LIMIT:
            return LinearCalibration(0.01)
        return None
