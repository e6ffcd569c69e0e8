"""Turns the rules' problems into a few events: `stream.unwatched`, and then `stream.watched`."""

from __future__ import annotations

import asyncio
from collections.abc import Set
from dataclasses import dataclass, field
from datetime import UTC, datetime

from heattrail_service.delivery.status import Statuses, StreamStatus
from heattrail_service.events import Hub
from heattrail_service.formats.messages import Json, Stamp, rfc3339

LOOK_EVERY_S = 1.0
GRACE_S = 10.0  # a worker that is replaced is back sooner
STARTING_GRACE_S = 100.0  # many streams on a small machine take this long
CALM_S, LONGEST_CALM_S = 60.0, 3600.0


@dataclass(slots=True)
class Lapses:
    """Which of a stream's rules are worth telling of. Short lapses add up. Rules count as back
    only after a calm, which doubles each time, so a camera that flaps all night says little."""

    told: Set[str] = field(default_factory=set)  # as not watching
    _idle: Set[str] = field(default_factory=set)
    _untold_s: float = 0.0
    _calm_s: float = 0.0
    _awaited_calm_s: float = field(default_factory=lambda: CALM_S)

    def step(self, idle: Set[str], elapsed_s: float) -> None:
        self._calm_s = self._calm_s + elapsed_s if idle == self._idle else 0.0
        self._idle = idle
        if idle - self.told:
            self._untold_s += elapsed_s
            if self._untold_s >= GRACE_S:
                self.told, self._untold_s = self.told | idle, 0.0
        elif self._calm_s >= self._awaited_calm_s:
            if self.told != idle:
                self._awaited_calm_s = min(2 * self._awaited_calm_s, LONGEST_CALM_S)
            elif self._calm_s >= 2 * LONGEST_CALM_S:
                self._awaited_calm_s = CALM_S
            self.told, self._untold_s = idle, 0.0


class RuleWatch:
    def __init__(self, hub: Hub, statuses: Statuses) -> None:
        self._hub, self._statuses = hub, statuses
        self._saved = hub.store.saved("unwatched", list[str])  # so that a restart repeats nothing
        self._lapses = {stream: Lapses(set(rules)) for stream, rules in self._saved.items()}

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            streams = {stream.id: stream for stream in self._statuses()}
            for deleted in self._lapses.keys() - streams.keys():
                del self._lapses[deleted]
                self._saved.set(deleted, None)
            for stream in streams.values():
                # A recording that rests has met no fault.
                if stream.live or stream.state not in ("paused", "ended"):
                    self._look(stream)

    def _look(self, stream: StreamStatus) -> None:
        no_fault = (None, self._hub.delivery_problem())  # a rule that cannot be heard still watches
        idle = {r["name"]: r["problem"] for r in stream.rules if r["problem"] not in no_fault}
        lapses = self._lapses.setdefault(stream.id, Lapses())
        lapses.told = before = lapses.told & {rule["name"] for rule in stream.rules}
        weight = GRACE_S / STARTING_GRACE_S if stream.state == "starting" else 1
        lapses.step(idle.keys(), weight * LOOK_EVERY_S)
        if stopped := sorted(lapses.told - before):
            error = " ".join(dict.fromkeys(idle[name] for name in stopped))
            self._publish(stream, {"type": "stream.unwatched", "rules": stopped, "error": error})
        if back := sorted(before - lapses.told):
            self._publish(stream, {"type": "stream.watched", "rules": back})
        self._saved.set(stream.id, sorted(lapses.told) or None)

    def _publish(self, stream: StreamStatus, body: Json) -> None:
        stamp = dict.fromkeys(Stamp.__annotations__) | {"timestamp": rfc3339(datetime.now(UTC))}
        self._hub.publish_event(stream.id, stamp, body)
