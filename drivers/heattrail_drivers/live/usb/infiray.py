"""InfiRay's P2 Pro, Topdon's TC001 and their kin, which stack a picture on top of its counts."""

from __future__ import annotations

from dataclasses import replace

from heattrail_drivers.live.camera import Grab
from heattrail_drivers.live.usb.devices import VideoNode
from heattrail_drivers.live.usb.video import PlainCamera, VideoLink

# The mode tells these cameras, since they are sold under several USB IDs.
FORMAT, WIDTH, HEIGHT = "YUYV", 256, 192
STACKED = (WIDTH, 2 * HEIGHT)
SIZES = (STACKED, (WIDTH, HEIGHT))  # either asks for the counts
KELVIN_PER_COUNT = 1 / 64
GREY_BYTE = 0x80  # a whole row of it is blank or the picture's, and no reading of 239 to 243 °C


def is_infiray(node: VideoNode) -> bool:
    return STACKED in node.formats.get(FORMAT, ())


class InfiRayCamera(PlainCamera):
    def __init__(self, node: VideoNode, *, raw: bool) -> None:
        super().__init__(node, VideoLink(node, FORMAT, STACKED, raw=raw))
        self._rows = slice(HEIGHT, None) if raw else slice(HEIGHT)
        if raw:
            self.facts = replace(self.facts, scale=KELVIN_PER_COUNT, note=None)

    def grab(self, timeout_s: float) -> Grab | None:
        if (grab := super().grab(timeout_s)) is None:
            return None
        pixels = grab.pixels[self._rows]
        if pixels.ndim == 2 and (pixels >> 8 == GREY_BYTE).all(axis=1).any():
            self.incomplete_frames += 1
            return None
        return replace(grab, pixels=pixels.copy())
