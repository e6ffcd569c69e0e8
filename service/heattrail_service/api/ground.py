"""Routes that help to calibrate a stream. They change nothing: PATCH saves its `ground`."""

import asyncio
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from pydantic import Field, ValidationError

from heattrail import Box
from heattrail.ground.view import PERSON_M
from heattrail.ground.walkers import ground_from_walkers
from heattrail_drivers import SourceInfo
from heattrail_service.api.context import OneStream
from heattrail_service.formats.ground import GroundSpec, ground_json
from heattrail_service.formats.messages import Json
from heattrail_service.formats.track_file import KeptFrame
from heattrail_service.formats.validation import Strict, describe_problems
from heattrail_service.plans import projection
from heattrail_service.protocol import Conflict

router = APIRouter(prefix="/streams/{stream_id}/ground", tags=["plans"])

Pixel = Annotated[float, Query(ge=0, le=1e6, description="Where a person of 1.7 m stands.")]
_EXAMPLE = {"height_m": 6, "tilt_deg": 20, "hfov_deg": 45}


class Lens(Strict):
    hfov_deg: Annotated[float, Field(ge=1, le=150)] | None = None


@router.post("/preview")
async def preview_ground(
    fields: Annotated[dict[str, Any], Body(examples=[_EXAMPLE])],
    stream: OneStream,
    x: Pixel = 0,
    y: Pixel = 0,
) -> Json:
    """The body is a `ground`. With a `problem`, `point` is the index of the one that fits worst."""
    try:
        return await asyncio.to_thread(_preview, fields, _source_info(stream), x, y)
    except ValidationError as error:
        problems = error.errors()
        point = getattr(problems[0].get("ctx", {}).get("error"), "point", None)
        return {"problem": describe_problems(problems, GroundSpec.model_fields), "point": point}


@router.post("/estimate")
async def estimate_ground(stream: OneStream, lens: Lens | None = None) -> GroundSpec:
    """From the people in its kept tracks, taken as 1.7 m tall. Give `hfov_deg` if it is known."""
    info = _source_info(stream)

    def estimate(frames: Iterable[KeptFrame]) -> GroundSpec:
        sightings = (
            (track["id"], frame.time_s, Box(**track["box"]), track["label"])
            for frame in frames
            for track in frame.tracks
            if track["state"] == "tracking"
        )
        size, hfov_deg = (info.width, info.height), lens.hfov_deg if lens else None
        return GroundSpec.of(ground_from_walkers(sightings, size, hfov_deg, info.pixel_aspect))

    return await stream.kept.read(estimate)


def _source_info(stream: OneStream) -> SourceInfo:
    if (info := stream.publisher.info) is None:
        raise Conflict("The stream has shown no picture yet. Wait for one.")
    return info


def _preview(fields: dict[str, Any], info: SourceInfo, x_px: float, y_px: float) -> Json:
    spec = GroundSpec.model_validate(fields)
    view = spec.to_ground().view((info.width, info.height), info.pixel_aspect)
    step_m, minor, major = projection.grid(view)
    place = view.to_ground(x_px, y_px)
    head = place and view.to_picture(*place, PERSON_M)
    return {
        "problem": None,
        **ground_json(spec, view),
        "grid": {"step_m": step_m, "minor": minor, "major": major},
        "person": head and {"place_m": place, "head_px": head},
    }
