"""The webhook: each event as a POST, in order, until the receiver takes it.

A status alone cannot tell a bad event from a receiver that is out of order. So an event is set
aside only once the receiver has taken a later one, and it is then tried again on its own.
"""

from __future__ import annotations

import asyncio
import contextlib
import enum
import hmac
import logging
import math
import time
from dataclasses import dataclass, field

import httpx

from heattrail import InputError
from heattrail_service.delivery.channel import (
    LONGEST_PAUSE_S,
    Channel,
    is_verdict,
    pause_s,
    tls_context,
    why_unreachable,
)
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.events import Backlog, EventKind, Hub, Report
from heattrail_service.formats.messages import Json, dumps

log = logging.getLogger(__name__)

FIRST_PAUSE_S = 0.05
OUTAGE_AFTER_S = 1.0  # a failure that passes sooner is no news
MAX_REPLY_BYTES = 64 * 1024  # a reply is read only so that its connection can be used again
PROBES = 20  # later events tried in one round, since a receiver may refuse a run of them
MAX_SET_ASIDE = 1000
# A receiver that rejects half of all requests at random does so this often once in a million.
REJECTIONS, REJECTION_PAUSE_S = 20, 0.5
SET_ASIDE_FOR_S = 86_400  # for an event that fails in any other way


class FailureKind(enum.Enum):
    """With the tries after which the fault may be the event's, so that later ones are offered."""

    REJECTED = 14  # in 3.5 s. The receiver says that the same request will fare no better.
    FAILED = 16  # in 5.5 s
    BUSY = 28  # in a minute and a half
    UNREACHED = math.inf


@dataclass(frozen=True, slots=True)
class Failure:
    trouble: FailureKind
    cause: str
    wait_s: float = 0.0  # as the receiver asks


@dataclass(slots=True)
class _Retries:
    started_s: float = field(default_factory=time.monotonic)
    due_s: float = 0.0
    failures: int = 0
    answered: int = 0  # the failures that reached the receiver
    rejections: int = 0  # in a row


