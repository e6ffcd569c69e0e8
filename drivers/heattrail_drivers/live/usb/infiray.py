"""InfiRay's P2 Pro, Topdon's TC001 and their kin, which stack a picture on top of its counts."""

from __future__ import annotations

from dataclasses import replace

from heattrail_drivers.live.camera import Grab
from heattrail_drivers.live.usb.devices import VideoNode
from heattrail_drivers.live.usb.video import PlainCamera, VideoLink

# The mode tells these cameras, since they are sold under several USB IDs.
FORMAT, WIDTH, HEIGHT = "YUYV", 256, 192
STACKED = (WIDTH, 2 * HEIGHT)
KELVIN_PER_COUNT = 1 / 64
BLANK_COUNT = 0x8000  # black in YUYV. A frame of nothing else is no reading of 239 °C.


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
        is_blank = pixels.ndim == 2 and (pixels == BLANK_COUNT).all()
        return None if is_blank else replace(grab, pixels=pixels.copy())
