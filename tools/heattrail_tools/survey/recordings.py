"""A first look at a recording: its length, its two ends, and the options that suit it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from heattrail import Frame, InputError
from heattrail.arrays import Array
from heattrail_drivers import Source, open_source
from heattrail_drivers.calibrating import UnusableOptions
from heattrail_tools.survey.faults import noting_faults
from heattrail_tools.survey.finding import Found
from heattrail_tools.survey.settings import Settings

GLIMPSE_SIDE = 24  # pixels sampled each way: enough for a median


@dataclass(frozen=True, slots=True)
class Glimpse:
    time_s: float
    recorded_at: datetime | None
    levels: Array


@dataclass(slots=True)
class Recording:
    """Without `first`, it cannot be surveyed. Without `last`, no other file can continue it."""

    found: Found
    options: dict[str, Any] = field(default_factory=dict)
    frames: int = 0
    fps: float = 1.0
    fps_is_assumed: bool = False
    kind: tuple[object, ...] = ()
    first: Glimpse | None = None
    last: Glimpse | None = None
    flicker: float = 0.0  # the usual change of a pixel between its last two frames
    faults: list[str] = field(default_factory=list)

    @property
    def duration_s(self) -> float:
        return self.last.time_s + 1 / self.fps if self.last else self.frames / self.fps


def examine(found: Found, settings: Settings) -> Recording:
    recording = Recording(found)
    with noting_faults() as faults:
        recording.options = _suitable(found, settings.source_options)
        with open_source(found.path, **recording.options) as source:
            limits = {"min_temp_c", "max_temp_c"} & set(settings.detector_options)
            if limits and not source.info.radiometric:
                raise InputError(
                    f"{min(limits)} needs temperatures, and {found.path} has none. "
                    f"{source.info.note}"
                )
            _measure(recording, source)
    recording.faults = list(faults)
    return recording


def _measure(recording: Recording, source: Source) -> None:
    frame, info = next(iter(source)), source.info
    recording.first, recording.fps = _glimpse(frame), info.fps
    recording.fps_is_assumed = info.fps_is_assumed
    recording.kind = (frame.pixels.shape, frame.pixels.dtype.name, info.radiometric, info.camera)
    try:
        recording.frames = source.count_frames() or 0
    except InputError:
        for shot in source.shots():  # up to the damage
            recording.frames = shot.index + 1
        raise
    if ending := [_glimpse(shot.decode()) for shot in source.shots(max(recording.frames - 2, 0))]:
        recording.last = ending[-1]
        recording.flicker = float(np.median(np.abs(ending[-1].levels - ending[0].levels)))


def _glimpse(frame: Frame) -> Glimpse:
    down, across = (max(side // GLIMPSE_SIDE, 1) for side in (frame.height, frame.width))
    levels = frame.levels((slice(None, None, down), slice(None, None, across)))
    return Glimpse(frame.time_s, frame.recorded_at, np.nan_to_num(levels))


def _suitable(found: Found, given: dict[str, Any]) -> dict[str, Any]:
    """What is said of a whole folder must not overrule a file's own units or times."""
    if not given:
        return {}
    options, frame = _accepted(found, _without(given, "scale", "unit", "fps"))
    if frame.calibration is None:
        options, frame = _accepted(found, _without(given, "fps"))
    if "fps" in given and frame.recorded_at is None:
        options["fps"] = given["fps"]
    return options


def _accepted(found: Found, options: dict[str, Any]) -> tuple[dict[str, Any], Frame]:
    try:
        with open_source(found.path, **options) as source:
            return options, next(iter(source))
    except UnusableOptions as error:
        return _accepted(found, _without(options, *error.names))


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}
