"""What an engine reports for one frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heattrail.arrays import Array
from heattrail.detection import Detection
from heattrail.frame import Moment
from heattrail.rules import RuleEvent, RuleState
from heattrail.tracks import Track, TrackEvent


@dataclass(frozen=True, slots=True)
class Step:
    """A stream's tracks at one frame, and what has happened since the step before."""

    tracks: tuple[Track, ...]
    events: tuple[TrackEvent | RuleEvent, ...]  # those of tracks come first
    moment: Moment
    rules: tuple[RuleState, ...] = ()
    detections: tuple[Detection, ...] | None = None  # None if no detector looked at the frame
    blind: bool = False  # the lens is covered or fogged
    frozen: bool = False  # the source has repeated one picture for seconds
    repeated: bool = False  # the very same picture as the frame before

    @property
    def xyxy(self) -> Array:
        """float64 (n, 4): the left, top, right and bottom of each track's box."""
        return np.array([track.box.xyxy for track in self.tracks], np.float64).reshape(-1, 4)

    @property
    def ids(self) -> Array:
        """int64 (n,), in the order of `tracks`."""
        return np.array([track.id for track in self.tracks], np.int64)
