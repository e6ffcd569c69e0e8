"""The messages between the front and a stream's worker, each a length and then MessagePack.

The two share a socket pair. It has no name to protect or clean up, a replaced worker cannot
write to its successor's, and a worker sees at once that the front is gone, however it went.
"""

import struct
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args

import msgspec
import numpy as np

from heattrail import Box, Checkpoint
from heattrail.rules import RuleInputs
from heattrail_drivers import SourceInfo, SourceOptions
from heattrail_service.formats.messages import EventJson, Json, Stamp, TrackJson
from heattrail_service.formats.pixel import PixelJson

StreamState = Literal["starting", "running", "paused", "stalled", "reconnecting", "ended", "failed"]
EvidenceKind = Literal["snapshot", "clip"]

LENGTH = struct.Struct("<I")
HEARTBEAT_S = 0.5  # a worker is never silent for longer

R = TypeVar("R")


class Conflict(Exception):
    """A request is well formed, and the stream's present state does not allow it."""


def is_pipe(source: str) -> bool:
    return source.lower().startswith("pipe://")


class Message(msgspec.Struct, frozen=True, tag=True):
    pass


class View(NamedTuple):
    overlay: bool
    palette: str


class Reading(PixelJson):
    frame: int


@dataclass(frozen=True, slots=True)
class Place:
    """A frame of the source, and the number and time that the stream gives it."""

    position: int = 0
    frame: int = 0
    time_s: float = 0.0
    is_last: bool = False  # known only to a worker that replaces one whose recording had ended


@dataclass(frozen=True, slots=True)
class RecordingProgress:
    file: str  # in the media folder
    frames: int = 0
    dropped_frames: int = 0
    error: str | None = None


class DetectorChoice(Message, frozen=True):
    name: str | None
    model: str | None
    association: str | None
    min_score: float | None
    options: Json  # as `open_detector` takes them
    models_folder: str
    may_name_any_model: bool  # or only a file in the models folder


# What a worker tells the front.


class Heartbeat(Message, frozen=True):
    pass


class Status(Message, frozen=True):
    state: StreamState
    error: str | None = None
    is_login_refused: bool = False


# A camera is still being opened, which may yet succeed or fail.
NO_FRAME_YET = Status("reconnecting", "The camera has sent no frame yet.")


class Opened(Message, frozen=True):
    info: SourceInfo


class Length(Message, frozen=True):
    frames: int | None


class Replaced(Message, frozen=True):
    """Another recording has taken the file's place."""


class TemperaturesSeen(Message, frozen=True):
    range_c: tuple[float, float]


class Scenery(Message, frozen=True):
    """What `warm` has learned of a camera's empty scene."""

    shape: tuple[int, int]
    cells: bytes  # float32


class Keeping(Message, frozen=True):
    file: str | None  # of a recording's tracks
    problem: str | None  # why no more are being written to it


class RuleReport(Message, frozen=True):
    occupancy: int = 0
    temp_c: float | None = None
    saturated: bool = False
    problem: str | None = None


class StepReport(Message, frozen=True):
    """Sent for each frame, and when tracks or rules change between two."""

    stamp: Stamp | None  # None until this worker has had a frame
    position: int | None
    position_s: float | None
    in_ffc: bool
    tracks: list[TrackJson] | None  # None if subscribers need not hear them again
    events: list[EventJson]
    evidence: dict[EvidenceKind, int]  # of the rules' events, by the numbers that it will have
    rules: dict[str, RuleReport]
    dropped_frames: int
    detector_runs: int
    is_new_picture: bool
    checkpoint: Checkpoint | None  # these two are None while the last ones sent hold
    inputs: RuleInputs | None


class Picture(Message, frozen=True):
    view: View
    frame: int
    jpeg: bytes
    stale: bool  # the frames have stopped, and this was the last


class Snapshot(Message, frozen=True):
    number: int
    marked: bytes  # JPEGs, with the overlay and without
    plain: bytes


class CodedPicture(NamedTuple):
    time_s: float
    is_key: bool
    data: bytes  # H.264


class ClipPart(Message, frozen=True):
    """The next pictures of these clips, with the overlay and without."""

    clips: list[int]
    marked: list[CodedPicture]
    plain: list[CodedPicture]
    reaches_event: bool = False
    is_last: bool = False


class Recorded(Message, frozen=True):
    progress: RecordingProgress


class Reply(Message, frozen=True):
    number: int
    result: msgspec.Raw


class Refusal(Message, frozen=True):
    number: int
    cause: str
    is_conflict: bool


