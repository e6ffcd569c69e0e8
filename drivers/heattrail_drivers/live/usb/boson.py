"""A Boson: video through its UVC node, and settings through its serial port."""

from __future__ import annotations

import binascii
import logging
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from heattrail import InputError
from heattrail_drivers.extras import require_extra
from heattrail_drivers.live.camera import CameraDown, Grab
from heattrail_drivers.live.usb.devices import VideoNode
from heattrail_drivers.live.usb.video import PlainCamera, VideoLink

USB_ID = "09cb:4007"
PICTURE_ROWS = {320: 256, 640: 512}  # by width
BAUD = 921_600
REPLY_WAIT_S = 0.5

# Function codes and values of the Boson SDK.
RUN_FFC, GET_GAIN_MODE, GET_TELEMETRY_LOCATION = 0x00050007, 0x00050015, 0x00040004
GET_TLINEAR, GET_USB_IR16_MODE = 0x003E0002, 0x000E000E
HIGH_GAIN, TLINEAR_OUTPUT = 0, 2
TOP, BOTTOM = 0, 1
KELVIN_PER_COUNT = 0.01  # in high gain
REPLY_HEAD = struct.Struct(">BIII")  # channel, sequence, function, status
CRC_START = 0x1D0F

NOT_LINEAR_NOTE = (
    "Temperatures need a radiometric Boson in high gain, with TLinear on and its USB IR16 mode "
    "set to TLinear. Set these with FLIR's Boson application, or give a calibration."
)


@dataclass(frozen=True, slots=True)
class BosonModes:
    is_linear: bool = False
    telemetry_location: int | None = None
    problem: str | None = None  # why they could not be read


class SerialControl:
    """The serial port of this very camera. Without one, nothing is known and video still works."""

    def __init__(self, node: VideoNode) -> None:
        self._lock = threading.Lock()
        self._boson: Any = None
        self._problem = "The Boson shows no serial port."
        try:
            if node.serial_port:
                self._boson = _connect(str(node.serial_port))
        except InputError as error:
            self._problem = str(error)
        except OSError:
            self._problem = f"{node.serial_port} will not open. Add this user to the group dialout."

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def settings(self) -> BosonModes:
        try:
            location = self._number(GET_TELEMETRY_LOCATION)
            modes = [self._number(code) for code in (GET_TLINEAR, GET_USB_IR16_MODE, GET_GAIN_MODE)]
        except InputError as error:
            return BosonModes(problem=f"Temperatures need the camera's settings. {error}")
        return BosonModes(modes == [1, TLINEAR_OUTPUT, HIGH_GAIN], location)

    def ask(self, function: int) -> bytes | None:
        """The reply's data, or None if the camera refuses."""
        if self._boson is None:
            raise InputError(self._problem)
        try:
            with self._lock:
                sent = self._boson._send_packet(function)
        except OSError:
            sent = b""
        # flirpy's own decoder hands on the data of refusals and of damaged replies.
        reply = bytes(self._boson._unstuff(sent[1:-1]))
        if len(reply) < REPLY_HEAD.size + 2 or binascii.crc_hqx(reply, CRC_START) != 0:
            raise CameraDown("The Boson's serial port does not answer. Close any program using it.")
        _, _, answered, status = REPLY_HEAD.unpack_from(reply)
        return reply[REPLY_HEAD.size : -2] if (answered, status) == (function, 0) else None

    def close(self) -> None:
        if self._boson is not None:
            with self._lock, suppress(OSError):
                self._boson.close()

    def _number(self, function: int) -> int | None:
        data = self.ask(function)
        return int.from_bytes(data, "big") if data else None


def _connect(port: str) -> Any:
    require_extra("cameras")
    from flirpy.camera.boson import Boson

    class QuietBoson(Boson):  # type: ignore[misc]
        def __init__(self) -> None:  # flirpy's would configure the whole process's logging
            self.command_count, self.cap = 0, None
            self.conn: Any = None
            self.logger = logging.getLogger(Boson.__module__)

        def receive(self) -> Any:  # flirpy's spins while it waits
            return self.conn.read_until(b"\xae")

    boson: Any = QuietBoson()
    boson.connect(port, BAUD)
    boson.conn.timeout = boson.conn.write_timeout = REPLY_WAIT_S
    return boson


class BosonCamera(PlainCamera):
    def __init__(self, node: VideoNode, size: str | None) -> None:
        pixel_format, (width, height) = node.mode(raw=True, size=size)
        rows = PICTURE_ROWS.get(width, height)
        if size is None and (width, rows) in node.formats[pixel_format]:
            height = rows
        self._control = SerialControl(node)
        try:
            settings = self._control.settings()
            super().__init__(node, VideoLink(node, pixel_format, (width, height)))
        except BaseException:
            self._control.close()
            raise
        # If the telemetry's end of the frame is unknown, both ends are left out.
        extra, location = max(height - rows, 0), settings.telemetry_location
        self._rows = slice(0 if location == BOTTOM else extra, height if location == TOP else rows)
        if settings.is_linear:
            self.facts = replace(self.facts, scale=KELVIN_PER_COUNT, note=None)
        else:
            self.facts = replace(self.facts, note=settings.problem or NOT_LINEAR_NOTE)

    def grab(self, timeout_s: float) -> Grab | None:
        grab = super().grab(timeout_s)
        return grab and replace(grab, pixels=grab.pixels[self._rows])

    def trigger_ffc(self) -> None:
        if self._control.ask(RUN_FFC) is None:
            raise InputError("The Boson refused the flat-field command. Try again in a moment.")

    def close(self) -> None:
        super().close()
        self._control.close()
