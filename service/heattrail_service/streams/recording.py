"""A recording that was started over REST. It goes on through restarts of the worker."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from heattrail_service.messages import Json

_COUNTS = ("frames", "dropped_frames")


@dataclass(slots=True)
class Recording:
    path: Path
    error: str | None = None
    _before: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTS, 0))
    _now: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTS, 0))

    @classmethod
    def named(cls, folder: Path, name: str | None, stream: str) -> Recording:
        name = name or f"{stream}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        has_suffix = name.lower().endswith((".tif", ".tiff"))
        return cls(folder.absolute() / (name if has_suffix else f"{name}.tiff"))

    def note(self, progress: Json) -> None:
        self._now, self.error = {key: progress[key] for key in _COUNTS}, progress["error"]

    def worker_gone(self) -> None:
        self._before = {key: self._before[key] + self._now[key] for key in _COUNTS}
        self._now = dict.fromkeys(_COUNTS, 0)

    def describe(self) -> Json:
        counts = {key: self._before[key] + self._now[key] for key in _COUNTS}
        return {"file": self.path.name, **counts, "error": self.error}
