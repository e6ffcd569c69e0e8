"""Notifications: alarms, and rules that have stopped watching, as messages for people.

Each URL is a channel with its own place in the store, so none waits for another or repeats it.
"""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from heattrail_service.delivery import wording
from heattrail_service.delivery.apprise_url import UNEXPLAINED, AppriseUrl, Failure, Message
from heattrail_service.delivery.channel import Channel, pause_s
from heattrail_service.delivery.status import DeliveryContext
from heattrail_service.events import Backlog, EventKind, EventQuery, Hub
from heattrail_service.events.evidence import name_at
from heattrail_service.events.query import time_ms
from heattrail_service.formats.messages import Json, clock_time

log = logging.getLogger(__name__)

FIRST_PAUSE_S = 1.0
REFUSALS = 5  # after these, a message no longer holds up the ones behind it
SNAPSHOT_S = 5.0  # an alarm waits no longer for its picture
LATE_S = 3600.0  # an older alarm is left to its rule's next, so that no outage ends in a flood
TONES = {"stream.unwatched": "warning", "stream.watched": "success"}  # an alarm's is `failure`


@dataclass(frozen=True, slots=True)
class _Quiet:
    """Of one rule. Its times are the events', so a backlog gives the messages that were due."""

    sent_ms: int = 0
    held: int = 0
    held_since: datetime | None = None


def notifiers(urls: Sequence[str], hub: Hub, context: DeliveryContext) -> list[Notifier]:
    """A URL keeps its number, and so its backlog, wherever it moves in the list. A new one takes
    the lowest that is free, so one that has been corrected goes on from where it was."""
    saved = hub.store.saved("notify", dict[str, int])
    before = saved.get("numbers") or {}
    by_digest = {hashlib.sha256(url.encode()).hexdigest(): url for url in urls}
    kept = {before.get(digest) for digest in by_digest}
    free = (number for number in itertools.count(1) if number not in kept)
    numbers = {digest: before.get(digest) or next(free) for digest in by_digest}
    saved.set("numbers", numbers)
    return [Notifier(url, numbers[digest], hub, context) for digest, url in by_digest.items()]


class Notifier(Channel):
    farewell_s = 3.0  # a message that is cut off on its way would go out again after the next start

    def __init__(self, url: str, number: int, hub: Hub, context: DeliveryContext) -> None:
        self._url, self._hub, self._context = AppriseUrl(url), hub, context
        self._quiet = hub.store.saved(f"notify/{number}", _Quiet)
        self._sending, self._is_testing = asyncio.Lock(), False
        backlog = Backlog(hub, f"notify-{number}", _is_notified)
        super().__init__(f"Notification {number} ({self._url.service})", backlog)

    async def deliver(self) -> None:
        while True:
            event = (await self.backlog.oldest())[0]
            await (self._send_alarm(event) if event.get("alarm") else self._send(event))
            self.backlog.move_to(event["event_id"])
            self._hub.store.log.hurry()  # or a crash would repeat the message

    async def test(self, picture: bytes | None) -> str | None:
        """What went wrong, if anything."""
        if self._is_testing:  # or tests could pile up before an alarm
            return f"{self.title}: the last test is still on its way."
        body = f"Notifications from {self._hub.node} reach you.\n{self._context.console_url}"
        message, self._is_testing = Message("A test from heattrail", body, "info", picture), True
        try:
            if failure := await self._try(message):
                return f"{self.title}: {failure.cause}"
        finally:
            self._is_testing = False
        is_whole = message.picture is picture
        return None if is_whole else f"{self.title}: it takes messages, but refuses their pictures."

    async def _send_alarm(self, event: Json) -> None:
        key = f"{event['stream']}/{event['rule']}"
        quiet = self._quiet.get(key) or _Quiet()
        apart_s = abs(time_ms(event) - quiet.sent_ms) / 1000  # the clock may have been set back
        is_quiet = apart_s < self._context.quiet_s(event["stream"], event["rule"])
        since, zone = quiet.held_since, self._context.zone
        note = wording.held_back(quiet.held, since, zone) if since else None
        if not is_quiet and await self._send(event, note):
            self._quiet.set(key, _Quiet(time_ms(event)))
        else:
            self._quiet.set(key, _Quiet(quiet.sent_ms, quiet.held + 1, since or clock_time(event)))

    async def _send(self, event: Json, note: str | None = None) -> bool:
        """Until it is taken, refused for good, purged or overtaken. Returns whether it is taken."""
        link = f"{self._context.console_url}#/events?event={event['event_id']}"
        body = "\n".join(filter(None, (wording.sentence(event, self._context.zone), note, link)))
        message = Message(wording.headline(event), body, TONES.get(event["type"], "failure"))
        failures = refusals = 0
        while event["event_id"] > self.backlog.cursor and not await self._is_overtaken(event):
            message.picture = await self._snapshot(event)
            if (failure := await self._try(message)) is None:
                self.recover()
                return True
            failures += 1
            # Nor must one bad recipient of a URL keep later messages from its others.
            refusals += failure.is_refusal or bool(message.reached)
            if refusals >= REFUSALS:
                log.warning(
                    "%s leaves out event %d: %s", self.title, event["event_id"], failure.cause
                )
                self.backlog.count_refused()
                self.recover()
                break
            self.fail(failure.cause)
            await asyncio.sleep(pause_s(failures, FIRST_PAUSE_S))
        return False

    async def _try(self, message: Message) -> Failure | None:
        """Without the picture if that may be at fault, as with an ntfy that stores no files."""
        async with self._sending:
            failure = await self._url.send(message)
            if message.picture and failure and (failure.is_refusal or failure is UNEXPLAINED):
                message.picture = None
                failure = await self._url.send(message)
            return failure

    async def _is_overtaken(self, event: Json) -> bool:
        if not event.get("alarm") or time.time() - time_ms(event) / 1000 < LATE_S:
            return False
        stream, rule, after = event["stream"], event["rule"], event["event_id"]
        later = EventQuery(after=after, stream=stream, rule=rule, alarm=True, limit=1)
        return bool(await self._hub.events(later))

    async def _snapshot(self, event: Json) -> Path | bytes | None:
        if address := event.get("snapshot"):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SNAPSHOT_S):
                    return await self._hub.store.evidence.find(name_at(address))
        return None


def _is_notified(kind: EventKind) -> bool:
    return kind.alarm or kind.type in TONES
