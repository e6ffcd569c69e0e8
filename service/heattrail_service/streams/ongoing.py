"""Visits and heat that began while their rule would not alarm, and may last until it does."""

from __future__ import annotations

from collections.abc import Callable

from heattrail_service.events import Store
from heattrail_service.formats.messages import Json

BEGINNINGS = ("zone.entered", "zone.dwell", "temperature.alarm")
LASTING = ("rule", "track", "snapshot", "clip")  # a reading or a stay's length is old by then


class SilentAlarms:
    def __init__(self, stream_id: str, store: Store) -> None:
        self._id, self._saved = stream_id, store.saved("silent_alarms", dict[str, Json])
        self._events = self._saved.get(stream_id) or {}

    def hear(self, event: Json) -> None:
        """Takes every event of the stream's rules. Each overtakes the last of its visit or heat."""
        key = f"{event['rule']}/{event.get('track', {}).get('id', '')}"
        if event["type"] in BEGINNINGS and not event["alarm"]:
            self._keep(self._events | {key: event})
        elif key in self._events:
            self._keep({other: held for other, held in self._events.items() if other != key})

    def take_due(self, is_alarm: Callable[[Json], bool]) -> list[Json]:
        """As events of their own, with the snapshot and clip of how they began."""
        due = {key: event for key, event in self._events.items() if is_alarm(event)}
        if due:
            self._keep({key: event for key, event in self._events.items() if key not in due})
        return [
            {"type": "rule.ongoing", "alarm": True} | {k: event[k] for k in LASTING if k in event}
            for event in due.values()
        ]

    def _keep(self, events: dict[str, Json]) -> None:
        self._events = events
        self._saved.set(self._id, events or None)
