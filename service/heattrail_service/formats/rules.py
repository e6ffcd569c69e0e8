"""Rules as TOML and REST state them."""

from __future__ import annotations

import contextlib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictFloat,
    ValidationError,
    model_validator,
)

from heattrail.rules import Rule, rule_from_fields
from heattrail.rules.kinds import MAX_POINTS, check_names
from heattrail_service.formats.names import NAME_PATTERN
from heattrail_service.formats.validation import Strict, Text

MAX_RULES = 64
MAX_LABELS = 100


def _in_lower_case(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


AnyCase = BeforeValidator(_in_lower_case)


class RuleSpec(Strict):
    name: Annotated[str, Field(pattern=NAME_PATTERN)]
    kind: Annotated[Literal["line", "zone", "temperature"], AnyCase]
    points: Annotated[list[tuple[StrictFloat, StrictFloat]], Field(max_length=MAX_POINTS)]
    size: tuple[int, int] | None = None
    direction: Annotated[Literal["right", "left"] | None, AnyCase] = None
    dwell_s: StrictFloat | None = None
    above_c: StrictFloat | None = None
    for_s: StrictFloat | None = None
    labels: Annotated[list[Text], Field(max_length=MAX_LABELS)] | None = None
    min_size_px: StrictFloat | None = None
    max_size_px: StrictFloat | None = None
    min_temp_c: StrictFloat | None = None
    max_temp_c: StrictFloat | None = None
    alarm: bool | None = None  # a bool once validated: true for a temperature rule

    def to_rule(self) -> Rule:
        return rule_from_fields(self.model_dump())

    def sized(self, size: tuple[int, int] | None) -> RuleSpec:
        """With the size of the picture that it meets, if it has none and lies within that."""
        if self.size is None and size is not None:
            with contextlib.suppress(ValidationError):
                return RuleSpec.model_validate(self.model_dump() | {"size": size})
        return self

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.labels = self.labels or None
        self.to_rule()
        if self.alarm is None:
            self.alarm = self.kind == "temperature"
        return self


def _uniquely_named(rules: list[RuleSpec]) -> list[RuleSpec]:
    check_names(rule.name for rule in rules)
    return rules


RuleList = Annotated[list[RuleSpec], Field(max_length=MAX_RULES), AfterValidator(_uniquely_named)]
