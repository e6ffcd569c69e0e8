"""pipe://: bare 16-bit frames from standard input, a named pipe or a file."""

from __future__ import annotations

import logging
import os
import re
import select
import stat
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera, CameraDown, CameraFacts, Grab
from heattrail_drivers.source import MAX_PIXELS

log = logging.getLogger(__name__)

PARAMETERS = {"size": "WIDTHxHEIGHT", "byte_order": "little|big"}
PIXEL_TYPES = {"little": "<u2", "big": ">u2"}
STANDARD_INPUT = 0
_SIZE = re.compile(r"\s*([0-9]{1,9})\s*[xX×]\s*([0-9]{1,9})\s*")


@dataclass(frozen=True, slots=True)
class PipeAddress:
    path: Path | None  # None for standard input
    width: int
    height: int
    byte_order: str

    @classmethod
    def at(cls, address: Address) -> PipeAddress:
        place = unquote(address.authority + address.path)
        if address.user is not None or not place or "\0" in place:
            raise InputError(
                "Give pipe://-?size=640x480 for standard input, or pipe:///PATH?size=640x480 "
                "for a named pipe or file. Write an @ in the path as %40."
            )
        given = address.parameters(PARAMETERS)
        if not (size := _SIZE.fullmatch(given.get("size", ""))):
            raise InputError(f"{address.name} needs the size of its frames, as in ?size=640x480.")
        width, height = int(size[1]), int(size[2])
        if not 0 < width * height <= MAX_PIXELS:
            raise InputError(f"size={width}x{height} must make 1 to {MAX_PIXELS:,} pixels.")
        byte_order = given.get("byte_order", "little").lower()
        if byte_order not in PIXEL_TYPES:
            raise InputError(f"byte_order is little or big, not {byte_order[:40]!r}.")
        return cls(None if place in ("-", "-/") else Path(place), width, height, byte_order)

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    def kind(self) -> str:
        """Found without opening it, which would wake a waiting writer and then cut it off."""
        try:
            mode = (self.path.stat() if self.path else os.fstat(STANDARD_INPUT)).st_mode
        except FileNotFoundError:
            raise CameraDown(f"{self.name} does not exist. Make it with mkfifo.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None
        if stat.S_ISREG(mode):
            return "file"
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            return "pipe"
        is_terminal = self.path is None and os.isatty(STANDARD_INPUT)
        raise InputError(
            f"No frames can come from {self.name}: it is "
            f"{'a terminal' if is_terminal else 'neither a pipe nor a file'}. "
            "Pipe them in, as in GRABBER | heattrail track 'pipe://-?size=640x480'."
        )

    def open(self) -> int:
        try:
            if self.path is None:
                return os.dup(STANDARD_INPUT)
            return os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)  # waits for no writer
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None


class PipeCamera(Camera):
    can_wait = True

    def __init__(self, pipe: PipeAddress) -> None:
        self.facts = CameraFacts(note="A pipe carries bare counts. Give a scale or a calibration.")
        self._pipe = pipe
        self.may_be_live = pipe.kind() == "pipe"
        self._descriptor: int | None = pipe.open()
        self._poller = select.poll()
        self._poller.register(self._descriptor, select.POLLIN)
        self._bytes = bytearray(pipe.width * pipe.height * 2)
        self._filled = 0  # a part of a frame is kept from one grab to the next

    def grab(self, timeout_s: float) -> Grab | None:
        deadline_s = time.monotonic() + timeout_s
        while self._filled < len(self._bytes):
            if self._descriptor is None:
                raise EOFError
            if not self._poller.poll(max(0.0, deadline_s - time.monotonic()) * 1000):
                return None
            try:
                count = os.readv(self._descriptor, [memoryview(self._bytes)[self._filled :]])
            except BlockingIOError:  # a new writer came between the poll and the read
                continue
            except OSError as error:
                raise CameraDown(f"Cannot read {self._pipe.name}: {error.strerror}.") from None
            self._filled += count
            if count == 0:
                self._end()
        self._filled = 0
        sent = np.frombuffer(self._bytes, PIXEL_TYPES[self._pipe.byte_order])
        return Grab(sent.astype(np.uint16).reshape(self._pipe.height, self._pipe.width))

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def _end(self) -> None:
        if self._filled:
            self.incomplete_frames += 1
            log.warning(
                f"The last frame from {self._pipe.name} is cut off, at {self._filled:,} of "
                f"{len(self._bytes):,} bytes, and is left out. "
                f"Check that size={self._pipe.width}x{self._pipe.height} is right."
            )
        self.close()


def open_camera(address: Address) -> Camera:
    return PipeCamera(PipeAddress.at(address))


def check(address: Address) -> None:
    PipeAddress.at(address)


def probe(address: Address) -> dict[str, Any]:
    pipe = PipeAddress.at(address)
    return {
        "kind": pipe.kind(),
        "width": pipe.width,
        "height": pipe.height,
        "byte_order": pipe.byte_order,
    }
