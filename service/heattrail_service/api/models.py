"""The bodies of requests and replies, as /docs shows them."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from heattrail_service.config import DetectorSpec, SourceOptionsSpec, Speed, StreamSpec
from heattrail_service.formats.ground import GroundSpec
from heattrail_service.formats.rules import RuleList
from heattrail_service.formats.validation import Strict, Text
from heattrail_service.protocol import RecordingProgress, StreamState

Name = Annotated[str, Field(max_length=64)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
FrameNumber = Annotated[int, Field(ge=0, le=10**12)]
MAX_ID = 2**62
TrackNumber = Annotated[int, Field(ge=1, le=MAX_ID)]
Label = Annotated[str, Field(max_length=200)]


class BoxModel(Strict):
    """Sensor pixels, from the top-left corner."""

    x: Coordinate
    y: Coordinate
    w: Coordinate
    h: Coordinate


class Seed(Strict):
    box: BoxModel
    frame: Annotated[FrameNumber | None, Field(description="The frame it was drawn on.")] = None
    tracker: Name | None = None
    feature: Name | None = None
    kernel: Name | None = None
    weighting: Name | None = None
    bin_width: float | None = None
    label: Label | None = None
    id: Annotated[TrackNumber | None, Field(description="Replace this track from here on.")] = None


class Labelling(Strict):
    label: Label | None


class Join(Strict):
    other: TrackNumber


class Split(Strict):
    position: FrameNumber


class KeptTrack(BaseModel):
    id: int
    label: str | None
    drawn: bool
    first: int
    last: int
    frames: int


class KeptList(BaseModel):
    editable: bool
    problem: str | None
    tracks: list[KeptTrack]


class StreamPatch(SourceOptionsSpec, DetectorSpec):
    """What is left out stays, and null clears an option."""

    id: Annotated[Text | None, Field(description="It cannot be changed.")] = None
    source: Annotated[Text | None, Field(repr=False)] = None
    rules: RuleList | None = None
    ground: GroundSpec | None = None
    armed: bool | None = None
    armed_for_s: Annotated[
        float | None, Field(ge=1, le=366 * 86_400, description="Then `armed` turns round.")
    ] = None
    paused: bool | None = None
    loop: bool | None = None
    speed: Speed | None = None
    position: Annotated[FrameNumber | None, Field(description="Go to this frame.")] = None
    step: Annotated[
        int | None,
        Field(ge=-1, le=1, description="While paused, 1 or true goes on by a frame. -1 goes back."),
    ] = None


class RecordingStart(Strict):
    file: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")] | None = None


class StreamModel(StreamSpec):
    state: StreamState
    tracked_fps: float
    detected_fps: float | None
    error: str | None
    problem: str | None
    pixel_aspect: float | None
    width: int | None
    height: int | None
    radiometric: bool | None
    seen_c: tuple[float, float] | None
    source_fps: float | None
    fps_is_assumed: bool | None
    armed_until: str | None
    revision: str
    camera: str | None
    note: str | None
    origin: Literal["api", "config"]
    live: bool
    blind: bool
    frame: int | None
    position: int | None
    position_s: float | None
    frames: int | None
    recording: RecordingProgress | None
    dropped_frames: int
    restarts: int
    reconnections: int
    pid: int | None


class FileModel(BaseModel):
    path: str
    bytes: int | None


class Problem(BaseModel):
    detail: str
