"""What waits for one WebSocket client, within fixed bounds."""

from __future__ import annotations

import asyncio
import time
from collections import deque

# Enough to ride out a busy moment. Past it the oldest state gives way to the newest.
STATES_PER_STREAM = 8
PATIENCE_S = 0.25  # younger states stay, since a slow commit sends even a quick client a burst
MAX_EVENTS = 2000

GOING_AWAY, TRY_AGAIN_LATER = 1001, 1013


class OutboxClosed(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code, self.reason = code, reason


class Outbox:
    def __init__(self, stream: str | None) -> None:
        self.stream = stream
        self._texts: dict[int, tuple[str | None, str]] = {}  # in the order of arrival
        self._states: dict[str, deque[tuple[int, float]]] = {}  # with when each came
        self._count = self._events = 0
        self._closed: OutboxClosed | None = None
        self._ready = asyncio.Event()

    def put(self, stream: str, text: str, *, is_event: bool) -> None:
        if self._closed or self.stream not in (None, stream):
            return
        self._count += 1
        self._texts[self._count] = (None if is_event else stream, text)
        if is_event:
            self._events += 1
        else:
            states = self._states.setdefault(stream, deque())
            states.append((self._count, now_s := time.monotonic()))
            while len(states) > STATES_PER_STREAM and now_s - states[0][1] > PATIENCE_S:
                del self._texts[states.popleft()[0]]
        if self._events > MAX_EVENTS:
            self._texts.clear()
            self.close(TRY_AGAIN_LATER, "Events backed up. Reconnect, and ask /events?after=.")
        self._ready.set()

    def close(self, code: int, reason: str) -> None:
        self._closed = self._closed or OutboxClosed(code, reason)
        self._ready.set()

    async def get(self) -> str:
        """Raises OutboxClosed once closed and empty."""
        while not self._texts:
            if self._closed:
                raise self._closed
            self._ready.clear()
            await self._ready.wait()
        state_of, text = self._texts.pop(next(iter(self._texts)))
        if state_of is None:
            self._events -= 1
        else:
            self._states[state_of].popleft()
        return text
