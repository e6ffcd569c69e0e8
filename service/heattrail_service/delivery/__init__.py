"""Sends events on to an MQTT broker and a webhook, from the store, so that none is lost."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.delivery.status import Statuses, StreamStatus
from heattrail_service.events import Hub

__all__ = ["DeliverySettings", "StreamStatus", "delivering"]


@asynccontextmanager
async def delivering(
    settings: DeliverySettings, hub: Hub, statuses: Statuses
) -> AsyncIterator[None]:
    """Enter before the streams start, and leave after they have stopped."""
    # Imported here, since the front's settings import this package.
    from heattrail_service.delivery.channel import running

    async with AsyncExitStack() as channels:
        if settings.mqtt is not None:
            from heattrail_service.delivery.mqtt import Mqtt

            await channels.enter_async_context(running(Mqtt(settings, hub, statuses), hub))
        if settings.webhook is not None:
            from heattrail_service.delivery.webhook import Webhook

            webhook = Webhook(settings, hub)
            await channels.enter_async_context(running(webhook, hub))
        yield
