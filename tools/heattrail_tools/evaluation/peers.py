"""OpenCV's trackers, behind the same interface as ours."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

import cv2
import numpy as np

from heattrail import Box, Estimate, Frame, InputError, State
from heattrail.arrays import Array
from heattrail.contrast import stretch_limits
from heattrail.evaluation import StartTracker

PEERS = {"csrt": "TrackerCSRT", "kcf": "TrackerKCF"}


def peer(name: str) -> StartTracker:
    if not hasattr(cv2, PEERS[name]):
        raise InputError(
            f"This OpenCV has no {name}. Install opencv-contrib-python-headless in place of "
            "opencv-python-headless."
        )
    return partial(_Peer, getattr(cv2, PEERS[name]))


class _Peer:
    """With default settings. After a failure it is `lost`, and holds its last box."""

    def __init__(self, kind: Any, frame: Frame, box: Box) -> None:
        self._tracker, self._box = kind.create(), box
        try:
            self._tracker.init(_eight_bit(frame), tuple(round(value) for value in box))
        except cv2.error:
            raise InputError(f"{kind.__name__} cannot start on {box}. Leave it out.") from None

    def update(self, frame: Frame) -> Estimate:
        with suppress(cv2.error):  # how CSRT fails once its box has left the picture
            found, rectangle = self._tracker.update(_eight_bit(frame))
            if found:
                self._box = Box(*map(float, rectangle))
                return Estimate(self._box, State.TRACKING, 1.0)
        return Estimate(self._box, State.LOST, 0.0)


def _eight_bit(frame: Frame) -> Array:
    """Raw frames get the automatic contrast that a camera's 8-bit output would have."""
    if not frame.is_raw:
        return frame.pixels
    black, white = stretch_limits(frame)
    stretched = (frame.pixels.astype(np.float32) - black) * (255 / (white - black))
    return cv2.convertScaleAbs(np.fmax(stretched, 0))  # fmax() turns NaN black
