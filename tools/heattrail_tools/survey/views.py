"""How a body stands out from its surroundings in one frame, and how to show it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from heattrail import Box, Frame
from heattrail.arrays import Array, Region
from heattrail.overlay.palette import DEFAULT_PALETTE, colours

GROUND_SIDES, LEAST_GROUND_PX = 0.35, 3.0  # the width of the ring that counts as background
EDGE_MERIT = 0.1  # a body at the picture's edge is seldom whole
SAMPLES_A_SIDE = 24  # enough for a median
LEAST_GREYS = 24.0  # of an 8-bit picture; fewer, stretched, show only its compression
FOOT_SHARE = 0.15  # of the palette lies below the ground, which would else be black
BOX_BGR = (120, 255, 0)  # no colour of the palette
BOX_GAP_PX = 3  # so that the line hides nothing


@dataclass(frozen=True, slots=True)
class Tone:
    """The ends of the palette, from the frame's median, since a shutter moves every level."""

    low: float = 0.0
    high: float = 1.0


class View:
    """The levels in a box and in a ring around it."""

    def __init__(self, frame: Frame, box: Box) -> None:
        self._frame, self._box = frame, box
        margin_px = max(GROUND_SIDES * math.sqrt(box.area), LEAST_GROUND_PX)
        rows, columns = box.grown(margin_px, margin_px).region(frame.width, frame.height)
        levels = frame.levels((rows, columns))
        known, inside = np.isfinite(levels), np.zeros(levels.shape, bool)
        inside[box.moved(-columns.start, -rows.start).region(*levels.shape[::-1])] = True
        self._body, self._ring = levels[known & inside], levels[known & ~inside]
        self.background = float(np.median(self._ring)) if self._ring.size else math.nan

    @property
    def merit(self) -> float:
        """Signal over noise: it rises with size and contrast, and falls if the box is loose."""
        if not (self._body.size and self._ring.size):
            return 0.0
        box, frame = self._box, self._frame
        margin_px = min(box.x, box.y, frame.width - box.x - box.w, frame.height - box.y - box.h)
        signal = abs(float(self._body.mean()) - self.background) * math.sqrt(self._body.size)
        return signal * (1 if margin_px >= 1 else EDGE_MERIT)

    @property
    def tone(self) -> Tone:
        """Fitted to the body, which a lamp or the sky beside it must not dim."""
        if not self._body.size:
            return Tone()
        ground = np.percentile(self._ring, (5, 80)) if self._ring.size else []
        ends = [*np.percentile(self._body, (0.5, 99.5)), *ground]
        low, high = (float(end(ends)) - _level(self._frame) for end in (min, max))
        spare = max((1e-3 if self._frame.is_raw else LEAST_GREYS) - (high - low), 0) / 2
        return Tone(low - spare - FOOT_SHARE * (high - low), high + spare)


def sampled_levels(frame: Frame) -> Array:
    down, across = (max(side // SAMPLES_A_SIDE, 1) for side in (frame.height, frame.width))
    return frame.levels((slice(None, None, down), slice(None, None, across))).ravel()


def framing(frame: Frame, subject: Box, size: tuple[int, int]) -> Region:
    """The least part of the frame that holds `subject`, in the shape of `size` if that fits."""
    scale = max(subject.w / size[0], subject.h / size[1])

    def span(centre: float, side: int, extent: int) -> slice:
        length = min(math.ceil(side * scale), extent)
        start = min(max(round(centre - length / 2), 0), extent - length)
        return slice(start, start + length)

    x, y = subject.centre
    return span(y, size[1], frame.height), span(x, size[0], frame.width)


def drawn(
    frame: Frame, region: Region, size: tuple[int, int], tone: Tone, box: Box | None
) -> Array:
    """The region, scaled to fit `size`, with the box on it."""
    levels = frame.pixels[region] if frame.is_color else frame.levels(region)
    gain = 255 / (tone.high - tone.low)
    offset = -gain * (_level(frame) + tone.low)
    picture = cv2.addWeighted(levels, gain, levels, 0, offset, dtype=cv2.CV_8U)  # it clips, too
    height, width = picture.shape[:2]
    zoom = min(size[0] / width, size[1] / height)
    fitted = max(round(zoom * width), 1), max(round(zoom * height), 1)
    smoothing = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    picture = cv2.resize(picture, fitted, interpolation=smoothing)
    if not frame.is_color:
        picture = cv2.applyColorMap(picture, colours(DEFAULT_PALETTE))
    if box:
        box, gap_px = box.moved(-region[1].start, -region[0].start), BOX_GAP_PX / zoom
        left, top, right, bottom = (round(zoom * at) for at in box.grown(gap_px, gap_px).xyxy)
        cv2.rectangle(picture, (left, top), (right, bottom), BOX_BGR, 2)
    return picture


def _level(frame: Frame) -> float:
    levels = sampled_levels(frame)
    return float(np.median(known)) if (known := levels[np.isfinite(levels)]).size else 0.0
