"""What the front keeps of a stream's rules: their states, and their events' evidence."""

from __future__ import annotations

from collections.abc import Sequence

from heattrail_service.events.hub import Hub
from heattrail_service.events.query import EventKind
from heattrail_service.messages import ALARMING, Json
from heattrail_service.rule_specs import RuleSpec

EVIDENCE = {"snapshot": ".jpg", "clip": ".mp4"}
_COUNTED = {
    "line": {"right": "line.crossed", "left": "line.crossed"},
    "zone": {"entered": "zone.entered", "left": "zone.left", "dwell": "zone.dwell"},
    "temperature": {"alarm": "temperature.alarm", "clear": "temperature.clear"},
}


class Rulebook:
    def __init__(self, stream: str, hub: Hub) -> None:
        self._stream, self._hub, self._journal = stream, hub, hub.store.journal
        self._states: dict[str, Json] = {}
        self._occupants: dict[tuple[str, int], Json] = {}  # by zone and ID, as last seen
        self._first_events: dict[tuple[str, int], int] = {}  # by the worker's name for evidence

    @property
    def alarms_on(self) -> list[str]:
        """The temperature alarms that were announced and not cleared, in any run."""
        return list(self._journal.notes.get(f"alarms_on/{self._stream}", []))

    def observe(self, states: list[Json]) -> None:
        self._states = {state["name"]: state for state in states}

    def completed(self, event: Json, rules: Sequence[RuleSpec]) -> Json:
        """A worker's rule event, as the next one that the hub publishes."""
        kind, name = event["type"], event["rule"]
        event["alarm"] = kind in ALARMING and any(r.alarm for r in rules if r.name == name)
        for field, suffix in EVIDENCE.items():
            if (number := event.setdefault(field, None)) is not None:
                first = self._first_events.setdefault((field, number), self._hub.next_event_id)
                self._hub.store.evidence.promise((first, suffix))
                event[field] = f"api/v1/events/{first}/{field}{suffix}"
        if kind == "zone.entered":
            self._occupants[name, event["track"]["id"]] = event["track"]
        elif kind == "zone.left":
            self._occupants.pop((name, event["track"]["id"]), None)
        elif kind.startswith("temperature."):
            alarms = set(self.alarms_on) - {name} | ({name} if kind in ALARMING else set())
            self._journal.note(f"alarms_on/{self._stream}", sorted(alarms) or None)
        return event

    def keep(self, field: str, number: int, content: bytes) -> None:
        first = self._first_events.pop((field, number), None)
        if first is None:
            return
        if content:
            self._hub.store.evidence.add((first, EVIDENCE[field]), content)
        else:
            self._hub.store.evidence.withdraw((first, EVIDENCE[field]))

    def departures(self, reason: str) -> list[Json]:
        """The events that a worker which is gone still owed."""
        self._states.clear()
        return [
            {"type": "zone.left", "rule": name, "track": track, "reason": reason}
            for (name, _), track in self._occupants.items()
        ]

    def forget_evidence(self) -> None:
        """What a worker that is gone had promised, so that no request waits for it."""
        for field, number in list(self._first_events):
            self.keep(field, number, b"")

    def describe(self, rule: RuleSpec) -> Json:
        state, totals = self._states.get(rule.name, {}), self._journal.totals
        counts = {
            word: sum(
                totals[
                    EventKind(self._stream, kind, rule.name, word * (rule.kind == "line"), alarm)
                ]
                for alarm in (False, True)
            )
            for word, kind in _COUNTED[rule.kind].items()
        }
        inside = sum(name == rule.name for name, _ in self._occupants)
        return {
            **rule.model_dump(mode="json"),
            "occupancy": inside if rule.kind == "zone" else None,
            "alarm_on": rule.name in self.alarms_on,
            "temp_c": state.get("temp_c"),
            "counts": counts,
        }
