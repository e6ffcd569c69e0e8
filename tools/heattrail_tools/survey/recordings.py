"""A first look at a recording: its length, its two ends, and the options that suit it."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from heattrail import Frame, InputError
from heattrail.arrays import Array
from heattrail_drivers import Source, SourceInfo, open_source
from heattrail_drivers.calibrating import ImpossibleScene, UnusableOptions
from heattrail_tools.survey.faults import legible, noting_faults
from heattrail_tools.survey.finding import Found
from heattrail_tools.survey.state import digest
from heattrail_tools.survey.views import sampled_levels

_TEMPERATURE_OPTIONS = ("scale", "offset_c", "unit")


@dataclass(frozen=True, slots=True)
class SurveySettings:
    """The choices that decide what is seen in a recording."""

    detector: str
    detector_options: dict[str, Any]
    source_options: dict[str, Any]
    every_s: float | None = None  # None looks at every frame
    min_score: float | None = None
    corrects_fps: bool = False  # `fps` is also for files that state a rate


@dataclass(frozen=True, slots=True)
class FrameSummary:
    time_s: float
    recorded_at: datetime | None
    samples: bytes

    @property
    def levels(self) -> Array:
        return np.frombuffer(self.samples, np.float32)


@dataclass(slots=True)
class Recording:
    """Without `first`, it cannot be surveyed. Without `last`, no other file can continue it."""

    found: Found
    options: list[str] = field(default_factory=list)  # the source options that suit it
    notes: list[str] = field(default_factory=list)  # why one of the others does not
    frames: int = 0
    fps: float = 1.0
    fps_is_assumed: bool = False
    identity: str = ""  # stays the same if it is moved or copied, or grows
    kind: str = ""  # of its frames and camera
    first: FrameSummary | None = None
    last: FrameSummary | None = None
    flicker: float = 0.0  # the usual change of a pixel between its last two frames
    faults: list[str] = field(default_factory=list)

    def open(self, settings: SurveySettings) -> Source:
        options = {name: settings.source_options[name] for name in self.options}
        return open_source(self.found.path, **options)

    @property
    def duration_s(self) -> float:
        return self.last.time_s + 1 / self.fps if self.last else self.frames / self.fps


def examine(found: Found, settings: SurveySettings) -> Recording:
    recording = Recording(found)
    with noting_faults() as faults:
        recording.options = list(_suitable(recording, settings))
        with recording.open(settings) as source:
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
    recording.first, recording.fps = _summary(frame), info.fps
    recording.identity = digest(recording.found.path.name, zlib.crc32(frame.pixels.tobytes()))[:12]
    recording.fps_is_assumed = info.fps_is_assumed
    recording.kind = ascii([frame.pixels.shape, frame.pixels.dtype, info.radiometric, info.camera])
    try:
        recording.frames = source.count_frames() or 0
    except InputError:
        for shot in source.shots():  # up to the damage
            recording.frames = shot.index + 1
        raise
    if ending := [_summary(shot.decode()) for shot in source.shots(max(recording.frames - 2, 0))]:
        recording.last = ending[-1]
        change = ending[-1].levels - ending[0].levels
        recording.flicker = float(np.median(np.abs(change)))


def _summary(frame: Frame) -> FrameSummary:
    samples = np.nan_to_num(sampled_levels(frame)).astype(np.float32).tobytes()
    return FrameSummary(frame.time_s, frame.recorded_at, samples)


def _suitable(recording: Recording, settings: SurveySettings) -> dict[str, Any]:
    """What is said of a whole folder must not overrule a file's own units or times."""
    if not (given := settings.source_options):
        return {}
    options, info, frame = _accepted(recording, _without(given, *_TEMPERATURE_OPTIONS, "fps"))
    if frame.calibration is None:
        options, info, frame = _accepted(recording, _without(given, "fps"))
    takes_fps = info.fps_is_assumed or settings.corrects_fps
    if "fps" in given and takes_fps and frame.recorded_at is None:
        options["fps"] = given["fps"]
    return options


def _accepted(
    recording: Recording, options: dict[str, Any]
) -> tuple[dict[str, Any], SourceInfo, Frame]:
    try:
        with open_source(recording.found.path, **options) as source:
            return options, source.info, next(iter(source))
    except UnusableOptions as error:
        names = list(error.names)
        if isinstance(error, ImpossibleScene):
            recording.notes.append(legible(f"Left without temperatures: {error}"))
        if "scale" in names:
            names = [*names, "offset_c"]
        return _accepted(recording, _without(options, *names))


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}
