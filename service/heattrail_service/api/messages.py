"""The route for live messages."""

import asyncio
import contextlib

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from heattrail_service.api.context import AS_VIEWER, AllStreams
from heattrail_service.events.outbox import Outbox, OutboxClosed

router = APIRouter(tags=["messages"])


@router.websocket("/ws", dependencies=AS_VIEWER)
async def live(websocket: WebSocket, streams: AllStreams, stream: str = "") -> None:
    # Subscribed first, so that nothing is missed by a client that acts as soon as it is in.
    with streams.hub.subscribe(stream or None) as outbox:
        await websocket.accept()
        sending = asyncio.create_task(_send(outbox, websocket))
        try:
            while (await websocket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            sending.cancel()


async def _send(outbox: Outbox, websocket: WebSocket) -> None:
    # Starlette raises RuntimeError for a send on a connection that has just closed.
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):
        try:
            while True:
                await websocket.send_text(await outbox.get())
        except OutboxClosed as closed:
            await websocket.close(closed.code, closed.reason)
