"""Events as CSV."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from datetime import datetime, tzinfo

from heattrail_service.events import EventQuery
from heattrail_service.events.hub import Hub
from heattrail_service.formats.messages import Json
from heattrail_service.formats.spreadsheet import as_text

COLUMNS = (
    *("event_id", "timestamp", "recorded_at", "node", "stream", "type", "rule", "direction"),
    *("frame", "time_s", "track_id", "label", "x", "y", "w", "h", "temp_mean_c", "temp_max_c"),
    *("temp_c", "dwell_s", "state", "reason", "error", "snapshot", "clip", "saturated"),
    *("alarm", "acknowledged", "direction_name", "local_time", "local_recorded_at"),
    *("x_m", "y_m", "speed_m_s", "height_m", "link", "snapshot_link", "clip_link"),
)
PAGE_EVENTS = 250  # each is turned into text in one go, on the event loop


async def csv_pages(
    hub: Hub, query: EventQuery, base_url: str, zone: tzinfo | None
) -> AsyncIterator[str]:
    def local(moment: str | None) -> str | None:
        """In the form that spreadsheets take for a time."""
        return moment and f"{datetime.fromisoformat(moment).astimezone(zone):%Y-%m-%d %H:%M:%S}"

    def row(event: Json) -> list[object]:
        track, is_alarm = event.get("track", {}), bool(event.get("alarm"))
        fields = {
            **track,
            **track.get("box", {}),
            **event,
            "track_id": track.get("id"),
            "alarm": is_alarm,
            "acknowledged": event["event_id"] in hub.acknowledged if is_alarm else None,
            "local_time": local(event["timestamp"]),
            "local_recorded_at": local(event.get("recorded_at")),
            "link": f"{base_url}#/events?event={event['event_id']}",
            **{
                f"{key}_link": base_url + event[key]
                for key in ("snapshot", "clip")
                if event.get(key)
            },
        }
        cells = (fields.get(column) for column in COLUMNS)
        return [as_text(cell) if isinstance(cell, str) else cell for cell in cells]

    yield _text([COLUMNS])
    query = replace(query, limit=PAGE_EVENTS, before=min(query.before, hub.last_event_id + 1))
    while events := await hub.events(query):
        yield _text(map(row, events))
        last = events[-1]["event_id"]
        query = replace(query, before=last) if query.newest_first else replace(query, after=last)


def _text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
