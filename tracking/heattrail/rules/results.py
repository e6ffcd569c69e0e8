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
    saturated: bool = False  # `temp_c` is the source's limit, and the truth may be higher
    direction_name: str | None = None  # if the line names that direction


@dataclass(frozen=True, slots=True)
class RuleState:
    rule: Rule
    points: Points  # scaled to the frame
    track_ids: tuple[int, ...] = ()  # inside a zone
    alarm_on: bool = False
    temp_c: float | None = None
    problem: str | None = None  # why the rule is not watching
    saturated: bool = False

    @property
    def name(self) -> str:
        return self.rule.name


@dataclass(frozen=True, slots=True)
class ZoneVisit:
    """One that was announced, and has not ended. `track` has the ID under which it entered."""

    rule: str
    track: Track
    entered_s: float
    seen_s: float  # when it was last seen inside
    dwelt: bool = False  # its `zone.dwell` has been announced

    def ending(self, reason: str | None, fps_is_assumed: bool) -> RuleEvent:
        dwell_s = None if fps_is_assumed else self.seen_s - self.entered_s
        return RuleEvent("zone.left", self.rule, self.track, dwell_s=dwell_s, reason=reason)
