"""Numbers each message once, has events stored, and hands the same JSON to every channel."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from heattrail_service.events.keeper import Store
from heattrail_service.events.outbox import GOING_AWAY, Outbox
from heattrail_service.events.query import EventQuery
from heattrail_service.events.report import NotSaved, Report
from heattrail_service.events.zeromq import Publisher
from heattrail_service.messages import Envelopes, Json, dumps

# IDs leap by this much after a crash during which the disk took nothing, so that none is reused.
UNKNOWN_IDS = 1_000_000


class Hub:
    def __init__(self, node: str, publisher: Publisher, store: Store) -> None:
        self.node, self.publisher, self.store = node, publisher, store
        self.listeners: list[Callable[[Json, str], None]] = []  # they must not block
        self.problems: dict[str, str] = {}
        self._journal = journal = store.journal
        journal.on_progress = self._release
        if not journal.knows_all_ids:
            for key in {"last_event_id", "first_track_id", *_keys(journal.notes, "last_track_id")}:
                journal.note(key, journal.notes.get(key, 0) + UNKNOWN_IDS)
        self.last_event_id: int = journal.notes.get("last_event_id", 0)  # that was announced
        self._event_id: int = self.last_event_id
        self._envelopes = Envelopes(node)
        self._outboxes: set[Outbox] = set()
        self._states: dict[str, str] = {}  # each stream's newest `tracks`, for new clients
        # Events wait here for their commit, and a stream's states wait behind its events.
        self._waiting: deque[Json] = deque()
        self._waiting_by_stream: Counter[str] = Counter()

    @property
    def next_event_id(self) -> int:
        return self._event_id + 1

    def health(self) -> list[str]:
        found = (self._journal.problem, self.store.evidence.problem, *self.problems.values())
        return [problem for problem in found if problem]

    def reports(self) -> list[Report]:
        own = [
            problem for problem in (self._journal.problem, self.store.evidence.problem) if problem
        ]
        return [
            Report("store", own),
            *(Report(name, [text]) for name, text in self.problems.items()),
        ]

    def delivery_problem(self) -> str | None:
        return next((text for name, text in self.problems.items() if name != "pace"), None)

    async def save(self) -> None:
        await self.flush()
        if self._journal.problem:
            raise NotSaved(f"The change is in force, but not saved. {self._journal.problem}")

    def last_track_id(self, stream: str) -> int:
        """It outlives the stream, so that a new one of the same name repeats no ID."""
        notes = self._journal.notes
        return int(notes.get(f"last_track_id/{stream}", notes.get("first_track_id", 0)))

    def publish_event(self, stream: str, stamp: Json, body: Json) -> None:
        self._event_id += 1
        event = self._envelopes.wrap(stream, stamp, {**body, "event_id": self._event_id})
        self._journal.add(event)
        self._journal.note(f"last_event_id/{stream}", self._event_id)
        if event["type"] == "track.started":
            self._journal.note(f"last_track_id/{stream}", event["track"]["id"])
        self._queue(event)

    def publish_tracks(self, stream: str, stamp: Json, body: Json) -> None:
        last_event_id = self._journal.notes.get(f"last_event_id/{stream}", 0)
        body = {"type": "tracks", **body, "last_event_id": last_event_id}
        message = self._envelopes.wrap(stream, stamp, body)
        if self._waiting_by_stream[stream]:
            self._queue(message)
        else:
            self._announce(message)

    async def flush(self) -> None:
        """Until all that was published is announced, and stored if the disk allows."""
        await self._journal.flush()

    async def events(self, query: EventQuery) -> list[Json]:
        before = min(query.before, self.last_event_id + 1)
        return await self._journal.events(replace(query, before=before))

    def cursor(self, name: str) -> int | None:
        """The last event that a delivery is done with."""
        event_id: int | None = self._journal.notes.get(f"cursor/{name}")
        return event_id

    def set_cursor(self, name: str, event_id: int) -> None:
        self._journal.note(f"cursor/{name}", event_id, urgent=False)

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
                is_stored = message["event_id"] <= self._journal.stored_id
                if not is_stored and self._journal.problem is None:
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


def _keys(notes: Json, kind: str) -> list[str]:
    return [key for key in notes if key.startswith(f"{kind}/")]
