"""Numbers each message once, has events stored, and hands the same JSON to every channel."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

from heattrail_service.events.acknowledged import Acknowledged
from heattrail_service.events.counts import RuleCounts
from heattrail_service.events.outbox import GOING_AWAY, Outbox
from heattrail_service.events.query import EventQuery
from heattrail_service.events.report import Report
from heattrail_service.events.store import Store
from heattrail_service.events.zeromq import Publisher
from heattrail_service.formats.messages import Envelopes, Json, dumps


class Reporting(Protocol):
    @property
    def problem(self) -> str | None:
        """Why no event gets through, or none in time."""

    def report(self) -> Report: ...


class Hub:
    def __init__(self, node: str, publisher: Publisher, store: Store) -> None:
        self.node, self.publisher, self.store = node, publisher, store
        self.listeners: list[Callable[[Json, str], None]] = []  # they must not block
        self.channels: list[Reporting] = []
        self._log = store.log
        self._log.on_progress = self._release
        self.last_event_id = self._log.last_id  # that was announced
        self._last_event_ids = store.saved("last_event_id", int)
        self._last_track_ids = store.saved("last_track_id", int)
        self.acknowledged, self.rule_counts = Acknowledged(store), RuleCounts(store)
        self._envelopes = Envelopes(node)
        self._outboxes: set[Outbox] = set()
        self._states: dict[str, str] = {}  # each stream's newest `tracks`, for new clients
        # Events wait here for their commit, and a stream's states wait behind its events.
        self._waiting: deque[Json] = deque()
        self._waiting_by_stream: Counter[str] = Counter()

    @property
    def next_event_id(self) -> int:
        return self._log.last_id + 1

    def reports(self) -> list[Report]:
        return [self.store.report(), *(channel.report() for channel in self.channels)]

    def delivery_problem(self) -> str | None:
        """A failing store is none: its events are announced and delivered from memory."""
        problem = next(filter(None, (channel.problem for channel in self.channels)), None)
        return problem and f"Events cannot go out. {problem}"

    def last_track_id(self, stream: str) -> int:
        """It outlives the stream, so that a new one of the same name repeats no ID."""
        return max(self._last_track_ids.get(stream) or 0, self._log.track_id_floor)

    def publish_event(self, stream: str, stamp: Json, body: Json) -> None:
        if epoch := self.rule_counts.epoch(stream, body.get("rule", "")):
            body = {**body, "rule_epoch": epoch}
        event = self._envelopes.wrap(stream, stamp, {**body, "event_id": self.next_event_id})
        self._log.add(event)
        self._last_event_ids.set(stream, event["event_id"])
        if event["type"] == "track.started":
            self._last_track_ids.set(stream, max(event["track"]["id"], self.last_track_id(stream)))
        self._queue(event)

    def publish_tracks(self, stream: str, stamp: Json, body: Json) -> None:
        body = {"type": "tracks", **body, "last_event_id": self._last_event_ids.get(stream) or 0}
        message = self._envelopes.wrap(stream, stamp, body)
        if self._waiting_by_stream[stream]:
            self._queue(message)
        else:
            self._announce(message)

    async def flush(self) -> None:
        """Until all that was published is announced, and stored if the disk allows."""
        await self._log.flush()

    async def save(self) -> None:
        """Until all that was published or set is on the disk. Raises NotSaved."""
        await self._log.save()

    async def events(self, query: EventQuery) -> list[Json]:
        query = replace(query, before=min(query.before, self.last_event_id + 1))
        return await (self.acknowledged.waiting if query.waiting_only else self._log.events)(query)

    def forget(self, stream: str) -> None:
        self._states.pop(stream, None)

    @contextmanager
    def subscribe(self, stream: str | None) -> Iterator[Outbox]:
        outbox = Outbox(stream)
        for name, text in self._states.items():
            outbox.put(name, text, is_event=False)
        self._outboxes.add(outbox)
        try:
            yield outbox
        finally:
            self._outboxes.discard(outbox)

    def close_clients(self) -> None:
        for outbox in self._outboxes:
            outbox.close(GOING_AWAY, "The service is stopping.")

    def _queue(self, message: Json) -> None:
        self._waiting.append(message)
        self._waiting_by_stream[message["stream"]] += 1
        self._release()

    def _release(self) -> None:
        while self._waiting:
            message = self._waiting[0]
            if "event_id" in message:
                is_stored = message["event_id"] <= self._log.stored_id
                if not is_stored and self._log.problem is None:
                    return
                message, self.last_event_id = {**message, "stored": is_stored}, message["event_id"]
            self._waiting.popleft()
            self._waiting_by_stream[message["stream"]] -= 1
            self._announce(message)

    def _announce(self, message: Json) -> None:
        stream, text, is_event = message["stream"], dumps(message), "event_id" in message
        if not is_event:
            self._states[stream] = text
        self.publisher.send(f"{stream}/{message['type']}", text)
        for outbox in self._outboxes:
            outbox.put(stream, text, is_event=is_event)
        for listener in self.listeners:
            listener(message, text)
