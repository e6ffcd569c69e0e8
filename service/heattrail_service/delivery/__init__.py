"""Sends events on to an MQTT broker and a webhook, from the store, so that none is lost."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from heattrail_service.delivery.settings import DeliverySettings

if TYPE_CHECKING:
    from heattrail_service.streams.streams import Streams


@asynccontextmanager
async def delivering(settings: DeliverySettings, streams: Streams) -> AsyncIterator[None]:
    """Enter before the streams start, and leave after they have stopped."""
    # Imported here, since the front's settings import this package.
    from heattrail_service.delivery.channel import running

    async with AsyncExitStack() as channels:
        if settings.mqtt is not None:
            from heattrail_service.delivery.mqtt import Mqtt

            await channels.enter_async_context(running(Mqtt(settings, streams), streams.hub))
        if settings.webhook is not None:
            from heattrail_service.delivery.webhook import Webhook

            webhook = Webhook(settings, streams.hub)
            await channels.enter_async_context(running(webhook, streams.hub))
        yield
