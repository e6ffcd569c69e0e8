"""The range of temperatures that a stream has shown, by which a user can judge its options."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from heattrail import Frame
from heattrail_service.protocol import TemperaturesSeen

LOOK_EVERY_S = 2.0


class TemperatureRange:
    def __init__(self, send: Callable[[TemperaturesSeen], None]) -> None:
        self._send, self._due_s = send, -math.inf

    def see(self, frame: Frame) -> None:
        if frame.calibration is None or frame.time_s < self._due_s:
            return
        self._due_s = frame.time_s + LOOK_EVERY_S
        celsius = frame.temperatures_c()
        low_c, high_c = (float(end.reduce(celsius, axis=None)) for end in (np.fmin, np.fmax))
        if math.isfinite(high_c - low_c):
            self._send(TemperaturesSeen((round(low_c, 1), round(high_c, 1))))
