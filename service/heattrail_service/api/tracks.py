"""Routes for a stream's present tracks, and for those that it keeps."""

import asyncio
import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse

from heattrail import Box
from heattrail_service import protocol
from heattrail_service.api.context import AllStreams, OneStream
from heattrail_service.api.models import MAX_ID, Join, KeptList, Labelling, Seed, Split
from heattrail_service.formats.messages import Json, TrackJson
from heattrail_service.formats.track_file import KeptFrame
from heattrail_service.formats.track_table import CSV_COLUMNS, csv_row, mot_row
from heattrail_service.streams.registry import NotFound
from heattrail_service.streams.stream import Stream

router = APIRouter(prefix="/streams/{stream_id}", tags=["tracks"])

CHUNK_CHARACTERS = 2**16

TrackId = Annotated[int, Path(ge=0, le=MAX_ID)]
OnlyTrack = Annotated[int | None, Query(ge=0, le=MAX_ID, description="That track alone.")]


@router.get("/tracks")
async def list_tracks(stream: OneStream) -> list[TrackJson]:
    return stream.publisher.tracks


@router.post("/tracks", status_code=201)
async def seed_track(seed: Seed, stream: OneStream, streams: AllStreams) -> TrackJson:
    """With `frame`, the tracker starts on that frame and catches up; 409 if it is not held."""
    box, options = Box(**seed.box.model_dump()), seed.model_dump(exclude={"box", "frame", "id"})
    track = await stream.worker.ask(protocol.SeedTrack(box, seed.frame, options, seed.id))
    await streams.hub.flush()  # an ID that was given out is never given again
    return track


@router.get("/tracks/{track_id}")
async def get_track(track_id: int, stream: OneStream) -> TrackJson:
    for track in stream.publisher.tracks:
        if track["id"] == track_id:
            return track
    raise NotFound(f"Stream {stream.spec.id!r} has no track {track_id}.")


@router.delete("/tracks/{track_id}", status_code=204)
async def end_track(track_id: int, stream: OneStream) -> None:
    """Ends it at the frame on screen. Its earlier frames stay kept."""
    await get_track(track_id, stream)
    await stream.worker.ask(protocol.EndTrack(track_id))


@router.get("/tracks.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def export_csv(stream: OneStream, track: OnlyTrack = None) -> Response:
    """The kept tracks, in the columns of `heattrail track`."""

    def write(text: io.StringIO, frame: KeptFrame) -> None:
        rows = (csv_row(*frame[:3], one) for one in frame.tracks)
        csv.writer(text, lineterminator="\n").writerows(rows)

    return await _export(stream, track, ",".join(CSV_COLUMNS) + "\n", write, "text/csv", "csv")


@router.get(
    "/tracks.txt", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
async def export_mot(stream: OneStream, track: OnlyTrack = None) -> Response:
    """The kept tracks as MOTChallenge text, which counts frames from 1."""

    def write(text: io.StringIO, frame: KeptFrame) -> None:
        text.writelines(mot_row(frame.position, one) for one in frame.tracks)

    return await _export(stream, track, "", write, "text/plain", "txt")


@router.get("/kept-tracks", response_model=KeptList)
async def list_kept_tracks(stream: OneStream) -> Json:
    kept = stream.kept
    tracks = [summary._asdict() for summary in await kept.summaries()]
    return {"editable": kept.is_on_disk, "problem": kept.problem, "tracks": tracks}


@router.delete("/kept-tracks", status_code=204)
async def delete_kept_tracks(stream: OneStream) -> None:
    await stream.worker.ask(protocol.DeleteTracks(None))


@router.delete("/kept-tracks/{track_id}", status_code=204)
async def delete_kept_track(track_id: TrackId, stream: OneStream) -> None:
    await _check_kept(stream, track_id)
    await stream.worker.ask(protocol.DeleteTracks(track_id))


@router.patch("/kept-tracks/{track_id}", status_code=204)
async def label_track(track_id: TrackId, labelling: Labelling, stream: OneStream) -> None:
    await _check_kept(stream, track_id)
    await stream.worker.ask(protocol.LabelTrack(track_id, (labelling.label or "").strip() or None))


@router.post("/kept-tracks/{track_id}/join", status_code=204)
async def join_tracks(track_id: TrackId, join: Join, stream: OneStream) -> None:
    """The other becomes part of this one; 422 if a frame has both in sight."""
    await _check_kept(stream, track_id)
    await stream.worker.ask(protocol.JoinTracks(track_id, join.other))


@router.post("/kept-tracks/{track_id}/split")
async def split_track(track_id: TrackId, split: Split, stream: OneStream) -> dict[str, int]:
    """From `position` on, it gets a new `id`."""
    await _check_kept(stream, track_id)
    return {"id": await stream.worker.ask(protocol.SplitTrack(track_id, split.position))}


async def _check_kept(stream: Stream, track_id: int) -> None:
    if stream.kept.is_on_disk and not await stream.kept.summaries(track_id):
        hint = " A loop keeps only its first pass. Switch it off to see those." * stream.spec.loop
        raise NotFound(f"No track {track_id} is kept.{hint}")


async def _export(
    stream: Stream,
    track_id: int | None,
    header: str,
    write: Callable[[io.StringIO, KeptFrame], None],
    media_type: str,
    suffix: str,
) -> Response:
    def chunks(frames: Iterable[KeptFrame]) -> Iterator[str]:
        text = io.StringIO()
        text.write(header)
        for frame in frames:
            write(text, frame)
            if text.tell() > CHUNK_CHARACTERS:
                yield text.getvalue()
                text = io.StringIO()
        yield text.getvalue()

    if stream.kept.is_on_disk:
        await stream.worker.tell(protocol.FlushTracks())
    if track_id is not None:
        await _check_kept(stream, track_id)
    rest = chunks(stream.kept.frames(track_id))
    first = await asyncio.to_thread(next, rest)  # while a failure can still be told
    name = f"{stream.spec.id}-{'tracks' if track_id is None else f'track-{track_id}'}.{suffix}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(itertools.chain([first], rest), media_type=media_type, headers=headers)