class Webhook(Channel):
    def __init__(self, settings: DeliverySettings, hub: Hub) -> None:
        assert settings.webhook is not None
        try:
            self._url = httpx.URL(settings.webhook.get_secret_value().strip())
        except (httpx.InvalidURL, UnicodeError):
            raise InputError("webhook: the URL cannot be read. Check its host name.") from None
        self._settings, self._tls = settings, tls_context(settings.webhook_ca_file)
        # The path and the query are often the secret.
        title = f"Webhook {self._url.scheme}://{self._url.netloc.decode()}"
        super().__init__(title, Backlog(hub, "webhook", self._takes))
        self._taken_early_id = self._probed_id = 0
        self._taken_s = -math.inf  # when the receiver last took an event
        self._is_failing = False  # at the oldest event's last try

    def report(self) -> Report:
        aside = len(self.backlog.set_aside)
        problem = f"{self.title}: it takes others, but fails {aside} events. They are tried again."
        return self.backlog.report(self.problem, problem if aside else None)

    async def deliver(self) -> None:
        # No proxy from the environment: events go only where the configuration says.
        client = httpx.AsyncClient(verify=self._tls, timeout=None, trust_env=False)
        async with client, asyncio.TaskGroup() as tasks:
            tasks.create_task(self._retry_set_aside(client))
            while True:
                event = (await self.backlog.oldest())[0]
                if event["event_id"] != self._taken_early_id:
                    await self._send_oldest(client, event)
                self.backlog.move_to(event["event_id"])

    def _takes(self, kind: EventKind) -> bool:
        is_wanted = kind.alarm or not self._settings.webhook_alarms_only
        return is_wanted and kind.type in self._settings.webhook_types

    async def _send_oldest(self, client: httpx.AsyncClient, event: Json) -> None:
        """Until it is taken, set aside or purged."""
        event_id, retries = event["event_id"], _Retries()
        while event_id > self.backlog.cursor:
            self.backlog.has_news.clear()
            if (failure := await self._post(client, event)) is None:
                break
            self._is_failing = True
            retries.failures += 1
            retries.answered += failure.trouble is not FailureKind.UNREACHED
            if time.monotonic() - retries.started_s > OUTAGE_AFTER_S:
                self.fail(failure.cause)
            # Once the order is broken anyway, each bad event must not hold up the alarms anew.
            is_in_order = not self.backlog.set_aside and event_id > self._taken_early_id
            may_hurry = not is_in_order and failure.trouble in (
                FailureKind.REJECTED,
                FailureKind.FAILED,
            )
            is_suspect = retries.answered >= (2 if may_hurry else failure.trouble.value)
            if is_suspect and event_id < self._taken_early_id:
                self._set_aside(event, failure)
                break
            if not (is_suspect and await self._takes_a_later_event(client, event_id)):
                wait_s = max(pause_s(retries.failures, FIRST_PAUSE_S), failure.wait_s)
                is_eager = is_suspect and failure.trouble is not FailureKind.BUSY
                await (self._wait_for_news(wait_s) if is_eager else asyncio.sleep(wait_s))
        if event_id > self.backlog.cursor:
            self._is_failing = False
            self.recover()

    async def _wait_for_news(self, wait_s: float) -> None:
        """A new event may be one that the receiver takes."""
        await asyncio.sleep(min(wait_s, 1))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_s - 1):
                await self.backlog.has_news.wait()

    async def _takes_a_later_event(self, client: httpx.AsyncClient, event_id: int) -> bool:
        later = await self.backlog.page_after(max(self._probed_id, event_id))
        for event in (later or await self.backlog.page_after(event_id))[:PROBES]:
            self._probed_id = event["event_id"]
            if (failure := await self._post(client, event)) is None:
                self._taken_early_id = event["event_id"]
                return True
            if failure.trouble in (FailureKind.BUSY, FailureKind.UNREACHED):
                break
        return False

    def _set_aside(self, event: Json, failure: Failure) -> None:
        if not self.backlog.set_aside:
            log.warning(
                "The webhook takes other events, so event %d (%s) is tried again later: %s",
                *(event["event_id"], event["type"], failure.cause),
            )
        self.backlog.change_set_aside(add=[event["event_id"]])
        if len(self.backlog.set_aside) > MAX_SET_ASIDE:
            self._give_up(min(self.backlog.set_aside), "too many are waiting to be tried again.")

    async def _retry_set_aside(self, client: httpx.AsyncClient) -> None:
        schedule: dict[int, _Retries] = {}
        while True:
            await asyncio.sleep(FIRST_PAUSE_S if schedule else REJECTION_PAUSE_S)
            schedule = {i: schedule.get(i) or _Retries() for i in sorted(self.backlog.set_aside)}
            event_id = min(schedule, key=lambda i: schedule[i].due_s, default=None)
            if event_id and schedule[event_id].due_s <= time.monotonic() and not self.outage:
                await self._retry(client, event_id, schedule[event_id])

    async def _retry(self, client: httpx.AsyncClient, event_id: int, retries: _Retries) -> None:
        event = await self.backlog.find(event_id)  # the store has counted one that it has lost
        if event is None or (failure := await self._post(client, event)) is None:
            return self.backlog.change_set_aside(remove=[event_id])
        retries.failures += 1
        is_rejected = failure.trouble is FailureKind.REJECTED
        # While other events fail too, the fault is not this one's.
        retries.rejections = retries.rejections + (not self._is_failing) if is_rejected else 0
        is_hopeless = self._taken_s > retries.started_s + SET_ASIDE_FOR_S and not self._is_failing
        if retries.rejections >= REJECTIONS or (is_hopeless and retries.failures >= REJECTIONS):
            self._give_up(event_id, failure.cause)
        wait_s = REJECTION_PAUSE_S if is_rejected else pause_s(retries.failures, FIRST_PAUSE_S)
        retries.due_s = time.monotonic() + max(wait_s, failure.wait_s)
        return None

    def _give_up(self, event_id: int, cause: str) -> None:
        log.warning("Event %d is left out of the webhook: %s", event_id, cause)
        self.backlog.give_up(event_id)

    async def _post(self, client: httpx.AsyncClient, event: Json) -> Failure | None:
        body, reply = dumps(event).encode(), None
        timeout_s = self._settings.webhook_timeout_s
        request = client.stream(
            "POST",
            self._url,
            content=body,
            headers=self._headers(body),
            timeout=httpx.Timeout(None, connect=timeout_s / 2),
        )
        try:
            async with asyncio.timeout(timeout_s), request as reply:
                async for _ in reply.aiter_raw():
                    if reply.num_bytes_downloaded > MAX_REPLY_BYTES:
                        break
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            return Failure(FailureKind.UNREACHED, why_unreachable(error, "webhook_ca_file"))
        except (TimeoutError, httpx.HTTPError, OSError):
            if reply is None:
                return Failure(
                    FailureKind.BUSY, f"it hung up, or gave no answer in {timeout_s:g} s."
                )
        if not reply.is_success:
            return _failure(reply)
        self._taken_s = time.monotonic()
        return None

    def _headers(self, body: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "heattrail"}
        if token := self._settings.webhook_token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        if secret := self._settings.webhook_secret:
            digest = hmac.new(secret.get_secret_value().encode(), body, "sha256").hexdigest()
            headers["X-Heattrail-Signature"] = f"sha256={digest}"
        return headers


def _failure(reply: httpx.Response) -> Failure:
    status = reply.status_code
    cause = f"it answers {status}."
    if 300 <= status < 400:
        return Failure(FailureKind.FAILED, f"it answers {status}, a redirect. Give the final URL.")
    if status in (408, 425, 429, 502, 503, 504):
        asked = reply.headers.get("retry-after", "")
        wait_s = min(float(asked), LONGEST_PAUSE_S) if asked.isdecimal() else 0.0
        return Failure(FailureKind.BUSY, cause, wait_s)
    return Failure(FailureKind.REJECTED if is_verdict(status) else FailureKind.FAILED, cause)
