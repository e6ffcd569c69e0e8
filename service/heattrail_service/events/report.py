"""How the store and the delivery channels tell of trouble."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


class NotSaved(Exception):
    """A change is in force, but is not on the disk yet."""


@dataclass(frozen=True, slots=True)
class Report:
    """What health and the metrics show of the store, or of one channel."""

    name: str
    problems: list[str]
    waiting_events: int = 0
    lost_events: Mapping[str, int] = field(default_factory=dict)  # by reason, over all runs
