"""What has changed in a fixed camera's picture: the network's second and third input plane."""

from __future__ import annotations

import math
from collections import deque

import cv2
import numpy as np

from heattrail.arrays import Array

KEPT_PICTURES = 7  # the background is their median
SPACING_S = (0.25, 2.0)  # between those pictures; it widens as the camera stays still
EARLIER_S = 0.15
SETTLE_S = 0.4  # a camera that has stood still this long counts as fixed
SAMPLE_STEP_PX = 6
EDGE_SHARE = 0.1  # of the samples: those where the background is steepest
MOST_CHANGED_EDGES = 0.55  # a crowd hides fewer, and a camera that moves changes more
LEAST_CHANGE_GREY = 4.0


class Changes:
    """Pictures come in the order of their times, at any rate."""

    def __init__(self) -> None:
        self._kept: deque[Array] = deque(maxlen=KEPT_PICTURES)
        self._recent: deque[tuple[float, Array]] = deque()
        self._background: Array = np.zeros(0)
        self._edges: Array = np.zeros(0, int)
        self._edge_steps: Array = np.zeros(0)
        self._still_since_s = self._kept_s = -math.inf
        self.camera_is_fixed = False

    def planes(self, grey: Array, time_s: float) -> Array:
        """uint8 (h, w, 3): grey, then its distance from the background and from a moment ago.

        Both distances are 0 unless the camera is fixed.
        """
        background = self._matching_background(grey, time_s)
        if background is None:
            self._kept.clear()
            self._recent.clear()
            self._still_since_s = time_s
        while len(self._recent) > 1 and time_s - self._recent[1][0] >= EARLIER_S:
            self._recent.popleft()
        self._recent.append((time_s, grey))
        still_s = time_s - self._still_since_s
        if not self._kept or time_s - self._kept_s >= np.clip(still_s / KEPT_PICTURES, *SPACING_S):
            self._keep(grey, time_s)
        self.camera_is_fixed = still_s >= SETTLE_S
        if background is None or not self.camera_is_fixed:
            return still_planes(grey)
        earlier = _levelled(self._recent[0][1], grey)
        return cv2.merge([grey, cv2.absdiff(grey, background), cv2.absdiff(grey, earlier)])

    def _matching_background(self, grey: Array, time_s: float) -> Array | None:
        """The background in this picture's contrast, or None if this is another view."""
        if grey.shape != self._background.shape or time_s <= self._recent[-1][0]:
            return None
        background = _levelled(self._background, grey)
        change = np.abs(_samples(grey) - _samples(background))[self._edges]
        changed = change > np.maximum(self._edge_steps / 2, LEAST_CHANGE_GREY)
        return None if changed.mean() > MOST_CHANGED_EDGES else background

    def _keep(self, grey: Array, time_s: float) -> None:
        self._kept.append(grey)
        self._kept_s = time_s
        self._background = _median(list(self._kept))
        across, down = cv2.spatialGradient(self._background)
        steps = np.hypot(_samples(across), _samples(down)) / 8  # Sobel's gain
        self._edges = np.argsort(steps)[-math.ceil(EDGE_SHARE * steps.size) :]
        self._edge_steps = steps[self._edges]


def still_planes(grey: Array) -> Array:
    """The planes of a picture without a past."""
    nothing = np.zeros_like(grey)
    return cv2.merge([grey, nothing, nothing])


def _samples(picture: Array) -> Array:
    middle = min(SAMPLE_STEP_PX, *picture.shape) // 2
    return picture[middle::SAMPLE_STEP_PX, middle::SAMPLE_STEP_PX].astype(np.float32).ravel()


def _levelled(old: Array, new: Array) -> Array:
    """`old` with the gain and offset that automatic contrast has given `new`."""
    x, y = _samples(old), _samples(new)
    gain, offset = 1.0, float(np.median(y - x))
    for _ in range(2):  # each round leaves out more of what has moved
        misfit = np.abs(y - gain * x - offset)
        agree = misfit <= 2 * misfit.mean() + 1
        near_x, near_y = x[agree], y[agree]
        gain = float(np.clip((near_y.std() + 1) / (near_x.std() + 1), 0.5, 2))
        offset = float(near_y.mean() - gain * near_x.mean())
    return cv2.addWeighted(old, gain, old, 0, offset)


def _median(pictures: list[Array]) -> Array:
    """A bubble sort of whole pictures, which is far quicker than numpy's sort of each pixel."""
    middle = (len(pictures) - 1) // 2
    for end in range(len(pictures) - 1, middle - 1, -1):
        for n in range(end):
            pair = pictures[n], pictures[n + 1]
            pictures[n], pictures[n + 1] = cv2.min(*pair), cv2.max(*pair)
    return pictures[middle]
