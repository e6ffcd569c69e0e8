"""Routes for streams and their tracks."""

from fastapi import APIRouter

from heattrail import InputError
from heattrail_service.api.context import AllStreams, OneStream
from heattrail_service.api.models import (
    Coordinate,
    Reading,
    RecordingModel,
    RecordingStart,
    Seed,
    StreamModel,
    StreamPatch,
    TrackModel,
)
from heattrail_service.messages import Json
from heattrail_service.streams.errors import NotFound
from heattrail_service.streams.settings import StreamSpec
from heattrail_service.validation import describe_problems

router = APIRouter(prefix="/streams", tags=["streams"])


@router.get("", response_model=list[StreamModel])
async def list_streams(streams: AllStreams) -> list[Json]:
    return [stream.describe() for stream in streams]


@router.post("", status_code=201, response_model=StreamModel)
async def add_stream(spec: StreamSpec, streams: AllStreams) -> Json:
    """Answers once the first frame is in. A file is a relative path inside the media folder."""
    return (await streams.open(spec)).describe()


@router.get("/{stream_id}", response_model=StreamModel)
async def get_stream(stream: OneStream) -> Json:
    return stream.describe()


@router.patch("/{stream_id}", response_model=StreamModel)
async def change_stream(change: StreamPatch, stream: OneStream) -> Json:
    about, others = stream.describe(), change.model_extra or {}
    for key, value in others.items():
        if key not in StreamSpec.model_fields:
            problem = {"loc": [key], "type": "extra_forbidden", "msg": ""}
            raise InputError(describe_problems([problem], StreamPatch.model_fields))
        if value != about[key]:
            raise InputError(f"{key} cannot be changed. Delete the stream, and add it again.")
    changes = change.model_dump(exclude_unset=True, exclude={"rules", *others})
    await stream.change(changes, change.rules)
    return stream.describe()


@router.delete("/{stream_id}", status_code=204)
async def delete_stream(stream_id: str, streams: AllStreams) -> None:
    await streams.remove(stream_id)


@router.get("/{stream_id}/tracks", response_model=list[TrackModel])
async def list_tracks(stream: OneStream) -> list[Json]:
    return stream.outlet.tracks


@router.post("/{stream_id}/tracks", status_code=201, response_model=TrackModel)
async def seed_track(seed: Seed, stream: OneStream, streams: AllStreams) -> Json:
    """With `frame`, the tracker starts on that frame and catches up; 409 if it is not held."""
    track: Json = (await stream.ask("seed", **seed.model_dump()))[0]
    await streams.hub.flush()  # an ID that was given out is never given again
    return track


@router.get("/{stream_id}/tracks/{track_id}", response_model=TrackModel)
async def get_track(track_id: int, stream: OneStream) -> Json:
    for track in stream.outlet.tracks:
        if track["id"] == track_id:
            return track
    raise NotFound(f"Stream {stream.spec.id!r} has no track {track_id}.")


@router.delete("/{stream_id}/tracks/{track_id}", status_code=204)
async def delete_track(track_id: int, stream: OneStream) -> None:
    await get_track(track_id, stream)
    await stream.ask("end_track", track_id=track_id)


@router.get("/{stream_id}/temperature", response_model=Reading)
async def read_pixel(
    stream: OneStream, x: Coordinate, y: Coordinate, frame: int | None = None
) -> Json:
    reading: Json = (await stream.ask("read_pixel", x=x, y=y, frame=frame))[0]
    return reading


@router.post("/{stream_id}/ffc", status_code=204)
async def correct_flat_field(stream: OneStream) -> None:
    """Asks the camera for a flat-field correction; 422 if it takes no such command."""
    await stream.ask("ffc")


@router.post("/{stream_id}/recording", status_code=201, response_model=RecordingModel)
async def start_recording(stream: OneStream, start: RecordingStart | None = None) -> Json:
    """Records losslessly into the media folder."""
    return await stream.record(start.file if start else None)


@router.delete("/{stream_id}/recording", response_model=RecordingModel)
async def stop_recording(stream: OneStream) -> Json:
    return await stream.stop_recording()
