"""Routes for stills and MJPEG."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from heattrail import InputError
from heattrail.overlay import DEFAULT_PALETTE, PALETTES
from heattrail_service.api.context import AS_VIEWER, OneStream
from heattrail_service.protocol import GetPicture, Picture, View

router = APIRouter(prefix="/streams/{stream_id}", tags=["pictures"])

_NO_CACHE = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


async def _view(
    overlay: bool = True,
    palette: Annotated[str, Query(json_schema_extra={"enum": list(PALETTES)})] = DEFAULT_PALETTE,
) -> View:
    if palette not in PALETTES:
        raise InputError(f"There is no such palette. Choose from {', '.join(PALETTES)}.")
    return View(overlay, palette)


ChosenView = Annotated[View, Depends(_view)]


def _headers(picture: Picture) -> dict[str, str]:
    return {"X-Frame-Index": str(picture.frame), "X-Stale": str(picture.stale).lower()}


@router.get(
    "/snapshot.jpg", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def snapshot(stream: OneStream, view: ChosenView) -> Response:
    """The newest frame. `X-Frame-Index` says which, and `X-Stale` if its camera is gone."""
    picture = await stream.worker.ask(GetPicture(view))
    return Response(picture.jpeg, media_type="image/jpeg", headers=_NO_CACHE | _headers(picture))


@router.get("/video.mjpg", response_class=StreamingResponse, dependencies=AS_VIEWER)
async def video(stream: OneStream, view: ChosenView) -> StreamingResponse:
    """Endless `multipart/x-mixed-replace`. Each part has its `X-Frame-Index`."""

    async def parts() -> AsyncIterator[bytes]:
        yield b"--frame\r\n"
        async with aclosing(stream.viewers.watch(view)) as pictures:
            async for picture in pictures:
                headers = {"Content-Type": "image/jpeg", "Content-Length": str(len(picture.jpeg))}
                head = "".join(f"{k}: {v}\r\n" for k, v in (headers | _headers(picture)).items())
                # The boundary follows at once, since browsers show a part only when it has ended.
                yield b"%b\r\n%b\r\n--frame\r\n" % (head.encode(), picture.jpeg)

    kind = "multipart/x-mixed-replace; boundary=frame"
    return StreamingResponse(parts(), media_type=kind, headers=_NO_CACHE)
