"""What an engine hands on to the one that takes its place."""

from __future__ import annotations

from dataclasses import dataclass

from heattrail.blindness import Detail
from heattrail.rules.results import RuleEvent, ZoneVisit


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Plain values only, so that pydantic or msgspec can write it as JSON and read it back."""

    blind: bool = False
    alarms_on: tuple[str, ...] = ()  # the names of temperature rules
    visits: tuple[ZoneVisit, ...] = ()
    crossings: tuple[RuleEvent, ...] = ()  # those that only await more frames
    detail_before_blind: Detail | None = None  # by which fog is told from a plain view
