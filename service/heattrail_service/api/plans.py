"""Routes for plans, their drawings, and the map of where tracks went."""

import math
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from heattrail import InputError
from heattrail_service.api.context import AllStreams, OneStream
from heattrail_service.api.periods import HOUR_MS, LAST_MS, AskedPeriod
from heattrail_service.plans import Plans
from heattrail_service.plans.drawings import MAX_BYTES, Drawing, Placement
from heattrail_service.plans.plans import Plan
from heattrail_service.streams.registry import NotFound

router = APIRouter(tags=["plans"])

_PICTURE = {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}


class TrafficMap(BaseModel):
    """Each of `cells` is the x_m and y_m of a square's middle, and the seconds spent in it."""

    cell_m: float
    cells: list[list[float]]


async def _plans(request: Request) -> Plans:
    plans: Plans = request.app.state.plans
    return plans


AllPlans = Annotated[Plans, Depends(_plans)]


async def _drawing(plan_id: str, plans: AllPlans) -> Drawing:
    if (drawing := plans.drawings.saved.get(plan_id)) is None:
        raise NotFound(f"Plan {plan_id!r} has no drawing.")
    return drawing


OneDrawing = Annotated[Drawing, Depends(_drawing)]


@router.get("/plans")
async def list_plans(plans: AllPlans) -> list[Plan]:
    return [plans.describe(plan_id) for plan_id in plans.ids()]


@router.get("/plans/{plan_id}/traffic")
async def map_traffic(plan_id: str, plans: AllPlans, period: AskedPeriod) -> TrafficMap:
    """Of every hour that the period touches."""
    since_ms = period.since_ms or 0
    until_ms = LAST_MS if period.until_ms is None else period.until_ms
    if since_ms > until_ms:
        raise InputError("The period ends before it begins. Swap its times.")
    hours = range(since_ms // HOUR_MS, math.ceil(until_ms / HOUR_MS))
    cell_m, cells = await plans.traffic_map(plan_id, hours)
    return TrafficMap(cell_m=cell_m, cells=cells)


@router.delete("/streams/{stream_id}/traffic", status_code=204)
async def forget_traffic(stream: OneStream, plans: AllPlans) -> None:
    """For a camera that has been moved, whose past would be drawn in the wrong place."""
    plans.traffic.forget(stream.spec.id)


@router.get("/plans/{plan_id}/drawing", response_class=FileResponse, responses={200: _PICTURE})
async def get_drawing(plan_id: str, plans: AllPlans, _: OneDrawing) -> FileResponse:
    if not (path := plans.drawings.path(plan_id)).is_file():
        raise NotFound("The drawing's file is gone from the data folder. Upload it again.")
    headers = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}
    return FileResponse(path, media_type="image/jpeg", headers=headers)


@router.put("/plans/{plan_id}/drawing", openapi_extra={"requestBody": _PICTURE})
async def put_drawing(plan_id: str, request: Request, plans: AllPlans, streams: AllStreams) -> Plan:
    """The body is a PNG, JPEG or WebP picture of up to 16 MiB."""
    placement = plans.placement(plan_id)
    await plans.drawings.put(plan_id, await _picture_in(request), placement)
    await streams.hub.save()
    return plans.describe(plan_id)


@router.put("/plans/{plan_id}/drawing/placement")
async def place_drawing(
    plan_id: str, placement: Placement, drawing: OneDrawing, plans: AllPlans, streams: AllStreams
) -> Placement:
    plans.drawings.saved.set(plan_id, drawing.model_copy(update={"placement": placement}))
    await streams.hub.save()
    return placement


@router.delete("/plans/{plan_id}/drawing", status_code=204)
async def delete_drawing(plan_id: str, _: OneDrawing, plans: AllPlans, streams: AllStreams) -> None:
    await plans.drawings.remove(plan_id)
    await streams.hub.save()


async def _picture_in(request: Request) -> bytes:
    content, announced_bytes = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async for chunk in request.stream():
            content += chunk
            if max(len(content), announced_bytes) > MAX_BYTES:
                raise HTTPException(413, f"The drawing is over {MAX_BYTES >> 20} MiB. Shrink it.")
    except ClientDisconnect:
        raise InputError("The upload broke off. Send it again.") from None
    return bytes(content)
