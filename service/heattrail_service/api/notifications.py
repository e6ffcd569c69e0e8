"""Routes for notifications. None shows a URL of `notify`."""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from fastapi import APIRouter
from pydantic import BaseModel

from heattrail import InputError
from heattrail.overlay import DEFAULT_PALETTE
from heattrail_service.api.context import AllStreams
from heattrail_service.protocol import Conflict, GetPicture, View
from heattrail_service.streams.registry import Streams

if TYPE_CHECKING:
    from heattrail_service.delivery.notifications import Notifier

router = APIRouter(prefix="/notifications", tags=["service"])


class Destination(BaseModel):
    name: str
    problem: str | None


def _notifiers(streams: Streams) -> "list[Notifier]":
    if not streams.settings.notify:
        return []
    from heattrail_service.delivery.notifications import Notifier  # it loads Apprise

    return [channel for channel in streams.hub.channels if isinstance(channel, Notifier)]


async def _any_picture(streams: Streams) -> bytes | None:
    for stream in list(streams):
        with contextlib.suppress(Conflict, InputError):
            if stream.problem is None or not stream.is_live:
                return (await stream.worker.ask(GetPicture(View(True, DEFAULT_PALETTE)))).jpeg
    return None


@router.get("")
async def list_destinations(streams: AllStreams) -> list[Destination]:
    return [
        Destination(name=notifier.title, problem=" ".join(notifier.report().problems) or None)
        for notifier in _notifiers(streams)
    ]


@router.post("/test")
async def send_test(streams: AllStreams) -> list[Destination]:
    """To each URL once, with a stream's picture. It answers when all have."""
    if not (notifiers := _notifiers(streams)):
        raise Conflict("Notifications are not set up. Set notify, and restart the service.")
    picture = await _any_picture(streams)
    problems = await asyncio.gather(*(notifier.test(picture) for notifier in notifiers))
    return [Destination(name=n.title, problem=p) for n, p in zip(notifiers, problems, strict=True)]
