"""What delivery is told of the streams."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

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


Statuses = Callable[[], Iterable[StreamStatus]]
