"""Keeps the broker's retained topics equal to the service's state, over one connection."""

from __future__ import annotations

import asyncio
import contextlib

from paho.mqtt.client import MQTTMessage

from heattrail_service.delivery.connection import Connection
from heattrail_service.delivery.discovery import Discovery
from heattrail_service.delivery.status import Statuses, StreamStatus
from heattrail_service.delivery.topics import Topics
from heattrail_service.messages import dumps, rounded

LOOK_EVERY_S = 1.0  # for what no event tells of: temperatures and edited rules
LEAST_GAP_S = 0.1  # a burst of events makes one update
WINDOW = 100  # messages that await the broker's answer

RuleKinds = tuple[tuple[str, str], ...]


class Retained:
    def __init__(
        self, connection: Connection, streams: Statuses, topics: Topics, discovery: Discovery | None
    ) -> None:
        self._connection, self._streams = connection, streams
        self._topics, self._discovery = topics, discovery
        self.is_outdated = asyncio.Event()
        self._updating = asyncio.Lock()
        self._held: dict[str, str | None] = {}  # by the broker; None if we do not know with what
        self._configs: dict[str, tuple[RuleKinds, dict[str, str]]] = {}

    def on_message(self, message: MQTTMessage) -> None:
        if self._discovery is not None and message.topic == self._discovery.birth_topic:
            if message.payload == b"online" and not message.retain:
                self._held = dict.fromkeys(self._held)
                self.is_outdated.set()
        elif message.retain and message.topic not in self._held:
            # Left by an earlier connection, perhaps for a rule that has been deleted since.
            self._held[message.topic] = None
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
            streams = {stream.id: stream for stream in self._streams()}
            self._configs = {name: self._configs[name] for name in self._configs.keys() & streams}
            for stream in streams.values():
                wanted |= self._payloads(stream)
                await asyncio.sleep(0)  # many streams with many rules must not hold up the loop
            # An empty payload clears a retained topic, and removes an entity.
            changes = [(topic, "") for topic in self._held if topic not in wanted]
            changes += [item for item in wanted.items() if self._held.get(item[0]) != item[1]]
            for start in range(0, len(changes), WINDOW):
                for receipt in [self._send(*change) for change in changes[start : start + WINDOW]]:
                    await self._connection.acknowledged(receipt)

    def _send(self, topic: str, text: str) -> asyncio.Event:
        if text:
            self._held[topic] = text
        else:
            del self._held[topic]
        return self._connection.publish(topic, text, retain=True)

    def _payloads(self, stream: StreamStatus) -> dict[str, str]:
        name, rules = stream.id, stream.rules
        about = {"state": stream.state, "error": stream.error, "blind": stream.blind}
        payloads = {self._topics.stream_state(name): dumps({**about, "tracks": stream.tracks})}
        for rule in rules:
            state = {key: rule[key] for key in ("kind", "counts", "occupancy", "alarm_on")}
            state["temp_c"] = rounded(rule["temp_c"], 1)  # finer is noise, sent every second
            payloads[self._topics.rule_state(name, rule["name"])] = dumps(state)
        if self._discovery is None:
            return payloads
        kinds = tuple((rule["name"], rule["kind"]) for rule in rules)
        if name not in self._configs or self._configs[name][0] != kinds:
            self._configs[name] = kinds, self._discovery.configs(name, kinds)
        return payloads | self._configs[name][1]