Evidence = Snapshot | ClipPart
Report = (
    Status
    | Opened
    | Length
    | Replaced
    | Keeping
    | Scenery
    | TemperaturesSeen
    | StepReport
    | Picture
    | Evidence
    | Recorded
)
FromWorker = Report | Heartbeat | Reply | Refusal


# What the front tells a worker.


class WorkerConfig(Message, frozen=True, kw_only=True):
    """The first message. Counts go on from those of the worker before."""

    stream_id: str
    source: str
    options: SourceOptions
    media_folder: str
    logins_folder: str
    is_confined: bool  # its files must lie in the media folder
    max_pixels: int
    detector: DetectorChoice
    rules: list[Json]  # `[[rules]]` tables
    ground: Json | None
    paused: bool
    loop: bool
    speed: float
    lost_timeout_s: float
    json_logs: bool
    max_tracks_mb: float
    tracks_stem: str = ""  # the start of its track file's path; without one, none is kept
    refuses_unfit_rules: bool = False  # a stream that is being added does
    views: list[View] = []
    recording: RecordingProgress | None = None
    checkpoint: Checkpoint = msgspec.field(default_factory=Checkpoint)
    scenery: Scenery | None = None
    start: Place = msgspec.field(default_factory=Place)
    last_frame_s: float | None = None  # on the monotonic clock, which all processes share
    first_track_id: int = 1
    dropped_frames: int = 0
    detector_runs: int = 0


class Request(Message, Generic[R], frozen=True):
    """`R` is the type of its result."""

    def decode_result(self, reply: Reply) -> R:
        (kind,) = get_args(vars(type(self))["__orig_bases__"][0])
        result: R = msgspec.msgpack.decode(reply.result, type=kind)
        return result

    def reply(self, number: int, result: R) -> Reply:
        return Reply(number, msgspec.Raw(_encode(result)))


class SeedTrack(Request[TrackJson], frozen=True):
    box: Box
    frame: int | None
    options: Json  # as `Engine.seed` takes them
    track_id: int | None = None  # of the track that it replaces from this frame on


class EndTrack(Request[None], frozen=True):
    track_id: int


class LabelTrack(Request[None], frozen=True):
    track_id: int
    label: str | None


class JoinTracks(Request[None], frozen=True):
    track_id: int
    other_id: int


class SplitTrack(Request[int], frozen=True):
    track_id: int
    position: int


class DeleteTracks(Request[None], frozen=True):
    track_id: int | None  # None for all


class FlushTracks(Request[None], frozen=True):
    """The frames that wait for their batch are written to the track file."""


TrackEdit = LabelTrack | JoinTracks | DeleteTracks


class ChangePlayback(Request[None], frozen=True):
    paused: bool | None = None
    loop: bool | None = None
    speed: float | None = None
    position: int | None = None
    step: int | None = None  # 1 or -1


class SetDetector(Request[None], frozen=True):
    choice: DetectorChoice


class SetRules(Request[None], frozen=True):
    rules: list[Json]


class SetGround(Request[None], frozen=True):
    ground: Json | None


class GetPicture(Request[Picture], frozen=True):
    view: View


class SendPictures(Request[None], frozen=True):
    views: list[View]


class ReadPixel(Request[Reading], frozen=True):
    x: float
    y: float
    frame: int | None


class TriggerFfc(Request[None], frozen=True):
    pass


class StartRecording(Request[None], frozen=True):
    file: str


class StopRecording(Request[RecordingProgress | None], frozen=True):
    pass


class Stop(Request[None], frozen=True):
    """The worker sends its last events and clips, and exits."""

    reason: str
    keeps_visits: bool = False  # the next worker has the same view


AnyRequest = (
    SeedTrack
    | EndTrack
    | TrackEdit
    | SplitTrack
    | FlushTracks
    | ChangePlayback
    | SetDetector
    | SetRules
    | SetGround
    | GetPicture
    | SendPictures
    | ReadPixel
    | TriggerFfc
    | StartRecording
    | StopRecording
    | Stop
)


class Call(Message, frozen=True):
    number: int
    request: AnyRequest


def _plain_number(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain_number)


def pack(message: WorkerConfig | Call | FromWorker) -> bytes:
    body = _encode(message)
    return LENGTH.pack(len(body)) + body


CONFIGS = msgspec.msgpack.Decoder(WorkerConfig)
CALLS = msgspec.msgpack.Decoder(Call)
FROM_WORKER: "msgspec.msgpack.Decoder[FromWorker]" = msgspec.msgpack.Decoder(FromWorker)
