"""A `[ground]` table, estimated from a run's walkers."""

from __future__ import annotations

from collections import deque
from pathlib import Path

from heattrail import Frame, InputError, State, Step
from heattrail.ground import PERSON_M
from heattrail.ground.walkers import Sighting, ground_from_walkers
from heattrail_drivers import SourceInfo
from heattrail_service.formats.files import replacing, text_output

MAX_SIGHTINGS = 200_000  # the latest, which bounds the memory of an endless run


class GroundEstimate:
    def __init__(self, path: Path, info: SourceInfo, hfov_deg: float | None) -> None:
        if not info.width:
            raise InputError("--estimate-ground needs the picture's size. Name the SOURCE.")
        self._path, self._info, self._hfov_deg = path, info, hfov_deg
        self._sightings: deque[Sighting] = deque(maxlen=MAX_SIGHTINGS)

    def add(self, _: Frame | None, step: Step) -> None:
        seen = (track for track in step.tracks if track.state is State.TRACKING)
        self._sightings.extend((t.id, step.moment.time_s, t.box, t.label) for t in seen)

    def write(self) -> None:
        size, pixel_aspect = (self._info.width, self._info.height), self._info.pixel_aspect
        ground = ground_from_walkers(self._sightings, size, self._hfov_deg, pixel_aspect)
        with replacing(self._path) as draft, text_output(draft) as text:
            print(f"[ground]  # from walkers, taken as {PERSON_M} m tall", file=text)
            print(f"size = {list(ground.size or size)}", file=text)
            for name in "height_m", "tilt_deg", "hfov_deg", "roll_deg":
                print(f"{name} = {getattr(ground, name)}", file=text)
