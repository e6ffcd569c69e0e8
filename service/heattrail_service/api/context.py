"""What routes are given."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Response
from starlette.requests import HTTPConnection

from heattrail_service.formats.messages import Json
from heattrail_service.streams.registry import Streams
from heattrail_service.streams.stream import Stream


# Routes and these are all async, so that only the event loop's thread touches a stream.
async def _streams(connection: HTTPConnection) -> Streams:
    streams: Streams = connection.app.state.streams
    return streams


AllStreams = Annotated[Streams, Depends(_streams)]


async def _stream(stream_id: str, streams: AllStreams) -> Stream:
    return streams[stream_id]


OneStream = Annotated[Stream, Depends(_stream)]
IfMatch = Annotated[str | None, Header(description="The `revision` that was seen; else 412.")]


def tagged(description: Json, response: Response) -> Json:
    response.headers["ETag"] = f'"{description["revision"]}"'
    return description


async def _viewer(connection: HTTPConnection, streams: AllStreams) -> AsyncIterator[None]:
    """Counts a client for as long as its endless reply lasts."""
    state, most = connection.app.state, streams.settings.max_viewers
    if state.viewers >= most:
        detail = f"The service has {most} viewers, its limit. Close one, or raise max_viewers."
        raise HTTPException(429, detail)
    state.viewers += 1
    try:
        yield
    finally:
        state.viewers -= 1


AS_VIEWER = [Depends(_viewer)]
