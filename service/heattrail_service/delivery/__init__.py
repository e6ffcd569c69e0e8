"""Sends events on to MQTT, a webhook and people's phones, from the store, so that none is lost."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from heattrail_service.delivery.channel import Channel
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.delivery.status import DeliveryContext, StreamStatus
from heattrail_service.delivery.watching import RuleWatch
from heattrail_service.events import Hub

__all__ = ["DeliveryContext", "DeliverySettings", "StreamStatus", "delivering"]


@asynccontextmanager
async def delivering(
    settings: DeliverySettings, hub: Hub, context: DeliveryContext
) -> AsyncIterator[None]:
    """Enter before the streams start, and leave after they have stopped."""
    channels = _channels(settings, hub, context)
    hub.channels += channels
    tasks = [asyncio.create_task(channel.keep_delivering()) for channel in channels]
    if settings.notify:
        tasks.append(asyncio.create_task(RuleWatch(hub, context.statuses).keep_looking()))
    try:
        yield
    finally:
        await asyncio.gather(*(channel.send_last_events() for channel in channels))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _channels(settings: DeliverySettings, hub: Hub, context: DeliveryContext) -> list[Channel]:
    """One that is off does not load its library."""
    channels: list[Channel] = []
    if settings.mqtt is not None:
        from heattrail_service.delivery.mqtt import Mqtt

        channels.append(Mqtt(settings, hub, context))
    if settings.webhook is not None:
        from heattrail_service.delivery.webhook import Webhook

        channels.append(Webhook(settings, hub))
    if settings.notify:
        from heattrail_service.delivery.notifications import notifiers

        channels += notifiers([url.get_secret_value() for url in settings.notify], hub, context)
    return channels
