"""A small picture of a body and its surroundings."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail import Box, Frame
from heattrail.overlay.palette import DEFAULT_PALETTE, colours

SIDE_PX = 128
SURROUNDINGS = 1.8  # times the box's longer side
LEAST_VIEW_PX = 24  # fewer pixels, enlarged, show no shape
JPEG_QUALITY = 75  # about 3 kB, so that thousands fit in a page


def thumbnail(frame: Frame, box: Box) -> bytes:
    side_px = max(SURROUNDINGS * max(box.w, box.h), LEAST_VIEW_PX)
    x, y = (
        max(min(centre - side_px / 2, extent - side_px), 0)
        for centre, extent in zip(box.centre, (frame.width, frame.height), strict=True)
    )
    region = Box(x, y, side_px, side_px).region(frame.width, frame.height)
    crop = frame.pixels[region] if frame.is_color else frame.levels(region)
    if not (known := crop[np.isfinite(crop)]).size:
        return b""
    if not frame.is_color:
        low, high = np.percentile(known, (1, 99.9))
        share = np.nan_to_num((crop - low) / (high - low or 1)).clip(0, 1)
        crop = cv2.applyColorMap((255 * share).astype(np.uint8), colours(DEFAULT_PALETTE))
    zoom = SIDE_PX / max(crop.shape[:2])
    size = [max(round(zoom * side), 1) for side in crop.shape[1::-1]]
    crop = cv2.resize(crop, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
