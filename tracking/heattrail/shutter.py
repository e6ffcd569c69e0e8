"""What a run of frames shows of the camera's shutter, and whether they are new readings at all.

Few sources flag a flat-field correction, so a picture that stands, a pause, and a step that all
pixels take together count as one too.
"""

from __future__ import annotations

import math

import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame

SAMPLES_A_SIDE = 16
NOISY_SHARE = 0.1  # of a working sensor's pixels rise from frame to frame, and as many fall
STEP_SPREADS = 4.0
LEAST_FLOAT_SPREAD = 0.02  # stands in for the one count by which whole numbers are rounded
REPEAT_S = 0.2  # a 9 Hz sensor repeats each picture for less, to fill a faster video
LONGEST_CLOSED_S = 4.0  # a picture that stands for longer is a still scene, or a fault
FROZEN_S = 6.0
PAUSE_S, PAUSE_PERIODS = 0.4, 3.5
CORRECTIONS_APART_S = 10.0  # what comes back sooner is a link that loses frames
FLAG_S = 0.25  # `is_correcting` lingers, so that a reader who skips frames still sees it
# A correction moves every reading by a kelvin or two, and the sensor then takes time to settle.
MARGIN_K, MARGIN_S = 3.0, 5.0


class Shutter:
    def __init__(self) -> None:
        self.is_repeat = False  # the very same picture as the frame before
        self.is_closed = False  # the picture does not show the scene as it is now
        self.is_fresh = False  # this frame is a reading to act on
        self.elapsed_s = 0.0  # the time that a fresh frame vouches for
        self._pixels: Array | None = None
        self._sample: Array = np.empty(0)
        self._is_noisy = self._in_correction = False
        self._time_s = self._changed_s = 0.0
        self._fresh_s = self._interrupted_s = self._corrected_s = -math.inf
        self._period_s = self._flagged_s = math.inf

    @property
    def closed_s(self) -> float:
        """For how long a working sensor's picture has stood, while a shutter can explain that."""
        still_s = self._time_s - self._changed_s
        return still_s if self._is_noisy and still_s < LONGEST_CLOSED_S else 0.0

    @property
    def is_correcting(self) -> bool:
        return self.closed_s >= REPEAT_S or self._time_s - self._corrected_s < FLAG_S

    @property
    def is_frozen(self) -> bool:
        return self._time_s - self._changed_s >= FROZEN_S

    @property
    def margin_k(self) -> float:
        """By how much a recent correction may have moved the readings."""
        return MARGIN_K if self._time_s - self._corrected_s < MARGIN_S else 0.0

    def step(self, frame: Frame) -> None:
        self._time_s = time_s = frame.time_s
        has_stepped = self._compare(frame)
        self._flagged_s = min(self._flagged_s, time_s) if frame.in_ffc else math.inf
        is_flagged = frame.in_ffc and time_s - self._flagged_s < LONGEST_CLOSED_S
        self.is_fresh = not (is_flagged or self.closed_s)
        self.is_closed = is_flagged or self.closed_s >= REPEAT_S
        gap_s = time_s - self._fresh_s
        has_paused = gap_s > max(PAUSE_S, PAUSE_PERIODS * self._period_s)
        if is_flagged or has_paused or has_stepped:
            is_first = self._interrupted_s == -math.inf
            is_apart = self._fresh_s - self._interrupted_s >= CORRECTIONS_APART_S
            self._in_correction |= is_first or is_apart
            self._interrupted_s = time_s
        if self._in_correction:
            self._corrected_s = time_s
        if self.is_fresh:
            self.elapsed_s = gap_s if 0 < gap_s < math.inf and not self._in_correction else 0.0
            self._fresh_s, self._period_s, self._in_correction = time_s, gap_s, False

    def _compare(self, frame: Frame) -> bool:
        """Notes repeats and noise. Returns whether all pixels took a step together."""
        stride = max(min(frame.width, frame.height) // SAMPLES_A_SIDE, 1)
        sample, before = frame.pixels[::stride, ::stride].astype(np.float32).ravel(), self._sample
        self.is_repeat = (
            self._pixels is not None
            and sample.tobytes() == before.tobytes()
            and frame.pixels.tobytes() == self._pixels.tobytes()
        )
        self._pixels, self._sample = frame.pixels, sample
        if self.is_repeat:
            return False
        self._changed_s, self._is_noisy = frame.time_s, False
        if not frame.is_raw or sample.size != before.size:
            return False
        with np.errstate(invalid="ignore", over="ignore"):
            changes = np.sort(sample - before)
        count = int(np.count_nonzero(changes < math.inf))  # NaN sorts last
        if not count:
            return False
        lowest, low, middle, high, highest = (
            float(changes[int(count * share)])
            for share in (NOISY_SHARE, 0.25, 0.5, 0.75, 1 - NOISY_SHARE)
        )
        self._is_noisy = lowest < middle < highest
        least_spread = 1.0 if frame.pixels.dtype == np.uint16 else LEAST_FLOAT_SPREAD
        return abs(middle) > STEP_SPREADS * max(high - low, least_spread)
