"""Frames from a video node, through OpenCV's Video4Linux back end."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail import InputError
from heattrail_drivers.live.camera import Camera, CameraDown, CameraFacts, Grab
from heattrail_drivers.live.usb.devices import Y16, VideoNode
from heattrail_drivers.live.usb.read_thread import ReadThread
from heattrail_drivers.live.usb.v4l2 import Size

COLOR_NOTE = (
    "This is the camera's display picture, which holds no temperatures. "
    "For those, use format=y16 or, on a FLIR T-series camera, flir://."
)
COUNTS_NOTE = (
    "The camera does not say what its counts mean. "
    "If they are linear in temperature, give scale in kelvin per count; else give a calibration."
)


class VideoLink:
    """Whole frames as the camera sends them, telemetry included."""

    def __init__(
        self, node: VideoNode, pixel_format: str, size: Size, *, raw: bool = False
    ) -> None:
        self.is_raw = raw or pixel_format == Y16  # then each pixel is two bytes, as sent
        self.incomplete_frames = 0
        self._node, self._size = node, size
        self._capture = cv2.VideoCapture(str(node.path), cv2.CAP_V4L2)
        try:
            self._ask_for(pixel_format)
        except BaseException:
            self._capture.release()
            raise
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if fps > 0 else None
        self._reader = ReadThread(self._read, self._capture.release)

    def grab(self, timeout_s: float) -> Grab | None:
        return self._reader.take(timeout_s)

    def close(self) -> None:
        self._reader.close()

    def _ask_for(self, pixel_format: str) -> None:
        width, height = self._size
        settings = {
            cv2.CAP_PROP_FOURCC: int.from_bytes(pixel_format.encode(), "little"),
            cv2.CAP_PROP_FRAME_WIDTH: width,
            cv2.CAP_PROP_FRAME_HEIGHT: height,
            cv2.CAP_PROP_CONVERT_RGB: int(not self.is_raw),  # last: a new format can reset it
        }
        if self._capture.isOpened():
            for setting, value in settings.items():
                self._capture.set(setting, value)
        if not self._capture.isOpened():
            raise CameraDown(f"{self._node.path} will not open. Close any program that uses it.")
        # A driver that cannot oblige picks something near, and reports success.
        if any(self._capture.get(setting) != value for setting, value in settings.items()):
            raise InputError(
                f"{self._node.model} did not take {pixel_format.strip()} at {width}x{height}. "
                "Give another size or format; `heattrail probe` lists them."
            )

    def _read(self) -> Grab | None:
        try:
            succeeded, pixels = self._capture.read()
        except cv2.error:
            succeeded = False
        if not succeeded:
            raise CameraDown(f"{self._node.model} stopped sending. Check its cable and power.")
        width, height = self._size
        if pixels.nbytes != width * height * (2 if self.is_raw else 3):
            self.incomplete_frames += 1
            return None
        if self.is_raw:  # words in rows, or one row of bytes, by the version of OpenCV
            pixels = pixels.ravel().view("<u2").astype(np.uint16).reshape(height, width)
        stamp_ms = self._capture.get(cv2.CAP_PROP_POS_MSEC)  # the kernel's, taken on arrival
        return Grab(pixels, stamp_ms / 1000 if stamp_ms > 0 else None)


class PlainCamera(Camera):
    """Any camera's counts or picture, as they come."""

    def __init__(self, node: VideoNode, link: VideoLink) -> None:
        self.facts = CameraFacts(
            node.model, link.fps, note=COUNTS_NOTE if link.is_raw else COLOR_NOTE
        )
        self._link = link

    def grab(self, timeout_s: float) -> Grab | None:
        grab = self._link.grab(timeout_s)
        self.incomplete_frames = self._link.incomplete_frames
        return grab

    def close(self) -> None:
        self._link.close()
