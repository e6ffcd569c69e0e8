"""Keeps the broker's retained topics equal to the service's state, over one connection."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Sequence

from aiomqtt import Message

from heattrail_service.delivery.discovery import Discovery
from heattrail_service.delivery.status import Statuses, StreamStatus
from heattrail_service.delivery.topics import Topics
from heattrail_service.events import Hub
from heattrail_service.formats.messages import Json, dumps, rounded

LOOK_EVERY_S = 1.0  # for what no event tells of: temperatures and edited rules
LEAST_GAP_S = 0.1  # a burst of events makes one update
WINDOW = 20  # messages that await the broker's answer

RuleKinds = tuple[tuple[str, str], ...]
Retain = Callable[[Sequence[tuple[str, str]]], Awaitable[None]]  # given topics with their payloads


class RetainedState:
    def __init__(
        self,
        retain: Retain,
        hub: Hub,
        statuses: Statuses,
        topics: Topics,
        discovery: Discovery | None,
    ) -> None:
        self._retain, self._hub, self._statuses = retain, hub, statuses
        self._topics, self._discovery = topics, discovery
        self.is_outdated = asyncio.Event()
        self._updating = asyncio.Lock()
        self._held: dict[str, str | None] = {}  # by the broker; None if we do not know with what
        self._configs: dict[str, tuple[RuleKinds, dict[str, str]]] = {}
        self._own_streams = {kind.stream for kind in hub.store.totals} | {s.id for s in statuses()}

    def hear(self, message: Message) -> None:
        topic = message.topic.value
        if self._discovery is not None and topic == self._discovery.birth_topic:
            if message.payload == b"online" and not message.retain:
                self._held = dict.fromkeys(self._held)
                self.is_outdated.set()
        elif message.retain and topic not in self._held and self._is_own(message):
            # Left by an earlier connection, perhaps for a rule that has been deleted since.
            self._held[topic] = None
            self.is_outdated.set()

    async def keep_up(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):
                    await self.is_outdated.wait()
            await self.update()
            await asyncio.sleep(LEAST_GAP_S)

    async def update(self) -> None:
        async with self._updating:
            self.is_outdated.clear()
            wanted: dict[str, str] = {}
            streams = {stream.id: stream for stream in self._statuses()}
            self._configs = {name: self._configs[name] for name in self._configs.keys() & streams}
            delivery_problem = self._hub.delivery_problem()
            for stream in streams.values():
                wanted |= self._payloads(stream, delivery_problem)
                await asyncio.sleep(0)  # many streams with many rules must not hold up the loop
            # An empty payload clears a retained topic, and removes an entity.
            changes = [(topic, "") for topic in self._held if topic not in wanted]
            changes += [item for item in wanted.items() if self._held.get(item[0]) != item[1]]
            self._held = dict(wanted)
            for start in range(0, len(changes), WINDOW):
                await self._retain(changes[start : start + WINDOW])

    def _is_own(self, message: Message) -> bool:
        """Another service on this host may have the same node name, and other streams."""
        topic = message.topic.value
        with contextlib.suppress(ValueError, LookupError, TypeError):
            entity = json.loads(message.payload)
            topic = str(entity["state_topic" if "state_topic" in entity else "command_topic"])
        return self._topics.stream_of(topic) in self._own_streams

    def _payloads(self, stream: StreamStatus, delivery_problem: str | None) -> dict[str, str]:
        about = {"state": stream.state, "error": stream.error, "blind": stream.blind}
        arming = {"armed": stream.armed, "armed_until": stream.armed_until}
        state = {**about, "tracks": stream.tracks, "problem": stream.problem, **arming}
        payloads = {self._topics.stream_state(stream.id): dumps(state)}
        for rule in stream.rules:
            # A webhook that is away makes no reading stale.
            is_stale = bool(stream.problem) or rule.get("problem") not in (None, delivery_problem)
            topic = self._topics.rule_state(stream.id, rule["name"])
            payloads[topic] = dumps(_rule_state(rule, is_stale=is_stale))
        if self._discovery is None:
            return payloads
        kinds = tuple((rule["name"], rule["kind"]) for rule in stream.rules)
        if stream.id not in self._configs or self._configs[stream.id][0] != kinds:
            self._configs[stream.id] = kinds, self._discovery.configs(stream.id, kinds)
        return payloads | self._configs[stream.id][1]


def _rule_state(rule: Json, *, is_stale: bool) -> Json:
    return {
        **{key: rule.get(key) for key in ("kind", "counts", "alarm_on", "problem")},
        "occupancy": None if is_stale else rule["occupancy"],
        "temp_c": None if is_stale else rounded(rule["temp_c"], 1),  # finer is noise
    }
