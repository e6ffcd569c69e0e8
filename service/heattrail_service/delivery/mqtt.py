"""The MQTT channel: events from the store, tracks as they come, and the retained state."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time

from heattrail_service.delivery.backlog import Backlog
from heattrail_service.delivery.channel import Health, pause_s
from heattrail_service.delivery.connection import Broker, Connection, ConnectionLost
from heattrail_service.delivery.discovery import Discovery, identifier
from heattrail_service.delivery.retained import Retained
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.delivery.status import Statuses
from heattrail_service.delivery.topics import Topics
from heattrail_service.events import Hub
from heattrail_service.messages import Json, dumps

STEADY_S = 5.0  # a connection that ends sooner counts as a failed try
STREAMS_DUE_S = 1.0  # after this, a service without streams is taken to have none


class Mqtt:
    def __init__(self, settings: DeliverySettings, hub: Hub, statuses: Statuses) -> None:
        self._settings, self._streams = settings, statuses
        self._broker = Broker.of(settings)
        self._topics = Topics(hub.node)
        self._discovery = Discovery(settings.mqtt_discovery_prefix, self._topics)
        self._backlog = Backlog(hub, "mqtt")
        self.health = Health(hub, f"MQTT broker {self._broker.address.name}")
        self._online: tuple[Connection, Retained] | None = None
        self._tracks_due_s: dict[str, float] = {}

    def hear(self, message: Json, text: str) -> None:
        self._backlog.hear(message, text)
        stream = message["stream"]
        if message["type"] == "stream.state":
            self._tracks_due_s.pop(stream, None)  # which also forgets a deleted stream
        if self._online is None:
            return
        connection, retained = self._online
        if "event_id" in message:
            retained.is_outdated.set()
        elif self._are_tracks_due(stream):
            connection.offer(self._topics.message(stream, message["type"]), text)

    async def run(self) -> None:
        await self._wait_for_streams()
        failures = 0
        while True:
            started_s = time.monotonic()
            try:
                await self._session()
            except* ConnectionLost as lost:
                self.health.fail(str(lost.exceptions[0]))
            failures = 1 if time.monotonic() - started_s > STEADY_S else failures + 1
            await asyncio.sleep(pause_s(failures))

    async def finish(self) -> None:
        if self._online is not None:
            connection, retained = self._online
            await self._backlog.emptied()
            await retained.update()
            await self._say(connection, "offline")

    async def _wait_for_streams(self) -> None:
        """To connect before they are added would remove their entities from Home Assistant."""
        deadline_s = time.monotonic() + STREAMS_DUE_S
        while not list(self._streams()) and time.monotonic() < deadline_s:
            await asyncio.sleep(0.01)

    async def _session(self) -> None:
        topics, discovery = self._topics, self._discovery
        # With the same ID, the broker ends a dead connection, will and all, before ours starts.
        client_id = identifier("heattrail", topics.node)
        connection = Connection(self._broker, client_id, will=(topics.status, "offline"))
        announces = self._settings.mqtt_discovery
        retained = Retained(connection, self._streams, topics, discovery if announces else None)
        connection.on_message = retained.on_message
        with contextlib.closing(connection):
            await connection.open()
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(connection.keep_alive())
                    births = [discovery.birth_topic] if announces else []
                    connection.subscribe([*topics.state_filters, discovery.filter, *births])
                    # `online` vouches for the retained state, so that is put right first. The
                    # broker has told of its old topics by the time that it answers this.
                    await self._say(connection, "offline")
                    await retained.update()
                    await self._say(connection, "online")
                    self._online = connection, retained
                    self.health.recover()
                    tasks.create_task(retained.keep_up())
                    tasks.create_task(self._send_events(connection))
            finally:
                self._online = None

    async def _say(self, connection: Connection, status: str) -> None:
        await connection.acknowledged(connection.publish(self._topics.status, status, retain=True))

    async def _send_events(self, connection: Connection) -> None:
        while True:
            page = await self._backlog.next_page()
            receipts = [
                connection.publish(self._topics.message(e["stream"], e["type"]), dumps(e))
                for e in page
            ]
            for event, receipt in zip(page, receipts, strict=True):
                await connection.acknowledged(receipt)
                self._backlog.move_to(event["event_id"])

    def _are_tracks_due(self, stream: str) -> bool:
        per_s = self._settings.mqtt_tracks_per_s
        if not per_s:
            return per_s is None
        now_s, due_s = time.monotonic(), self._tracks_due_s.get(stream, -math.inf)
        if now_s < due_s:
            return False
        # Counted from when it was due, or the wait for the next frame would lower the rate.
        self._tracks_due_s[stream] = (due_s if now_s - due_s < 1 / per_s else now_s) + 1 / per_s
        return True
