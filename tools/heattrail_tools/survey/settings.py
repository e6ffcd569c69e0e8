"""The choices that decide what is seen in a recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Settings:
    detector: str
    detector_options: dict[str, Any]
    source_options: dict[str, Any]
    every_s: float | None  # None looks at every frame
