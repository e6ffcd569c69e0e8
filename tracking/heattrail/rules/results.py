"""What is reported about a rule."""

from __future__ import annotations

from dataclasses import dataclass

from heattrail.rules.kinds import Rule
from heattrail.rules.shapes import Points
from heattrail.tracks import Track


@dataclass(frozen=True, slots=True)
class RuleEvent:
    type: str  # line.crossed, zone.entered, .dwell or .left, temperature.alarm or .clear
    rule: str
    track: Track | None = None
    direction: str | None = None
    temp_c: float | None = None
    dwell_s: float | None = None
    reason: str | None = None  # why a visit or alarm was cut short


@dataclass(frozen=True, slots=True)
class RuleState:
    rule: Rule
    points: Points  # scaled to the frame
    track_ids: tuple[int, ...] = ()  # inside a zone
    alarm_on: bool = False
    temp_c: float | None = None

    @property
    def name(self) -> str:
        return self.rule.name
