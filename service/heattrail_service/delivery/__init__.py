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
    async with AsyncExitStack() as channels:
        # A channel that is off does not load its library.
        if settings.mqtt is not None:
            from heattrail_service.delivery.mqtt import Mqtt

            await channels.enter_async_context(Mqtt(settings, hub, statuses).running(hub))
        if settings.webhook is not None:
            from heattrail_service.delivery.webhook import Webhook

            await channels.enter_async_context(Webhook(settings, hub).running(hub))
        yield
