"""Trackers that follow one target from a seed box."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.trackers.base import Tracker, seed_box
from heattrail.trackers.fused import FusedTracker
from heattrail.trackers.meanshift.trackers import KalmanMeanShift, MeanShift

TRACKERS: dict[str, Callable[..., Tracker]] = {
    "fused": FusedTracker,
    "meanshift": MeanShift,
    "meanshift-kalman": KalmanMeanShift,
}
DEFAULT_TRACKER = "fused"


def start_tracker(name: str, frame: Frame, box: Box, **options: Any) -> Tracker:
    """Learn the target in `box`, which is first clipped to the picture.

    Options are `feature`, and for mean-shift `kernel`, `weighting` and `bin_width`. None
    stands for an option's default.
    """
    if name not in TRACKERS:
        raise InputError(f"There is no tracker {name!r}. Choose from {', '.join(TRACKERS)}.")
    if not isinstance(frame, Frame):
        raise InputError("A tracker starts on a frame. Give heattrail.Frame(pixels, time_s=0).")
    if not isinstance(box, Box):
        raise InputError(f"The seed {box!r} is no box. Give heattrail.Box(x, y, w, h).")
    box = seed_box(box, frame.width, frame.height)
    core = box.grown(-box.w / 6, -box.h / 6).region(frame.width, frame.height)
    if not np.isfinite(frame.levels(core)).any():
        raise InputError(f"The pixels in the box {box} hold no reading. Seed somewhere else.")
    given = {option: value for option, value in options.items() if value is not None}
    return TRACKERS[name](frame, box, **given)
