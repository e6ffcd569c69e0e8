"""Finding targets in a frame without a seed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from heattrail.frame import Frame
from heattrail.geometry import Box

LEAST_SCORE = 0.05  # detectors report down to this; association decides what to believe


@dataclass(frozen=True, slots=True)
class Detection:
    box: Box
    score: float  # 0 to 1
    label: str | None = None


class Detector(Protocol):
    def detect(self, frame: Frame) -> list[Detection] | None:
        """None if it did not look. Frames come in the order of their times, with gaps."""
