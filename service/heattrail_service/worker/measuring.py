"""Measures a recording's kept boxes again, once its options or its ground have been corrected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from heattrail import Box, Frame, Ground, State, Track
from heattrail.frame import Moment
from heattrail.ground import GroundMeter
from heattrail.seeded import SeededThermometer
from heattrail.target_temperature import TargetTemperature, Thermometer
from heattrail_drivers import Shot, SourceInfo
from heattrail_service.formats.messages import TrackJson, track_json
from heattrail_service.formats.track_file import KeptFrame, TrackSummary


def as_track(kept: TrackJson, frame: int) -> Track:
    hot, velocity = kept["hot"], kept["velocity"]
    return Track(
        id=kept["id"],
        frame=frame,
        state=State(kept["state"]),
        box=Box(**kept["box"]),
        velocity_px_s=(velocity["x"], velocity["y"]),
        score=kept["score"],
        temp_mean_c=kept["temp_mean_c"],
        temp_max_c=kept["temp_max_c"],
        label=kept["label"],
        hot_px=(hot["x"], hot["y"]) if hot else None,
        saturated=kept["saturated"],
        x_m=kept["x_m"],
        y_m=kept["y_m"],
        speed_m_s=kept["speed_m_s"],
        height_m=kept["height_m"],
    )


def read_again(
    frames: Iterable[KeptFrame],
    shots: Iterator[Shot],
    drawn: Mapping[int, TrackSummary],
    *,
    faster: float,
    radiometric: bool,
) -> Iterator[KeptFrame]:
    """With the times and temperatures of `shots`, which come `faster` times as fast as before."""
    thermometers = _Thermometers(drawn)
    for kept in frames:
        if (shot := next((s for s in shots if s.index == kept.position), None)) is None:
            return  # the file has been cut short
        before, tracks = _tracks(kept), []
        readings = thermometers.step(shot.decode(), before) if radiometric else {}
        for track in before:
            reading = readings.get(track.id)
            vx, vy = track.velocity_px_s
            tracks.append(
                replace(
                    track,
                    velocity_px_s=(vx * faster, vy * faster),
                    temp_mean_c=reading.mean_c if reading else None,
                    temp_max_c=reading.max_c if reading else None,
                    hot_px=reading.hot_px if reading else None,
                    saturated=bool(reading and reading.saturated),
                )
            )
        yield kept._replace(time_s=shot.time_s, tracks=[track_json(track) for track in tracks])


class _Thermometers:
    """As in an engine, the detected tracks share one, and each drawn track has its own."""

    def __init__(self, drawn: Mapping[int, TrackSummary]) -> None:
        self._drawn, self._shared = drawn, Thermometer()
        self._own: dict[int, SeededThermometer] = {}

    def step(self, frame: Frame, tracks: list[Track]) -> dict[int, TargetTemperature | None]:
        readings = {}
        for track in tracks:
            if track.id in self._drawn:
                own = self._own.setdefault(track.id, SeededThermometer(frame.time_s))
                readings[track.id] = own.step(frame, track.box, track.state)
                if frame.index == self._drawn[track.id].last:
                    del self._own[track.id]
            elif track.state is State.TRACKING:
                readings[track.id] = self._shared.read(frame, track.id, track.box)
        self._shared.learn(frame, {track.id: track.box for track in tracks})
        return readings


def placed_again(
    frames: Iterable[KeptFrame], ground: Ground | None, info: SourceInfo
) -> Iterator[KeptFrame]:
    meter = GroundMeter(ground, fps_is_assumed=info.fps_is_assumed)
    shape = Moment(width=info.width, height=info.height, pixel_aspect=info.pixel_aspect)
    for kept in frames:
        moment = replace(shape, index=kept.position, time_s=kept.time_s)
        yield kept._replace(tracks=[track_json(meter.remeasured(t, moment)) for t in _tracks(kept)])


def _tracks(kept: KeptFrame) -> list[Track]:
    return [as_track(track, track["frame"]) for track in kept.tracks]
