"""The bodies of requests and replies, as /docs shows them."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from heattrail import State
from heattrail_service.rule_specs import RuleList
from heattrail_service.streams.outlet import StreamState
from heattrail_service.streams.settings import DetectorSpec, Speed, StreamSpec
from heattrail_service.validation import Strict

Name = Annotated[str, Field(max_length=64)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class BoxModel(Strict):
    """Sensor pixels, from the top-left corner."""

    x: Coordinate
    y: Coordinate
    w: Coordinate
    h: Coordinate


class Seed(Strict):
    box: BoxModel
    frame: Annotated[int | None, Field(ge=0, description="The frame it was drawn on.")] = None
    tracker: Name | None = None
    feature: Name | None = None
    kernel: Name | None = None
    weighting: Name | None = None
    bin_width: float | None = None
    label: Annotated[str, Field(max_length=200)] | None = None


class Velocity(BaseModel):
    """Pixels a second."""

    x: float
    y: float


class TrackModel(BaseModel):
    id: int
    state: State
    box: dict[Literal["x", "y", "w", "h"], float]
    velocity: Velocity
    score: float
    temp_mean_c: float | None
    temp_max_c: float | None
    label: str | None
    frame: int


class StreamChange(DetectorSpec):
    paused: bool | None = None
    loop: bool | None = None
    speed: Speed | None = None
    position: Annotated[int | None, Field(ge=0, le=10**12, description="Go to this frame.")] = None
    step: Annotated[bool | None, Field(description="While paused, go on by one frame.")] = None


class StreamPatch(StreamChange):
    """The other fields of a stream may be given only as they stand."""

    model_config = ConfigDict(extra="allow")

    rules: RuleList | None = None


class RecordingStart(Strict):
    file: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")] | None = None


class RecordingModel(BaseModel):
    file: str
    frames: int
    dropped_frames: int
    error: str | None


class StreamModel(StreamSpec):
    state: StreamState
    tracked_fps: float
    error: str | None
    width: int | None
    height: int | None
    radiometric: bool | None
    camera: str | None
    note: str | None
    origin: Literal["api", "config"]
    live: bool
    blind: bool
    frame: int | None
    position: int | None
    frames: int | None
    recording: RecordingModel | None
    dropped_frames: int
    restarts: int
    pid: int | None


class Reading(BaseModel):
    x: int
    y: int
    frame: int
    counts: int | None
    temp_c: float | None


class Count(BaseModel):
    stream: str
    rule: str
    type: str
    direction: str | None
    count: int


class Acknowledgement(Strict):
    up_to: Annotated[int, Field(ge=0, description="The newest alarm's event ID.")]


class FileModel(BaseModel):
    path: str
    bytes: int | None


class Problem(BaseModel):
    detail: str
