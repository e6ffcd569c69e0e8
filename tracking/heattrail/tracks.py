"""What is reported about a target."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from heattrail.detection import Detection
from heattrail.geometry import Box


class State(StrEnum):
    TRACKING = "tracking"  # seen in this frame
    COASTING = "coasting"  # predicted
    LOST = "lost"  # still searched for; the box is the last one known


@dataclass(frozen=True, slots=True)
class Estimate:
    """A tracker's answer for one frame. `score` runs from 0 to 1."""

    box: Box
    state: State
    score: float
    velocity_px_s: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Track:
    """An estimate with an identity and the target's temperatures, as of `frame`."""

    id: int
    frame: int
    state: State
    box: Box
    velocity_px_s: tuple[float, float]
    score: float
    temp_mean_c: float | None = None
    temp_max_c: float | None = None
    label: str | None = None
    hot_px: tuple[int, int] | None = None  # the pixel at which `temp_max_c` was read
    saturated: bool = False  # `temp_max_c` is the source's limit, and the truth may be higher
    detection: Detection | None = None  # the one that it was seen in, in this frame
    detection_index: int | None = None  # and its place among the frame's detections
    x_m: float | None = None  # these four need a ground, and are None where they cannot be known
    y_m: float | None = None
    speed_m_s: float | None = None
    height_m: float | None = None

    def seen_in(self, detection: Detection, index: int) -> Track:
        # Spelled out, since `dataclasses.replace` would cost a crowd more than its rules do.
        return Track(
            *(self.id, self.frame, self.state, self.box, self.velocity_px_s, self.score),
            *(self.temp_mean_c, self.temp_max_c, self.label, self.hot_px, self.saturated),
            *(detection, index),
            *(self.x_m, self.y_m, self.speed_m_s, self.height_m),
        )


@dataclass(frozen=True, slots=True)
class TrackEvent:
    type: str  # track.started, track.lost, track.found or track.ended
    track: Track
    reason: str | None = None  # why it ended
    path: tuple[tuple[float, Box], ...] = ()  # when and where it was seen before it started
