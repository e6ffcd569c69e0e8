"""Routes for streams."""

from fastapi import APIRouter, Response

from heattrail import InputError
from heattrail_service import protocol
from heattrail_service.api.context import AllStreams, IfMatch, OneStream, tagged
from heattrail_service.api.models import (
    Coordinate,
    FrameNumber,
    RecordingStart,
    StreamModel,
    StreamPatch,
)
from heattrail_service.config import DetectorSpec, SourceOptionsSpec, StreamSpec
from heattrail_service.formats.messages import Json
from heattrail_service.streams import revisions

router = APIRouter(prefix="/streams", tags=["streams"])

_CLEARABLE = {*DetectorSpec.model_fields, *SourceOptionsSpec.model_fields, "ground"}


@router.get("", response_model=list[StreamModel])
async def list_streams(streams: AllStreams) -> list[Json]:
    return [stream.describe() for stream in streams]


@router.post("", status_code=201, response_model=StreamModel)
async def add_stream(spec: StreamSpec, streams: AllStreams) -> Json:
    """Answers once the first frame is in. A file is a relative path inside the media folder."""
    return (await streams.open(spec)).describe()


@router.get("/{stream_id}", response_model=StreamModel)
async def get_stream(stream: OneStream, response: Response) -> Json:
    return tagged(stream.describe(), response)


@router.patch("/{stream_id}", response_model=StreamModel)
async def change_stream(
    change: StreamPatch,
    stream: OneStream,
    streams: AllStreams,
    response: Response,
    if_match: IfMatch = None,
) -> Json:
    """With a new source or option, it answers once the first frame is in."""
    if change.id not in (None, stream.spec.id):
        raise InputError("id cannot be changed. Delete the stream, and add it again.")
    if change.armed is None and change.armed_for_s is not None:
        raise InputError("armed_for_s needs armed. Say whether to arm or disarm for that long.")
    changes = change.model_dump(exclude_unset=True, include=_CLEARABLE)
    changes |= change.model_dump(exclude_none=True, include={"source"})
    paused = True if change.step == -1 else change.paused
    playback = protocol.ChangePlayback(
        paused, change.loop, change.speed, change.position, change.step
    )
    if change.model_fields_set - {"armed", "armed_for_s"}:  # arming waits for no other change
        await stream.change(changes, change.rules, playback, if_match)
    else:
        revisions.check_stream(if_match, stream.spec, with_rules=False)
    if change.armed is not None:
        stream.arm(change.armed, "set through the API", change.armed_for_s)
        await streams.hub.save()
    return tagged(stream.describe(), response)


@router.delete("/{stream_id}", status_code=204)
async def delete_stream(stream: OneStream, streams: AllStreams, if_match: IfMatch = None) -> None:
    revisions.check_stream(if_match, stream.spec, with_rules=True)
    await streams.remove(stream.spec.id)


@router.get("/{stream_id}/temperature")
async def read_pixel(
    stream: OneStream, x: Coordinate, y: Coordinate, frame: FrameNumber | None = None
) -> protocol.Reading:
    return await stream.worker.ask(protocol.ReadPixel(x, y, frame))


@router.post("/{stream_id}/ffc", status_code=204)
async def correct_flat_field(stream: OneStream) -> None:
    """Asks the camera for a flat-field correction; 422 if it takes no such command."""
    await stream.worker.ask(protocol.TriggerFfc())


@router.post("/{stream_id}/recording", status_code=201)
async def start_recording(
    stream: OneStream, streams: AllStreams, start: RecordingStart | None = None
) -> protocol.RecordingProgress:
    """Records losslessly into the media folder."""
    progress = await stream.recording.start(start.file if start else None)
    await streams.hub.save()
    return progress


@router.delete("/{stream_id}/recording")
async def stop_recording(stream: OneStream, streams: AllStreams) -> protocol.RecordingProgress:
    progress = await stream.recording.stop()
    await streams.hub.save()
    return progress
