"""Starts a track on a box that someone has drawn, or draws one again."""

from __future__ import annotations

from collections.abc import Sequence

from heattrail import Engine, Frame, InputError, Track
from heattrail.trackers import DEFAULT_TRACKER, start_tracker
from heattrail_service.protocol import SeedTrack

MAX_SEEDED_TRACKS = 256


def check_seed(request: SeedTrack, engine: Engine, frame: Frame) -> None:
    if len(engine.tracks) >= MAX_SEEDED_TRACKS:
        raise InputError(f"A stream holds {MAX_SEEDED_TRACKS} tracks at most. Delete some.")
    if request.track_id is not None:  # a box that is refused must not end the track
        options = {k: v for k, v in request.options.items() if k not in ("tracker", "label")}
        start_tracker(request.options["tracker"] or DEFAULT_TRACKER, frame, request.box, **options)


def seed_unkept(request: SeedTrack, engine: Engine, frames: Sequence[Frame]) -> Track:
    options = request.options
    if request.track_id is not None:
        slipped = next((track for track in engine.tracks if track.id == request.track_id), None)
        if slipped is None:
            raise InputError(f"Track {request.track_id} has ended. Draw a new one.")
        engine.end(slipped.id, "it was drawn again")
        options = options | {"label": options["label"] or slipped.label}
    return engine.seed(frames, request.box, track_id=request.track_id, **options)
