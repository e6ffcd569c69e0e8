"""Routes for stored events, their evidence, counts and alarms."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field

from heattrail import InputError
from heattrail_service.api.context import AllStreams
from heattrail_service.api.event_table import csv_pages
from heattrail_service.api.periods import AskedPeriod
from heattrail_service.events.acknowledged import IdRange
from heattrail_service.events.evidence import name_at, plain_name
from heattrail_service.events.query import LARGEST, EventQuery, find_names
from heattrail_service.formats.messages import Json, dumps
from heattrail_service.formats.validation import Strict
from heattrail_service.streams.registry import NotFound

router = APIRouter(tags=["events"])

MAX_PAGE, MAX_ALARMS = 1000, 100

EventId = Annotated[int, InPath(ge=1, lt=LARGEST)]
SeenId = Annotated[int, Field(ge=0)]


class Count(BaseModel):
    stream: str
    rule: str
    type: str
    direction: str | None
    count: int


class Acknowledgement(Strict):
    event_ids: list[SeenId] = Field(default_factory=list, max_length=MAX_PAGE)
    up_to: Annotated[SeenId | None, Field(description="All alarms up to this event ID.")] = None


async def _query(
    period: AskedPeriod,
    after: Annotated[int, Query(ge=0, le=LARGEST, description="An event ID.")] = 0,
    before: Annotated[int, Query(ge=0, le=LARGEST, description="An event ID.")] = LARGEST,
    stream: str = "",
    types: Annotated[list[str] | None, Query(alias="type", max_length=32)] = None,
    rule: str = "",
    alarm: Annotated[bool | None, Query(description="Only alarms, or all but them.")] = None,
    order: Literal["asc", "desc"] = "asc",
) -> EventQuery:
    return EventQuery(
        after=after,
        before=before,
        since_ms=-LARGEST if period.since_ms is None else period.since_ms,
        until_ms=LARGEST if period.until_ms is None else period.until_ms,
        stream=stream,
        types=tuple(name for text in types or () for name in text.split(",") if name),
        rule=rule,
        alarm=alarm,
        newest_first=order == "desc",
    )


async def _listing(
    query: Annotated[EventQuery, Depends(_query)],
    waiting: Annotated[
        bool, Query(description="Only alarms that nobody has acknowledged.")
    ] = False,
) -> EventQuery:
    return replace(query, waiting_only=waiting)


Filters = Annotated[EventQuery, Depends(_listing)]


@router.get("/events", response_model=list[Json])
async def list_events(
    streams: AllStreams, query: Filters, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = MAX_PAGE
) -> Response:
    """In `event_id` order. For the next page, give the last ID as `after`, or as `before`."""
    await streams.hub.flush()
    events = await streams.hub.events(replace(query, limit=limit))
    return Response(dumps(events), media_type="application/json")


@router.get("/events.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def export_events(request: Request, streams: AllStreams, query: Filters) -> Response:
    await streams.hub.flush()
    headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
    base_url = streams.settings.public_url or str(request.base_url)
    pages = csv_pages(streams.hub, query, base_url, streams.settings.site.zone)
    return StreamingResponse(pages, media_type="text/csv", headers=headers)


@router.get("/events/names")
async def list_names(streams: AllStreams) -> dict[str, list[str]]:
    """The rules of each stream that have stored events, deleted ones too."""
    await streams.hub.flush()
    return await streams.hub.store.log.read(find_names)


@router.get("/events/{event_id}")
async def get_event(event_id: EventId, streams: AllStreams) -> Json:
    for event in await streams.hub.events(EventQuery(after=event_id - 1, before=event_id + 1)):
        return event
    raise NotFound(f"There is no event {event_id}. It may have passed the retention limits.")


async def _evidence(
    event_id: int, streams: AllStreams, field: str, kind: str, overlay: bool
) -> Response:
    address = (await get_event(event_id, streams)).get(field)
    if not address:
        raise NotFound(f"Event {event_id} has no {field}.")
    files, name = streams.hub.store.evidence, name_at(address)
    if (found := await files.find(name)) is None:
        raise NotFound(f"The {field} was deleted to make room, or its worker stopped too soon.")
    if not overlay and (found := await files.find(plain_name(name))) is None:
        raise NotFound(
            f"This {field} exists only with the overlay: an earlier version of heattrail stored it."
        )
    if isinstance(found, Path):
        return FileResponse(found, media_type=kind, headers={"Cache-Control": "private, no-cache"})
    return Response(found, media_type=kind)


@router.get(
    "/events/{event_id}/snapshot.jpg",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def get_snapshot(event_id: EventId, streams: AllStreams, overlay: bool = True) -> Response:
    return await _evidence(event_id, streams, "snapshot", "image/jpeg", overlay)


@router.get(
    "/events/{event_id}/clip.mp4",
    response_class=Response,
    responses={200: {"content": {"video/mp4": {}}}},
)
async def get_clip(event_id: EventId, streams: AllStreams, overlay: bool = True) -> Response:
    """From 5 s before to 5 s after. It waits for a clip that is still being made."""
    return await _evidence(event_id, streams, "clip", "video/mp4", overlay)


@router.get("/counts")
async def count_events(
    streams: AllStreams, query: Annotated[EventQuery, Depends(_query)]
) -> list[Count]:
    """Of the rules' events that are still stored."""
    await streams.hub.flush()
    counts: Counter[tuple[str, str, str, str]] = Counter()
    stored = await streams.hub.store.log.counts(replace(query, rules_only=True))
    for kind, count in stored.items():
        counts[kind.stream, kind.rule, kind.type, kind.direction] += count
    return [
        Count(stream=stream, rule=rule, type=kind, direction=direction or None, count=count)
        for (stream, rule, kind, direction), count in sorted(counts.items())
    ]


@router.get("/alarms")
async def list_alarms(streams: AllStreams) -> list[Json]:
    """The alarm events that nobody has acknowledged, newest first."""
    query = EventQuery(waiting_only=True, newest_first=True, limit=MAX_ALARMS)
    return await streams.hub.events(query)


@router.get("/alarms/acknowledged")
async def list_acknowledged(streams: AllStreams) -> list[IdRange]:
    """Ranges of event IDs, with both ends. An alarm in none of them waits."""
    return streams.hub.acknowledged.ranges


@router.post("/alarms/acknowledge", status_code=204)
async def acknowledge_alarms(body: Acknowledgement, streams: AllStreams) -> None:
    hub = streams.hub
    if body.up_to is None and not body.event_ids:
        raise InputError("Give event_ids, the alarms that were seen, or up_to.")
    seen = [(number, number) for number in body.event_ids if number <= hub.last_event_id]
    await hub.acknowledged.add([*seen, (0, min(body.up_to or 0, hub.last_event_id))])
    await hub.save()
