"""The JSON that REST, WebSocket, ZeroMQ and `--format jsonl` share."""

from __future__ import annotations

import json
import uuid
from collections import Counter
from datetime import UTC, datetime
from typing import Any, overload

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from heattrail import RuleEvent, RuleState, State, Track, TrackEvent
from heattrail.frame import Moment

Json = dict[str, Any]

# The events that sound the console, if their rule has `alarm`.
ALARMING = ("line.crossed", "zone.entered", "zone.dwell", "temperature.alarm")


def dumps(value: Any) -> str:
    """Strict JSON: a NaN is a bug to be found here, not in a subscriber's parser."""
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def rfc3339(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@overload
def rounded(value: float, digits: int) -> float: ...
@overload
def rounded(value: None, digits: int) -> None: ...
def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits) + 0.0  # + 0.0 clears −0.0


class BoxJson(TypedDict):
    """Sensor pixels, from the top-left corner."""

    x: float
    y: float
    w: float
    h: float


class VelocityJson(TypedDict):
    """Pixels a second."""

    x: float
    y: float


class TrackJson(TypedDict):
    id: int
    state: State
    box: BoxJson
    velocity: VelocityJson
    score: float
    temp_mean_c: float | None
    temp_max_c: float | None
    label: str | None
    frame: int


def track_json(track: Track) -> TrackJson:
    x, y, w, h = (rounded(value, 2) for value in track.box)
    vx, vy = (rounded(value, 2) for value in track.velocity_px_s)
    return {
        "id": track.id,
        "state": track.state,
        "box": {"x": x, "y": y, "w": w, "h": h},
        "velocity": {"x": vx, "y": vy},
        "score": rounded(track.score, 3),
        "temp_mean_c": rounded(track.temp_mean_c, 2),
        "temp_max_c": rounded(track.temp_max_c, 2),
        "label": track.label,
        "frame": track.frame,
    }


def event_json(event: TrackEvent | RuleEvent) -> Json:
    body: Json = {"type": event.type}
    if isinstance(event, RuleEvent):
        details = {"direction": event.direction, "dwell_s": rounded(event.dwell_s, 3)}
        body |= {"rule": event.rule} | {k: v for k, v in details.items() if v is not None}
        if event.track is None:
            body["temp_c"] = rounded(event.temp_c, 2)
    if event.track is not None:
        body["track"] = track_json(event.track)
    if event.reason is not None:
        body["reason"] = event.reason
    return body


def rule_state_json(state: RuleState) -> Json:
    return {
        "name": state.name,
        "track_ids": list(state.track_ids),
        "alarm_on": state.alarm_on,
        "temp_c": rounded(state.temp_c, 2),
    }


def frame_stamp(frame: Moment, arrived: datetime) -> Json:
    """The fields that tie a message to its frame."""
    return {
        "frame": frame.index,
        "time_s": round(frame.time_s, 6),
        "timestamp": rfc3339(arrived),
        "recorded_at": rfc3339(frame.recorded_at),
    }


class Envelopes:
    """Gives each message its origin and its number."""

    def __init__(self, node: str) -> None:
        self.node = node
        self.run = uuid.uuid4().hex
        self._sent: Counter[tuple[str, str]] = Counter()

    def wrap(self, stream: str, stamp: Json, body: Json) -> Json:
        topic = (stream, body["type"])
        self._sent[topic] += 1
        origin = {"node": self.node, "stream": stream, "run": self.run, "seq": self._sent[topic]}
        return {"type": body["type"], **origin, **stamp, **body}
