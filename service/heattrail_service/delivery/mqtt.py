"""The MQTT channel: events from the store, tracks as they come, and the retained state."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import socket
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import aiomqtt

from heattrail_drivers.live.address import Address
from heattrail_service.delivery.channel import (
    Channel,
    first_error,
    pause_s,
    tls_context,
    why_unreachable,
)
from heattrail_service.delivery.commands import COMMAND_FORMS, read_command
from heattrail_service.delivery.discovery import Discovery, identifier
from heattrail_service.delivery.retained import WINDOW, RetainedState
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.delivery.status import DeliveryContext
from heattrail_service.delivery.topics import Topics
from heattrail_service.events import Backlog, Hub
from heattrail_service.formats.messages import Json, dumps

log = logging.getLogger(__name__)

KEEPALIVE_S = 10  # the broker sends the last will after one and a half times this
GREETING_S, ANSWER_S, GOODBYE_S = 5.0, 20.0, 0.2
FIRST_PAUSE_S = 0.5
STEADY_S = 5.0  # a connection that ends sooner counts as a failed try
STREAMS_DUE_S = 1.0  # after this, a service without streams is taken to have none
MAX_WAITING_TRACKS = 64  # messages; one from each of many streams can come at once
_SOCKET_OPTIONS = (
    # The kernel would queue minutes of old tracks for a slow broker.
    (socket.SOL_SOCKET, socket.SO_SNDBUF, 64 * 1024),
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
)
_LOGIN_REFUSALS = ("Bad user name or password", "Not authorized")

# The library would log each failed try, and the channel logs each cause once.
_library_log = logging.getLogger(f"{__name__}.aiomqtt")
_library_log.setLevel(logging.CRITICAL)


class _Client(aiomqtt.Client):
    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt 2.5 would watch a socket that has been closed in the meantime, and raise."""

        def watch_if_open() -> None:
            if sock.fileno() >= 0:
                self._loop.add_writer(sock.fileno(), client.loop_write)

        self._loop.call_soon_threadsafe(watch_if_open)


