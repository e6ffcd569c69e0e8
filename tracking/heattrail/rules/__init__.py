"""Lines, zones and temperature alarms: from tracks and frames to events."""

from heattrail.rules.inputs import RuleInputs
from heattrail.rules.kinds import (
    Limits,
    Line,
    Rule,
    TemperatureAlarm,
    Zone,
    rule_from_fields,
)
from heattrail.rules.results import RuleEvent, RuleState, ZoneVisit

__all__ = [
    "Limits",
    "Line",
    "Rule",
    "RuleEvent",
    "RuleInputs",
    "RuleState",
    "TemperatureAlarm",
    "Zone",
    "ZoneVisit",
    "rule_from_fields",
]
