"""A Tau 2 on a TeAx ThermalCapture grabber, through flirpy."""

from __future__ import annotations

import binascii
import struct
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from heattrail import InputError
from heattrail.radiometry.calibration import MAX_14_BIT_COUNT
from heattrail_drivers.extras import require_extra
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera, CameraDown, CameraFacts, Grab
from heattrail_drivers.live.usb import devices
from heattrail_drivers.live.usb.read_thread import ReadThread

HOST, MODEL = "tau", "Tau 2 on a TeAx grabber"
USB_ID = "0403:6010"  # FTDI's FT2232H, which many other devices use too
BRANDS = ("teax", "thermalcapture", "thermalgrabber")
WIDTH, HEIGHT = 640, 512

# Function codes of the Tau 2's serial protocol, and TLinear's sub-commands.
GAIN_MODE, DO_FFC, TLINEAR = 0x0A, 0x0C, 0x8E
FIXED_GAINS = (b"\x00\x01", b"\x00\x02")  # low, high; a gain that switches might change the scale
ENABLED, RESOLUTION = b"\x00\x40", b"\x00\x10"
KELVIN_PER_COUNT = {b"\x00\x00": 0.4, b"\x00\x01": 0.04}  # by resolution
REPLY_HEAD_BYTES = 8

NOT_LINEAR_NOTE = (
    "Temperatures need a radiometric Tau with TLinear on, in high or low gain only. "
    "Set these with FLIR's or TeAx's application, or give a calibration."
)


def discover() -> list[dict[str, Any]]:
    return [{"source": f"usb://{HOST}", "model": MODEL}] if any(_chips().values()) else []


def probe(address: Address) -> dict[str, Any]:
    return {"model": MODEL, "usb_id": USB_ID, "port": _lone_grabber(address)}


def _chips() -> dict[str, bool]:
    """For the socket of each FT2232H, whether the device names itself a grabber."""
    names = {
        folder.name: " ".join(devices.attribute(folder, key) for key in ("manufacturer", "product"))
        for folder in (devices.SYS / "bus/usb/devices").glob("*")
        if devices.usb_id(folder) == USB_ID
    }
    return {port: any(brand in name.lower() for brand in BRANDS) for port, name in names.items()}


def _lone_grabber(address: Address) -> str:
    """flirpy resets the first such chip that it finds, whatever device that is."""
    address.parameters({})
    chips, named_port = _chips(), address.path.strip("/")
    if not chips:
        raise CameraDown(f"No TeAx grabber is attached (USB ID {USB_ID}).")
    if len(chips) > 1:
        raise InputError(f"Several devices have the grabber's USB ID, {USB_ID}. Unplug the others.")
    ((port, is_branded),) = chips.items()
    if not (port == named_port if named_port else is_branded):
        raise CameraDown(
            f"No grabber is known to be attached. The device at {port} has a grabber's USB ID: "
            f"if it is one, give usb://{HOST}/{port}."
        )
    return port


class TauCamera(Camera):
    def __init__(self, address: Address) -> None:
        _lone_grabber(address)
        require_extra("cameras")
        from flirpy.camera.tau import TeaxGrabber

        self._ffc_wanted = threading.Event()
        try:
            self._grabber = TeaxGrabber(width=WIDTH, height=HEIGHT)  # its defaults are swapped
        except (OSError, ValueError) as error:
            raise CameraDown(
                f"The TeAx grabber will not open: {error}. It needs libusb, and a udev rule."
            ) from None
        if self._grabber.dev is None:
            raise CameraDown("libusb cannot see the TeAx grabber. Check access to /dev/bus/usb.")
        scale = self._scale()
        self.facts = CameraFacts(
            MODEL, scale=scale, note=None if scale else NOT_LINEAR_NOTE, max_count=MAX_14_BIT_COUNT
        )
        self._reader = ReadThread(self._read, self._grabber.close)

    def grab(self, timeout_s: float) -> Grab | None:
        return self._reader.take(timeout_s)

    def trigger_ffc(self) -> None:
        self._ffc_wanted.set()

    def close(self) -> None:
        self._reader.close()

    def _scale(self) -> float | None:
        is_linear = self._ask(TLINEAR, ENABLED, 2) == b"\x00\x01"
        if not is_linear or self._ask(GAIN_MODE, b"", 2) not in FIXED_GAINS:
            return None
        return KELVIN_PER_COUNT.get(self._ask(TLINEAR, RESOLUTION, 2) or b"")

    def _read(self) -> Grab | None:
        if self._ffc_wanted.is_set():  # sent from here, as frames and replies share one stream
            self._ffc_wanted.clear()
            self._ask(DO_FFC, b"", 0)
        try:
            pixels = self._grabber.grab(to_temperature=False, retries=1)
        except OSError as error:
            raise CameraDown(f"The TeAx grabber stopped sending: {error}.") from None
        except (TypeError, ValueError, IndexError):  # how flirpy fails on a short or odd frame
            pixels = None
        if pixels is None or pixels.shape != (HEIGHT, WIDTH):
            self.incomplete_frames += 1
            return None
        return Grab(pixels.astype(np.uint16))

    def _ask(self, function: int, argument: bytes, reply_bytes: int) -> bytes | None:
        """The data of a sound reply, else None. flirpy's own reader checks no CRC."""
        from flirpy.camera.tau_config import code

        with suppress(OSError):
            self._grabber._send_packet(code(function, len(argument), reply_bytes), argument)
            reply = bytes(self._grabber._receive_data(REPLY_HEAD_BYTES + reply_bytes + 2))
            head = struct.pack(">BxxBH", 0x6E, function, reply_bytes)  # with status 0
            if reply.startswith(head) and binascii.crc_hqx(reply, 0) == 0:
                return reply[REPLY_HEAD_BYTES:-2]
        return None
