"""Lines, zones and temperature alarms: from tracks and frames to events."""

from collections.abc import Iterable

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
from heattrail.rules.shapes import Size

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
    "check_source",
    "rule_from_fields",
]


def check_source(rules: Iterable[Rule], radiometric: bool, size: Size | None = None) -> None:
    RuleInputs(size, radiometric).check(rules)
