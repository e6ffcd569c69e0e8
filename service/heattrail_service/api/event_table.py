"""Events as CSV."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace

from heattrail_service.events import EventQuery
from heattrail_service.events.hub import Hub
from heattrail_service.formats.messages import Json
from heattrail_service.formats.spreadsheet import as_text

COLUMNS = (
    *("event_id", "timestamp", "recorded_at", "node", "stream", "type", "rule", "direction"),
    *("frame", "time_s", "track_id", "label", "x", "y", "w", "h", "temp_mean_c", "temp_max_c"),
    *("temp_c", "dwell_s", "state", "reason", "error", "snapshot", "clip", "saturated"),
)
PAGE_EVENTS = 250  # each is turned into text in one go, on the event loop


async def csv_pages(hub: Hub, query: EventQuery) -> AsyncIterator[str]:
    yield _text([COLUMNS])
    query = replace(query, limit=PAGE_EVENTS, before=min(query.before, hub.last_event_id + 1))
    while events := await hub.events(query):
        yield _text(map(_row, events))
        last = events[-1]["event_id"]
        query = replace(query, before=last) if query.newest_first else replace(query, after=last)


def _row(event: Json) -> list[object]:
    track = event.get("track", {})
    fields = {**track, **track.get("box", {}), "track_id": track.get("id"), **event}
    cells = (fields.get(column) for column in COLUMNS)
    return [as_text(cell) if isinstance(cell, str) else cell for cell in cells]


def _text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
