"""Whole frames from a GigE Vision camera."""

from __future__ import annotations

import logging
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from ipaddress import IPv4Address

import numpy as np
import telegenic

from heattrail import InputError
from heattrail.arrays import Array
from heattrail.radiometry.calibration import MAX_14_BIT_COUNT
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera, CameraDown, Grab
from heattrail_drivers.live.gige import picture, radiometry
from heattrail_drivers.live.gige.device import GigeDevice, model_name, translated_errors
from heattrail_drivers.live.gige.parameters import GigeParameters

log = logging.getLogger("heattrail_drivers")

SOCKET_BUFFER_BYTES = 8 << 20  # a frame comes as one burst; this holds several of 640×480
FRAME_BUFFERS = 16  # half a second at 30 Hz, for when the reader is held up
FIRST_FRAME_S = 3.0  # longer than a flat-field correction
NEW_FORMAT_S = 8.0  # an A320 is silent for seconds after its IRFormat changes
# The wrong order turns a step of one count into 256, so real pictures differ by far more.
CLEARLY_ROUGHER = 4
SAMPLED_ROWS = 32


def check(address: Address) -> None:
    GigeParameters.parse(address)


def open_camera(address: Address) -> Camera:
    parameters = GigeParameters.parse(address)
    device = GigeDevice(address)
    with ExitStack() as on_failure, translated_errors(device.name):
        on_failure.callback(device.close)
        camera = GigeCamera(device, parameters)
        on_failure.callback(camera.close)
        camera.await_first_frame()
        on_failure.pop_all()
    return camera


class GigeCamera(Camera):
    def __init__(self, device: GigeDevice, parameters: GigeParameters) -> None:
        self._device = device
        picture.set_format(device)
        facts = radiometry.switch_on(device, parameters.output)
        wanted = parameters.frame_rate
        fps = picture.set_frame_rate(device, wanted) if wanted else picture.frame_rate(device)
        self._is_ax5 = picture.is_ax5(device)
        is_14_bit = self._is_ax5 or device.text("PixelFormat") == "Mono14"
        max_count = MAX_14_BIT_COUNT if is_14_bit else None
        self.facts = replace(facts, model=model_name(device.info), fps=fps, max_count=max_count)
        self._first_row = int(picture.has_header_row(device))
        self._byte_order = None if parameters.byte_order == "auto" else parameters.byte_order
        self._first: Grab | None = None
        self._broken_frames = 0
        self._warned = False
        self._acquisition = device.link.start_acquisition(
            n_buffers=FRAME_BUFFERS,
            packet_size=None if parameters.packet_size is None else int(parameters.packet_size),
            packet_delay=self._ticks(parameters.packet_delay_us),
            stream_socket={"recv_buffer": SOCKET_BUFFER_BYTES},
        )

    def await_first_frame(self) -> None:
        wait_s = NEW_FORMAT_S if "IRFormat" in self._device.changed else FIRST_FRAME_S
        self._first = self.grab(wait_s + 1 / (self.facts.fps or 1))
        if self._first is None:
            raise CameraDown(f"{self._device.name} answers, but {self._why_no_frame()}")

    def grab(self, timeout_s: float) -> Grab | None:
        if first := self._first:
            self._first = None
            return first
        deadline_s = time.monotonic() + timeout_s
        while True:
            frame = self._acquisition.wait_for(max(0.0, deadline_s - time.monotonic()))
            if frame is None and not self._device.link.is_connected():
                raise CameraDown(f"{self._device.name} stopped answering.")
            grabbed = frame and self._whole(frame)
            self._note_losses()
            if grabbed or time.monotonic() >= deadline_s:
                return grabbed

    def trigger_ffc(self) -> None:
        with translated_errors(self._device.name):
            if not self._device.has("NUCAction"):
                super().trigger_ffc()
            self._device.link.execute("NUCAction")

    def close(self) -> None:
        with suppress(telegenic.CameraError, telegenic.GenicamError):
            self._acquisition.stop()
        self._device.close()

    def _ticks(self, delay_us: float | None) -> int | None:
        if delay_us is None:
            return None
        ticks_per_s = self._device.number("GevTimestampTickFrequency")
        if not ticks_per_s:
            raise InputError(f"{self._device.name} has no clock. Leave out packet_delay_us.")
        return round(delay_us * ticks_per_s / 1e6)

    def _whole(self, frame: telegenic.Frame) -> Grab | None:
        count = frame.width * frame.height
        if frame.is_complete and frame.bits_per_pixel != 16:
            raise InputError(
                f"{self._device.name} sends {frame.pixel_format} although it is set to 14 or 16 "
                "bits. Restart it."
            )
        # The holes in an incomplete frame hold an older frame's pixels.
        if not (frame.is_complete and 0 < 2 * count <= frame.received_size):
            self._broken_frames += 1
            return None
        as_little = np.frombuffer(frame.data(), "<u2", count).reshape(frame.height, frame.width)
        clock_s = frame.timestamp_ns / 1e9 if frame.timestamp_ticks and frame.timestamp_ns else None
        return Grab(self._counts(as_little[self._first_row :]), clock_s)

    def _counts(self, as_little: Array) -> Array:
        self._byte_order = self._byte_order or evident_order(as_little)
        counts = as_little.view(">u2" if self._byte_order == "big" else "<u2").astype(np.uint16)
        if self._is_ax5:
            counts &= MAX_14_BIT_COUNT  # it may set the two bits above
        return counts

    def _note_losses(self) -> None:
        stats = self._acquisition.stats()
        never_seen = stats.missing_frames + stats.underruns + stats.frames_dropped
        self.incomplete_frames = self._broken_frames + never_seen
        if stats.socket_drops and not self._warned:
            self._warned = True
            log.warning(
                "%s loses packets because the socket buffer is too small. Run `sudo sysctl -w "
                "net.core.rmem_max=%d`, or spread the packets out with packet_delay_us.",
                self._device.name,
                SOCKET_BUFFER_BYTES,
            )

    def _why_no_frame(self) -> str:
        if self.incomplete_frames:
            return (
                f"all {self.incomplete_frames} frames lost packets. Raise net.core.rmem_max, "
                "set packet_delay_us, or lower packet_size."
            )
        ours = IPv4Address(self._acquisition.local_addr().rpartition(":")[0])
        self._device.link.invalidate_caches()
        stated = self._device.number("GevSCDA")
        if stated is not None and (theirs := IPv4Address(int(stated) % 2**32)) != ours:
            return f"streams to {theirs} and not to {ours}. Restart it, or update its firmware."
        return (
            f"sends no frames to {ours}. Let its UDP packets through the firewall, try "
            "packet_size=1400, and check that it awaits no trigger."
        )


def evident_order(as_little: Array) -> str | None:
    """The order in which neighbours resemble each other, or None if this picture cannot tell.

    GigE Vision's pixels are little-endian, but some cameras, such as the A320G, swap them.
    """
    rows = as_little[:: max(1, len(as_little) // SAMPLED_ROWS)]
    little, big = _roughness(rows), _roughness(rows.byteswap())
    if big > CLEARLY_ROUGHER * little:
        return "little"
    return "big" if little > CLEARLY_ROUGHER * big else None


def _roughness(rows: Array) -> int:
    """Steps are taken modulo 2¹⁶, so that a few saturated pixels cannot decide."""
    return int(np.abs(np.diff(rows).view(np.int16), dtype=np.int64).sum())