class Mqtt(Channel):
    def __init__(self, settings: DeliverySettings, hub: Hub, context: DeliveryContext) -> None:
        assert settings.mqtt is not None
        self._settings, self._hub, self._context = settings, hub, context
        self._address = Address.parse(settings.mqtt.get_secret_value())
        files = (settings.mqtt_ca_file, settings.mqtt_cert_file, settings.mqtt_key_file)
        self._tls = tls_context(*files) if self._address.scheme == "mqtts" else None
        self._topics = Topics(hub.node)
        self._discovery = Discovery(
            settings.mqtt_discovery_prefix, self._topics, can_arm=settings.mqtt_arming
        )
        self._retained: RetainedState | None = None  # while online
        self._tracks: asyncio.Queue[tuple[str, str]] = asyncio.Queue(MAX_WAITING_TRACKS)
        self._tracks_due_s: dict[str, float] = {}
        super().__init__(f"MQTT broker {self._address.name}", Backlog(hub, "mqtt"))
        hub.listeners.append(self._hear)

    async def deliver(self) -> None:
        await self._wait_for_streams()
        failures = 0
        while True:
            # A task of its own, since the library can turn a cancellation into an error.
            session = asyncio.create_task(self._session())
            try:
                was_steady = await asyncio.shield(session)
            finally:
                session.cancel()
                await asyncio.wait([session], timeout=GREETING_S)
            failures = 1 if was_steady else failures + 1
            await asyncio.sleep(pause_s(failures, FIRST_PAUSE_S))

    async def finish(self) -> None:
        if (retained := self._retained) is not None:
            await self.backlog.emptied()
            with contextlib.suppress(ExceptionGroup):  # the connection has just been lost
                await retained.update()

    def _hear(self, message: Json, text: str) -> None:
        stream = message["stream"]
        if message["type"] == "stream.state":
            self._tracks_due_s.pop(stream, None)  # which also forgets a deleted stream
        if self._retained is None:
            return
        if "event_id" in message:
            self._retained.is_outdated.set()
        elif self._are_tracks_due(stream):
            if self._tracks.full():
                self._tracks.get_nowait()
            self._tracks.put_nowait((self._topics.message(stream, message["type"]), text))

    async def _wait_for_streams(self) -> None:
        """To connect before they are added would remove their entities from Home Assistant."""
        deadline_s = time.monotonic() + STREAMS_DUE_S
        while not list(self._context.statuses()) and time.monotonic() < deadline_s:
            await asyncio.sleep(0.01)

    async def _session(self) -> bool:
        """Until the connection is lost. Returns whether it had been steady."""
        connected_s = math.inf
        try:
            async with self._connection() as client:
                connected_s = time.monotonic()
                await self._serve(client)
        except* (aiomqtt.MqttError, TimeoutError, UnicodeError) as errors:
            self.fail(_explain(first_error(errors), has_connected=connected_s < math.inf))
        return time.monotonic() - connected_s > STEADY_S

    @contextlib.asynccontextmanager
    async def _connection(self) -> AsyncIterator[aiomqtt.Client]:
        """A new client each time, so that nothing queued for a lost connection outlives it."""
        address, settings, status = self._address, self._settings, self._topics.status
        password = settings.mqtt_password
        client = _Client(
            address.host,
            address.port or (8883 if self._tls else 1883),
            username=settings.mqtt_username or address.user,
            password=password.get_secret_value() if password else address.password or None,
            # With the same ID, the broker ends a dead connection, will and all, before ours starts.
            identifier=identifier("heattrail", self._hub.node, unseen=self._hub.store.identity),
            will=aiomqtt.Will(status, "offline", qos=1, retain=True),
            timeout=GREETING_S,
            keepalive=KEEPALIVE_S,
            max_inflight_messages=0,  # no queue, which a goodbye would overtake; see WINDOW
            tls_context=self._tls,
            socket_options=_SOCKET_OPTIONS,
            logger=_library_log,
        )
        async with client:
            client.timeout = math.inf  # see _publish
            try:
                yield client
            finally:
                # After a goodbye the broker sends no will, so this goes ahead of it.
                client.timeout = GOODBYE_S
                with contextlib.suppress(aiomqtt.MqttError):
                    await client.publish(status, "offline", qos=1, retain=True)

    async def _serve(self, client: aiomqtt.Client) -> None:
        topics, retain = self._topics, partial(_publish, client, retain=True)
        discovery = self._discovery if self._settings.mqtt_discovery else None
        retained = RetainedState(retain, self._hub, self._context.statuses, topics, discovery)
        filters = [topics.status, *topics.state_filters, self._discovery.filter]
        filters += [discovery.birth_topic] if discovery else []
        filters += [topics.arming("+")] if self._settings.mqtt_arming else []
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen(client, retained))
                async with asyncio.timeout(ANSWER_S):
                    await client.subscribe([(topic, 0) for topic in filters])
                # `online` vouches for the retained state, so that is put right first. The broker
                # has told of its old topics by the time that it answers this.
                await retain([(topics.status, "offline")])
                self.recover()  # first, since a rule's `problem` is part of that state
                await retained.update()
                await retain([(topics.status, "online")])
                self._retained = retained
                tasks.create_task(retained.keep_up())
                tasks.create_task(self._send_events(client))
                while True:
                    await client.publish(*await self._tracks.get())  # until the socket has it
        finally:
            self._retained = None
            self._tracks = asyncio.Queue(MAX_WAITING_TRACKS)

    async def _listen(self, client: aiomqtt.Client, retained: RetainedState) -> None:
        """Raises when the connection is lost."""
        async for message in client.messages:
            stream = self._topics.stream_of(message.topic.value)
            if message.topic.value == self._topics.arming(stream):
                await self._obey(client, stream, message)
            elif message.topic.value != self._topics.status:
                retained.hear(message)
            elif message.payload == b"offline" and self._retained is not None:
                # It was said by another service with this node name.
                await _publish(client, [(self._topics.status, "online")], retain=True)

    async def _obey(self, client: aiomqtt.Client, stream: str, message: aiomqtt.Message) -> None:
        """Only a command that is given now: the session is clean, so the broker queues none."""
        if not message.payload:
            return
        if message.retain:
            log.warning("A retained MQTT command for %.64r may be old, and is ignored.", stream)
        elif (command := read_command(message.payload)) is None:
            log.warning("An MQTT command for %.64r is ignored. %s", stream, COMMAND_FORMS)
        else:
            self._context.arm(stream, command.armed, "set through MQTT", command.armed_for_s)
        # It may have been retained, and a bridge between brokers would replay it as new.
        await _publish(client, [(message.topic.value, "")], retain=True)

    async def _send_events(self, client: aiomqtt.Client) -> None:
        while True:
            events = list(islice(await self.backlog.oldest(), WINDOW))
            topic = self._topics.message
            await _publish(client, [(topic(e["stream"], e["type"]), dumps(e)) for e in events])
            self.backlog.move_to(events[-1]["event_id"])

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


async def _publish(
    client: aiomqtt.Client, messages: Sequence[tuple[str, str]], *, retain: bool = False
) -> None:
    """In order, until the broker has acknowledged them all.

    The time limit is not the library's, which on Python 3.11 can swallow a cancellation.
    """
    async with asyncio.timeout(ANSWER_S), asyncio.TaskGroup() as tasks:
        for topic, text in messages:
            tasks.create_task(client.publish(topic, text, qos=1, retain=retain))


def _explain(error: BaseException, *, has_connected: bool) -> str:
    if isinstance(error, TimeoutError):
        return f"the broker gave no answer in {ANSWER_S:g} s."
    if has_connected:
        return "the connection was lost."
    if isinstance(error, aiomqtt.MqttCodeError):
        if str(error.rc) in _LOGIN_REFUSALS:
            return "the login is refused. Check mqtt_username and mqtt_password."
        return f"the broker refuses the connection ({error.rc})."
    if isinstance(error.__context__, TimeoutError):
        return (
            "the broker hung up, or is silent. Check the address, and whether it needs mqtt://, "
            "mqtts:// or a client certificate."
        )
    return why_unreachable(error, "mqtt_ca_file")
