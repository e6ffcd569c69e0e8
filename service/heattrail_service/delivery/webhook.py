"""The webhook: each event as a POST, in order, until the receiver takes it.

A status alone cannot tell a bad event from a receiver that is out of order. So an event is given
up only once the receiver has taken a later one, and still refuses it.
"""

from __future__ import annotations

import asyncio
import enum
import hmac
import logging
from dataclasses import dataclass

import httpx

from heattrail import InputError
from heattrail_service.delivery.backlog import Backlog
from heattrail_service.delivery.channel import Health, pause_s, tls_context, why_unreachable
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json, dumps

log = logging.getLogger(__name__)

MAX_REPLY_BYTES = 64 * 1024  # a reply is read only so that its connection can be used again
PROBES = 20  # later events tried in one round, since a receiver may refuse a run of them
_BUSY_STATUSES = (408, 429, 502, 503, 504)


class Doubt(enum.Enum):
    """The tries after which a failure may be the event's fault."""

    REFUSED = 3  # in 1.5 s
    BUSY = 10  # in about two minutes
    UNREACHED = float("inf")


@dataclass(frozen=True, slots=True)
class Failure:
    doubt: Doubt
    cause: str
    is_final: bool = False  # the receiver says that the same request will fare no better


class Webhook:
    def __init__(self, settings: DeliverySettings, hub: Hub) -> None:
        assert settings.webhook is not None
        try:
            self._url = httpx.URL(settings.webhook.get_secret_value().strip())
        except (httpx.InvalidURL, UnicodeError):
            raise InputError("webhook: the URL cannot be read. Check its host name.") from None
        self._settings = settings
        self._tls = tls_context(settings.webhook_ca_file)
        self._backlog = Backlog(hub, "webhook", settings.webhook_types)
        # The path and the query are often the secret.
        self.health = Health(hub, f"Webhook {self._url.scheme}://{self._url.netloc.decode()}")
        self._taken_early = 0  # the ID of the event that showed the receiver to work
        self._probed = 0

    def hear(self, message: Json, text: str) -> None:
        self._backlog.hear(message, text)

    async def finish(self) -> None:
        await self._backlog.emptied()

    async def run(self) -> None:
        # No proxy from the environment: events go only where the configuration says.
        async with httpx.AsyncClient(verify=self._tls, timeout=None, trust_env=False) as client:
            while True:
                for event in await self._backlog.next_page():
                    if event["event_id"] != self._taken_early:
                        await self._deliver(client, event)
                    self._backlog.move_to(event["event_id"])

    async def _deliver(self, client: httpx.AsyncClient, event: Json) -> None:
        event_id = event["event_id"]
        failures = tries = 0  # a try has reached the receiver
        while failure := await self._post(client, event):
            failures += 1
            tries += failure.doubt is not Doubt.UNREACHED
            is_suspect = tries >= failure.doubt.value
            if event_id < self._taken_early and (is_suspect or failure.is_final):
                log.warning(
                    "The webhook takes other events, so event %d (%s) is left out: %s",
                    *(event_id, event["type"], failure.cause),
                )
                break
            self.health.fail(failure.cause)
            if not (is_suspect and await self._takes_a_later_event(client, event_id)):
                await asyncio.sleep(pause_s(failures))
        self.health.recover()

    async def _takes_a_later_event(self, client: httpx.AsyncClient, event_id: int) -> bool:
        later = await self._backlog.page_after(max(self._probed, event_id))
        for event in (later or await self._backlog.page_after(event_id))[:PROBES]:
            self._probed = event["event_id"]
            failure = await self._post(client, event)
            if failure is None:
                self._taken_early = event["event_id"]
                return True
            if failure.doubt is not Doubt.REFUSED:
                break
        return False

    async def _post(self, client: httpx.AsyncClient, event: Json) -> Failure | None:
        body, status = dumps(event).encode(), None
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
                status = reply.status_code
                async for _ in reply.aiter_raw():
                    if reply.num_bytes_downloaded > MAX_REPLY_BYTES:
                        break
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            return Failure(Doubt.UNREACHED, why_unreachable(error, "webhook_ca_file"))
        except (TimeoutError, httpx.HTTPError, OSError):
            if status is None:
                return Failure(Doubt.BUSY, f"it hung up, or gave no answer in {timeout_s:g} s.")
        return _judge(status)

    def _headers(self, body: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "heattrail"}
        if token := self._settings.webhook_token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        if secret := self._settings.webhook_secret:
            digest = hmac.new(secret.get_secret_value().encode(), body, "sha256").hexdigest()
            headers["X-Heattrail-Signature"] = f"sha256={digest}"
        return headers


def _judge(status: int) -> Failure | None:
    if 200 <= status < 300:
        return None
    if 300 <= status < 400:
        return Failure(Doubt.REFUSED, f"it answers {status}, a redirect. Give the final URL.")
    if status in _BUSY_STATUSES:
        return Failure(Doubt.BUSY, f"it answers {status}.")
    return Failure(Doubt.REFUSED, f"it answers {status}.", is_final=status < 500)
