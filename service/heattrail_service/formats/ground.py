"""The ground as TOML and REST state it, and what a page needs to draw it."""

from __future__ import annotations

import dataclasses
import math
from typing import Annotated, Self

from pydantic import Field, StrictFloat, model_validator
from typing_extensions import TypedDict

from heattrail import Ground
from heattrail.ground import ground_from_fields
from heattrail.ground.points import MAX_POINTS
from heattrail.ground.view import GroundView
from heattrail_service.formats.messages import rounded
from heattrail_service.formats.names import NAME_PATTERN
from heattrail_service.formats.validation import Strict

_Point = tuple[StrictFloat, StrictFloat, StrictFloat, StrictFloat]  # x_px, y_px, x_m, y_m


class GroundSpec(Strict):
    size: tuple[int, int] | None = None
    points: Annotated[list[_Point], Field(max_length=MAX_POINTS)] | None = None
    height_m: StrictFloat | None = None
    tilt_deg: StrictFloat | None = None
    hfov_deg: StrictFloat | None = None
    roll_deg: StrictFloat | None = None
    plan: Annotated[str, Field(pattern=NAME_PATTERN)] | None = None  # that shows the stream

    @classmethod
    def of(cls, ground: Ground) -> Self:
        return cls(**dataclasses.asdict(ground))

    def to_ground(self) -> Ground:
        return ground_from_fields(self.model_dump())

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.to_ground()
        if self.plan and not self.points:
            raise ValueError("Only points can place a camera on a plan. Give them, or no plan.")
        return self


class GroundJson(TypedDict):
    size: tuple[int, int]
    matrix: list[list[float]]  # [x_px, y_px, 1] times the depth, from [x_m, y_m, z_m, 1]
    camera: list[float]  # x_m, y_m and its height
    field_of_view: list[list[float]]  # the corners, as x_m and y_m
    misses_m: list[float | None]  # from each point to where the fitted ground has its pixel


def ground_json(spec: GroundSpec, view: GroundView) -> GroundJson:
    as_stated = spec.to_ground().view(spec.size or view.size)
    places = [(as_stated.to_ground(*point[:2]), point[2:]) for point in spec.points or ()]
    return {
        "size": view.size,
        "matrix": view.matrix.tolist(),
        "camera": [rounded(value, 2) for value in view.camera_m],
        "field_of_view": [[rounded(x, 2), rounded(y, 2)] for x, y in view.field_of_view()],
        "misses_m": [rounded(math.dist(at, given), 2) if at else None for at, given in places],
    }
