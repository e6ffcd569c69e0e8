"""Rules as TOML and REST state them."""

from __future__ import annotations

import contextlib
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictFloat,
    StringConstraints,
    ValidationError,
    model_validator,
)

from heattrail import InputError
from heattrail.rules import Rule, rule_from_fields
from heattrail.rules.kinds import MAX_POINTS, check_names
from heattrail.rules.shapes import run_opposite
from heattrail.schedule import Schedule, Site
from heattrail_service.formats.messages import ALARMING
from heattrail_service.formats.names import NAME_PATTERN
from heattrail_service.formats.validation import Strict, Text

MAX_RULES = 64
MAX_LABELS = 100
MAX_PERIODS = 32


def _in_lower_case(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


AnyCase = BeforeValidator(_in_lower_case)
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
_DirectionName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=32)]
_Periods = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=MAX_PERIODS)]


class RuleSpec(Strict):
    name: Annotated[str, Field(pattern=NAME_PATTERN)]
    kind: Annotated[Literal["line", "zone", "temperature"], AnyCase]
    points: Annotated[list[tuple[StrictFloat, StrictFloat]], Field(max_length=MAX_POINTS)]
    size: tuple[int, int] | None = None
    direction: Annotated[Literal["right", "left"] | None, AnyCase] = None
    right_name: _DirectionName | None = None
    left_name: _DirectionName | None = None
    dwell_s: StrictFloat | None = None
    dwell_only: bool | None = None  # entering a zone is no alarm, and staying is
    above_c: StrictFloat | None = None
    for_s: StrictFloat | None = None
    labels: Annotated[list[Text], Field(max_length=MAX_LABELS), OneOrMore] | None = None
    min_size_px: StrictFloat | None = None
    max_size_px: StrictFloat | None = None
    min_temp_c: StrictFloat | None = None
    max_temp_c: StrictFloat | None = None
    min_height_m: StrictFloat | None = None
    max_height_m: StrictFloat | None = None
    min_speed_m_s: StrictFloat | None = None
    max_speed_m_s: StrictFloat | None = None
    alarm: bool | None = None  # a bool once validated
    schedule: Annotated[_Periods | None, OneOrMore] = None
    quiet_s: Annotated[StrictFloat, Field(ge=0, le=86_400)] = 60.0  # between two notifications

    def to_rule(self) -> Rule:
        return rule_from_fields(self.model_dump())

    def is_alarm(self, event_type: str, when: datetime, site: Site, *, armed: bool = True) -> bool:
        """Whether one of this rule's events, from a frame taken at `when`, calls for someone."""
        return (
            bool(self.alarm)
            and event_type in ALARMING
            and not (self.dwell_only and event_type == "zone.entered")
            and (armed or self.kind == "temperature")
            and self.is_scheduled(when, site)
        )

    def is_scheduled(self, when: datetime, site: Site) -> bool:
        """A saved rule whose site has lost its place holds at all hours, and not at none."""
        if self.schedule is None or self.lacks_place(site):
            return True
        return Schedule(self.schedule).covers(when, site)

    def lacks_place(self, site: Site) -> bool:
        return site.latitude is None and Schedule(self.schedule or ()).needs_sun

    def reverses(self, earlier: RuleSpec) -> bool:
        """Whether this line runs against the earlier one, so that right and left change sides."""
        points = tuple(self.points), tuple(earlier.points)
        return self.kind == earlier.kind == "line" and run_opposite(*points)

    def sized(self, size: tuple[int, int] | None) -> RuleSpec:
        """With the size of the picture that it meets, if it has none and lies within that."""
        if self.size is None and size is not None:
            with contextlib.suppress(ValidationError):
                return RuleSpec.model_validate(self.model_dump() | {"size": size})
        return self

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name in "labels", "schedule", "right_name", "left_name", "dwell_only":
            setattr(self, name, getattr(self, name) or None)
        self.to_rule()
        Schedule(self.schedule or ())
        if self.dwell_only and self.dwell_s is None:
            raise InputError(
                f"Rule {self.name!r} alarms on a stay alone, and does not say how long a stay is. "
                "Make it a zone with a dwell_s."
            )
        if self.alarm is None:  # whoever says when a rule alarms means it to
            self.alarm = self.kind == "temperature" or bool(self.schedule or self.dwell_only)
        return self


def _uniquely_named(rules: list[RuleSpec]) -> list[RuleSpec]:
    check_names(rule.name for rule in rules)
    return rules


RuleList = Annotated[list[RuleSpec], Field(max_length=MAX_RULES), AfterValidator(_uniquely_named)]
