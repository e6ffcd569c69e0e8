"""Hands a camera's empty scene to the next worker, which would take a still person for scenery."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from heattrail_service.protocol import Scenery

EVERY_S = 5.0


class SceneryRelay:
    def __init__(
        self, detector: Any, before: Scenery | None, send: Callable[[Scenery], None]
    ) -> None:
        self._send, self._sent_s = send, -math.inf
        if before is not None and hasattr(detector, "scenery"):
            detector.scenery = np.frombuffer(before.cells, np.float32).reshape(before.shape)

    def see(self, detector: Any, time_s: float) -> None:
        if time_s - self._sent_s >= EVERY_S:
            self._sent_s = time_s
            if (cells := getattr(detector, "scenery", None)) is not None:
                self._send(Scenery(cells.shape, cells.tobytes()))
