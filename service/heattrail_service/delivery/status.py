"""What delivery is told of the streams and their site."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo

from heattrail_service.formats.messages import Json


@dataclass(frozen=True, slots=True)
class StreamStatus:
    id: str
    state: str
    error: str | None
    blind: bool
    tracks: int
    rules: list[Json]  # as the API describes them
    problem: str | None  # why its frames are not fresh
    live: bool = True
    armed: bool = True
    armed_until: str | None = None  # when `armed` turns by itself


Statuses = Callable[[], Iterable[StreamStatus]]


@dataclass(frozen=True, slots=True, kw_only=True)
class DeliveryContext:
    statuses: Statuses
    quiet_s: Callable[[str, str], float]  # by stream and rule
    arm: Callable[[str, bool, str, float | None], None]  # stream, armed, reason, for_s
    zone: tzinfo | None  # None for the machine's
    console_url: str
