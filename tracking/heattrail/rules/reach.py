"""Whether a rule lies and asks within what its picture and its detector can show."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection.warm.limits import DetectorLimits
from heattrail.geometry import Size
from heattrail.rules.kinds import Line, Rule, TrackRule

SKETCH_PX = 200
# A track goes on through an ignored strip that is narrower than this share of the picture.
STRIP_SHARE = 0.1


def is_in_picture(rule: Rule, size: Size) -> bool:
    return bool(_sketch(rule, size, line_px=3).any())


def beyond_detector(rule: TrackRule, limits: DetectorLimits, size: Size | None) -> str | None:
    """Why no detection can meet the rule. `size` is that of the frames."""
    for name, (low, high) in (("size_px", limits.sizes_px), ("temp_c", limits.temps_c)):
        least, most = getattr(rule.limits, f"min_{name}"), getattr(rule.limits, f"max_{name}")
        if name == "size_px" and rule.size not in (None, size):
            continue  # the rule's are scaled
        if least is not None and least > high:
            return f"its min_{name} is above the detector's max_{name} of {high:g}"
        if most is not None and most < low:
            return f"its max_{name} is below the detector's min_{name} of {low:g}"
    if size is None:
        return None
    if limits.sizes_px[0] > max(size):
        return f"the detector's min_size_px of {limits.sizes_px[0]:g} is larger than the picture"
    seen = _sketch(rule, rule.size or size, line_px=round(STRIP_SHARE * SKETCH_PX))
    for polygon in limits.ignore:
        cv2.fillPoly(seen, [_scaled(polygon, size)], 0)
    return None if seen.any() or not limits.ignore else "it lies where the detector ignores all"


def _sketch(rule: Rule, size: Size, line_px: int) -> Array:
    sketch, points = np.zeros((SKETCH_PX, SKETCH_PX), np.uint8), _scaled(rule.points, size)
    if isinstance(rule, Line):
        return cv2.polylines(sketch, [points], False, 1, line_px)
    return cv2.fillPoly(sketch, [points], 1)


def _scaled(points: object, size: Size) -> Array:
    return np.asarray(np.array(points, float) * SKETCH_PX / size - 0.5).round().astype(np.int32)
