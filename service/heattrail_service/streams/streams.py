"""All the streams of the service."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from heattrail import InputError
from heattrail_service.delivery import StreamStatus
from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json
from heattrail_service.streams.errors import Conflict, NotFound
from heattrail_service.streams.metrics import Metrics
from heattrail_service.streams.settings import Settings, StreamSpec
from heattrail_service.streams.stream import Stream

TICK_S = 0.05


class Streams:
    def __init__(self, settings: Settings, hub: Hub) -> None:
        self.hub = hub
        self.settings = settings
        self._streams: dict[str, Stream] = {}
        self._closed = False
        self.is_serving = False
        self.metrics = Metrics(self)
        hub.listeners.append(self._time_delivery)
        self._ticker = asyncio.create_task(self._tick())

    def __iter__(self) -> Iterator[Stream]:
        return iter(self._streams.values())

    def __getitem__(self, name: str) -> Stream:
        if name not in self._streams:
            raise NotFound(f"There is no stream {name!r}.")
        return self._streams[name]

    def statuses(self) -> Iterator[StreamStatus]:
        for stream in self:
            outlet, rules = stream.outlet, stream.describe_rules()
            problem = None if outlet.state == "running" else f"The stream is {outlet.state}."
            about = outlet.state, outlet.error, outlet.is_blind, len(outlet.tracks)
            yield StreamStatus(stream.spec.id, *about, rules, problem)

    def add(self, spec: StreamSpec, *, trusted: bool) -> Stream:
        """Only a trusted spec, which whoever started the service wrote, may name any file."""
        if self._closed:
            raise Conflict("The service is stopping.")
        if spec.id in self._streams:
            raise Conflict(f"There is a stream {spec.id!r} already. Delete it, or change the id.")
        if len(self._streams) >= (most := self.settings.max_streams):
            raise Conflict(f"The service holds {most} streams. Delete one, or raise max_streams.")
        stream = Stream(spec, self.hub, self.settings, trusted=trusted)
        self._streams[spec.id] = stream
        return stream

    async def open(self, spec: StreamSpec) -> Stream:
        """Add a client's stream and wait for its first frame. One that is refused is not added."""
        stream = self.add(spec, trusted=False)
        await stream.settled.wait()
        if stream.is_refused:
            if self._streams.get(spec.id) is stream:
                await self.remove(spec.id)
            raise InputError(
                stream.outlet.error or "The stream was stopped before its first frame."
            )
        stream.memory.save(stream.spec)
        await self.hub.flush()
        return stream

    async def remove(self, name: str, reason: str = "the stream was deleted") -> None:
        stream = self[name]
        await stream.stop(reason)
        if self._streams.get(name) is stream:  # the name stays taken until its last event is out
            stream.outlet.clear_alarms(but_for=())
            stream.memory.erase()
            del self._streams[name]
        await self.hub.flush()

    async def close(self) -> None:
        self._closed, self.is_serving = True, False
        self._ticker.cancel()
        await asyncio.gather(*(stream.stop("the service stopped") for stream in self))
        self.hub.close_clients()

    def _time_delivery(self, message: Json, _: str) -> None:
        if message["type"] == "tracks" and (stream := self._streams.get(message["stream"])):
            stream.pace.published(message)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            subscriptions = self.hub.publisher.new_subscriptions()
            for stream in self:
                stream.tick(subscriptions)
            self.hub.problems.pop("pace", None)
            if behind := sum(stream.pace.is_behind for stream in self):
                self.hub.problems["pace"] = f"Frames are being dropped in {behind} of the streams."
