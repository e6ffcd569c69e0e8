"""All the streams of the service."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterator

from heattrail import InputError
from heattrail_service import logins
from heattrail_service.config import Settings, StreamSpec
from heattrail_service.delivery import StreamStatus
from heattrail_service.events import Hub
from heattrail_service.formats.messages import Json
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.site import check_schedules
from heattrail_service.protocol import Conflict
from heattrail_service.streams.saved import SavedStream, SavedStreams
from heattrail_service.streams.stream import Stream

log = logging.getLogger(__name__)

TICK_S = 0.05


class NotFound(Exception):
    """There is no such stream, track, rule or event."""


class Streams:
    def __init__(self, settings: Settings, hub: Hub) -> None:
        self.hub, self.settings = hub, settings
        self.is_serving = False
        self.on_removed: list[Callable[[str], None]] = []  # given the stream's id
        self._saved = SavedStreams(hub.store, settings)
        self._streams: dict[str, Stream] = {}
        self._is_closed = False
        hub.listeners.append(self._time_delivery)
        self._ticker = asyncio.create_task(self._tick())

    def __iter__(self) -> Iterator[Stream]:
        return iter(self._streams.values())

    def __getitem__(self, name: str) -> Stream:
        if name not in self._streams:
            raise NotFound(f"There is no stream {name!r}.")
        return self._streams[name]

    def problems(self) -> list[str]:
        """All that /healthz lists."""
        found = [problem for report in self.hub.reports() for problem in report.problems]
        return found + [problem for stream in self for problem in stream.health()]

    def statuses(self) -> Iterator[StreamStatus]:
        for stream in self:
            status, publisher = stream.life.status, stream.publisher
            yield StreamStatus(
                id=stream.spec.id,
                state=status.state,
                error=status.error,
                blind=publisher.checkpoint.blind,
                tracks=len(publisher.tracks),
                rules=stream.describe_rules(),
                problem=stream.problem,
                live=stream.is_live,
                armed=stream.spec.armed,
                armed_until=stream.arming.until,
            )

    def arm(self, name: str, armed: bool, reason: str, for_s: float | None = None) -> None:
        """For a caller that takes no answer, so a stream that is not there is ignored."""
        if name in self._streams:
            self._streams[name].arm(armed, reason, for_s)

    def quiet_s(self, name: str, rule_name: str) -> float:
        """The default, for a rule that has been deleted since its event."""
        rules = self._streams[name].spec.rules if name in self._streams else []
        default_s: float = RuleSpec.model_fields["quiet_s"].default
        return next((rule.quiet_s for rule in rules if rule.name == rule_name), default_s)

    async def start(self) -> None:
        """One bad source leaves the others running; if all are bad there is nothing to serve."""
        logins.forget_all(self.settings.logins_folder)
        configured = [self._add(spec, is_configured=True) for spec in self._saved.configured()]
        for _, spec in self._saved.specs.items():
            try:
                self._add(spec)
            except Conflict as error:
                log.warning("The saved stream %s is left out. %s", spec.id, error)
        for stream in list(self):
            await stream.settled.wait()
        refused = [stream for stream in configured if stream.life.is_refused]
        problems = [f"Stream {s.spec.id}: {s.life.status.error}" for s in refused]
        # A supervisor would start the service again, and its logins would get the address locked.
        must_wait = any(stream.life.status.is_login_refused for stream in refused)
        # A source that was changed through the API can be mended only there.
        must_wait |= any(not stream.saved.has_configured_source for stream in refused)
        if refused and len(refused) == len(configured) and not must_wait:
            raise InputError(" ".join(problems))
        for problem in problems:
            log.error("%s", problem)
        for stream in configured:
            if stream.life.status.state == "ended" and stream.saved.end():
                log.info("%s has played to its end. Seek in it, or give --loop.", stream.spec.id)

    async def open(self, spec: StreamSpec) -> Stream:
        """Add a client's stream and wait for its first frame. One that is refused is not added."""
        spec.check_playback()
        check_schedules(spec.rules, self.settings.site)
        stream = self._add(spec, is_new=True)
        logins.LoginRecord(self.settings.logins_folder, spec.source).forget()
        await stream.settled.wait()
        if stream.life.is_refused:
            cause = stream.life.status.error or "The stream was stopped before its first frame."
            await self._remove(stream)
            raise InputError(cause)
        stream.saved.save(stream.spec)
        await self.hub.save()
        return stream

    async def remove(self, name: str) -> None:
        await self._remove(stream := self[name])
        stream.kept.erase()
        await self.hub.save()

    async def close(self) -> None:
        self._is_closed, self.is_serving = True, False
        self._ticker.cancel()
        await asyncio.gather(*(s.stop("the service stopped", for_good=False) for s in self))
        self.hub.close_clients()

    def _add(
        self, spec: StreamSpec, *, is_configured: bool = False, is_new: bool = False
    ) -> Stream:
        if self._is_closed:
            raise Conflict("The service is stopping.")
        if spec.id in self._streams:
            raise Conflict(f"There is a stream named {spec.id} already. Choose another name.")
        if len(self._streams) >= (most := self.settings.max_streams):
            raise Conflict(f"The service holds {most} streams. Delete one, or raise max_streams.")
        saved = SavedStream(self._saved, spec, is_configured=is_configured)
        stream = Stream(spec, saved, self.hub, self.settings, is_new=is_new)
        self._streams[spec.id] = stream
        return stream

    async def _remove(self, stream: Stream) -> None:
        """The name stays taken until its last event is out."""
        if self._streams.get(stream.spec.id) is stream:
            await stream.stop("the stream was deleted", for_good=True)
        if self._streams.get(stream.spec.id) is stream:
            stream.erase()
            del self._streams[stream.spec.id]
            for listener in self.on_removed:
                listener(stream.spec.id)

    def _time_delivery(self, message: Json, _: str) -> None:
        if message["type"] == "tracks" and (stream := self._streams.get(message["stream"])):
            stream.pace.published(message)

    async def _tick(self) -> None:
        ticked_s = time.monotonic()
        while True:
            await asyncio.sleep(TICK_S)
            before_s, ticked_s = ticked_s, time.monotonic()
            subscriptions = self.hub.publisher.new_subscriptions()
            for stream in self:
                stream.tick(ticked_s - before_s, subscriptions)
