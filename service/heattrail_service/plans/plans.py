"""Which streams share a plan, and what is on it.

Points are in the site's own metres, so streams that give them share a plan. A camera that is known
by its mounting measures from its own foot, and has a plan to itself.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from heattrail.geometry import Point
from heattrail.ground import GroundView
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.plans import projection
from heattrail_service.plans.drawings import Drawing, Drawings, Placement
from heattrail_service.plans.traffic import Traffic
from heattrail_service.streams.registry import NotFound, Streams
from heattrail_service.streams.stream import Stream

SITE = "site"
OWN_PREFIX = "camera."  # no name has a dot
EMPTY_BOUNDS_M = (0.0, 0.0, 100.0, 100.0)
MAP_SQUARES, FINEST_SQUARE_M = 150, 0.5  # at most so many along the plan


class RuleOnPlan(BaseModel):
    name: str
    kind: str
    points: list[Point]


class StreamOnPlan(BaseModel):
    id: str
    camera: Point
    field_of_view: list[Point]
    rules: list[RuleOnPlan]


class Plan(BaseModel):
    """In metres. `bounds` are the least x and y and the greatest, without the far distance."""

    id: str
    bounds: tuple[float, float, float, float]
    y_down: bool  # seen from above, with x to the right
    problem: str | None
    streams: list[StreamOnPlan]
    drawing: Drawing | None


class Plans:
    def __init__(self, streams: Streams, folder: Path) -> None:
        self._streams = streams
        self.drawings = Drawings(folder, streams.hub.store)
        self.traffic = Traffic(streams.hub.store)

    def ids(self) -> list[str]:
        """The site's exists from the start, since points may be read off its drawing."""
        used = sorted(filter(None, map(_plan_id, self._streams)), key=_shared_first)
        return list(dict.fromkeys([*used, SITE, *dict(self.drawings.saved.items())]))

    def describe(self, plan_id: str) -> Plan:
        shown, places, mirrored = [], [], []
        for stream, view in self._views(plan_id):
            camera, seen = view.camera_m[:2], view.field_of_view()
            # A temperature rule may watch a wall or a machine, which has no place on the ground.
            rules = [_on_plan(r, view) for r in stream.spec.rules if r.kind != "temperature"]
            shown.append(
                StreamOnPlan(id=stream.spec.id, camera=camera, field_of_view=seen, rules=rules)
            )
            places += [camera, *projection.within_reach(view, seen)]
            places += projection.within_reach(view, (p for r in rules for p in r.points), 3)
            if projection.is_mirrored(view):
                mirrored.append(stream.spec.id)
        disagree = 0 < len(mirrored) < len(shown)
        return Plan(
            id=plan_id,
            bounds=(*np.min(places, 0), *np.max(places, 0)) if places else EMPTY_BOUNDS_M,
            y_down=bool(mirrored) and not disagree,
            problem=_disagreement(mirrored) if disagree else None,
            streams=shown,
            drawing=self.drawings.saved.get(plan_id),
        )

    async def traffic_map(self, plan_id: str, hours: range) -> tuple[float, list[list[float]]]:
        left, low, right, high = self.describe(plan_id).bounds
        least_m = max(max(right - left, high - low) / MAP_SQUARES, FINEST_SQUARE_M)
        views = self._views(plan_id)
        seen = [(view, await self.traffic.seconds(s.spec.id, hours)) for s, view in views]
        return await asyncio.to_thread(projection.traffic_map, seen, least_m)

    def placement(self, plan_id: str) -> Placement:
        """A first drawing spans the plan, and another takes the place of the last."""
        plan = self.describe(plan_id)
        if plan.drawing:
            return plan.drawing.placement
        left, low, right, high = plan.bounds
        width_m = min(max(round(right - left), 1), 100_000)
        return Placement(
            x_m=round((left + right) / 2), y_m=round((low + high) / 2), width_m=width_m
        )

    def _views(self, plan_id: str) -> list[tuple[Stream, GroundView]]:
        if plan_id not in self.ids():
            raise NotFound(f"There is no plan {plan_id!r}.")
        views = []
        for stream in self._streams:
            if (ground := stream.spec.ground) and _plan_id(stream) == plan_id:
                view = ground.to_ground().view
                if info := stream.publisher.info:
                    views.append((stream, view((info.width, info.height), info.pixel_aspect)))
                elif ground.size:
                    views.append((stream, view(ground.size)))
        return views


@contextlib.asynccontextmanager
async def open_plans(streams: Streams, folder: Path) -> AsyncIterator[Plans]:
    plans = Plans(streams, folder)
    streams.hub.listeners.append(plans.traffic.hear)
    streams.on_removed.append(plans.traffic.forget)
    saving = asyncio.create_task(plans.traffic.keep_saving())
    try:
        yield plans
    finally:
        saving.cancel()
        await plans.traffic.save()


def _plan_id(stream: Stream) -> str | None:
    if (ground := stream.spec.ground) is None:
        return None
    return (ground.plan or SITE) if ground.points else OWN_PREFIX + stream.spec.id


def _shared_first(plan_id: str) -> tuple[bool, bool, str]:
    return plan_id.startswith(OWN_PREFIX), plan_id != SITE, plan_id


def _on_plan(rule: RuleSpec, view: GroundView) -> RuleOnPlan:
    scale = np.divide(view.size, rule.size or view.size)
    points_px = np.multiply(rule.points, scale).tolist()
    points = projection.outline_m(view, points_px, is_closed=rule.kind == "zone")
    return RuleOnPlan(name=rule.name, kind=rule.kind, points=points)


def _disagreement(mirrored: Iterable[str]) -> str:
    return (
        f"The points of {', '.join(mirrored)} are a mirror image of the others', so they cannot "
        "share their axes. Check that x and y are not swapped, or name another plan."
    )
