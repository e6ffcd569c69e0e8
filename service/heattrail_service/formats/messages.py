"""The JSON that REST, WebSocket, ZeroMQ and `--format jsonl` share."""

import json
import uuid
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NotRequired, overload

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from heattrail import RuleEvent, State, Track, TrackEvent
from heattrail.frame import Moment

Json = dict[str, Any]

# The events that sound the console, if their rule has `alarm`.
ALARMING = ("line.crossed", "zone.entered", "zone.dwell", "temperature.alarm")

_STRICT = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def dumps(value: Any) -> str:
    """Strict JSON: a NaN is a bug to be found here, not in a subscriber's parser."""
    return _STRICT.encode(value)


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


class PointJson(TypedDict):
    x: int
    y: int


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
    hot: PointJson | None  # where temp_max_c was read
    saturated: bool  # the truth may be above temp_max_c
    label: str | None
    frame: int
    x_m: float | None
    y_m: float | None
    speed_m_s: float | None
    height_m: float | None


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
        "hot": {"x": track.hot_px[0], "y": track.hot_px[1]} if track.hot_px else None,
        "saturated": track.saturated,
        "label": track.label,
        "frame": track.frame,
        "x_m": rounded(track.x_m, 2),
        "y_m": rounded(track.y_m, 2),
        "speed_m_s": rounded(track.speed_m_s, 2),
        "height_m": rounded(track.height_m, 2),
    }


class EventJson(TypedDict):
    type: str
    rule: NotRequired[str]
    direction: NotRequired[str]
    direction_name: NotRequired[str]
    dwell_s: NotRequired[float]
    temp_c: NotRequired[float | None]
    saturated: NotRequired[bool]
    track: NotRequired[TrackJson]
    reason: NotRequired[str]


def event_json(event: TrackEvent | RuleEvent) -> EventJson:
    body: EventJson = {"type": event.type}
    if isinstance(event, RuleEvent):
        body["rule"] = event.rule
        if event.direction is not None:
            body["direction"] = event.direction
        if event.direction_name is not None:
            body["direction_name"] = event.direction_name
        if event.dwell_s is not None:
            body["dwell_s"] = rounded(event.dwell_s, 3)
        if event.track is None:
            body["temp_c"], body["saturated"] = rounded(event.temp_c, 2), event.saturated
    if event.track is not None:
        body["track"] = track_json(event.track)
    if event.reason is not None:
        body["reason"] = event.reason
    return body


class Stamp(TypedDict):
    """The fields that tie a message to its frame."""

    frame: int
    time_s: float
    timestamp: str | None
    recorded_at: str | None


def frame_stamp(frame: Moment, arrived: datetime) -> Stamp:
    return {
        "frame": frame.index,
        "time_s": round(frame.time_s, 6),
        "timestamp": rfc3339(arrived),
        "recorded_at": rfc3339(frame.recorded_at),
    }


def clock_time(stamp: Mapping[str, Any]) -> datetime:
    """When a frame was taken: a recording's own time, if it has one."""
    return datetime.fromisoformat(stamp["recorded_at"] or stamp["timestamp"])


class Envelopes:
    """Gives each message its origin and its number."""

    def __init__(self, node: str) -> None:
        self.node = node
        self.run = uuid.uuid4().hex
        self._sent: Counter[tuple[str, str]] = Counter()

    def wrap(self, stream: str, stamp: Mapping[str, Any], body: Mapping[str, Any]) -> Json:
        topic = (stream, body["type"])
        self._sent[topic] += 1
        origin = {"node": self.node, "stream": stream, "run": self.run, "seq": self._sent[topic]}
        return {"type": body["type"], **origin, **stamp, **body}
