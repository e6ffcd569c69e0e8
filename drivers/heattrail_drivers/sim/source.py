"""A scene, played as a recording."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from heattrail import FlirCalibration, Frame, InputError
from heattrail_drivers.options import SCENE_OPTIONS, SourceOptions
from heattrail_drivers.sim.camera import HEIGHT, WIDTH, Point
from heattrail_drivers.sim.scene import Scene, Shutter, Truth
from heattrail_drivers.sim.sensor import CALIBRATION, FPS, Sensor, warmer_counts
from heattrail_drivers.sim.stage import Stage
from heattrail_drivers.source import Shot, Source, SourceInfo


class SimSource(Source):
    """Each frame is a pure function of the scene, the sensor's `seed` and the frame's index.

    As with a recording, options change how counts and times are read, never the counts.
    """

    def __init__(self, scene: Scene, options: SourceOptions | None = None, seed: int = 0) -> None:
        options = options or SourceOptions()
        self._calibration = _calibration(options)
        self._frames = scene.frames
        self._aim_px = scene.aim_px or (lambda _: (0.0, 0.0))
        self._stage = Stage(scene)
        self._sensor = Sensor(seed)
        self._shutter = scene.shutter or Shutter(range(0), jump_k=0.0)
        self._drift = scene.drift
        self._jumped = warmer_counts(self._shutter.jump_k)
        self.info = SourceInfo(
            WIDTH,
            HEIGHT,
            options.fps or FPS,
            radiometric=True,
            camera="heattrail simulator",
            range_c=self._calibration.range_c,
        )

    def shots(self, start: int = 0) -> Iterator[Shot]:
        for index in itertools.count(start) if self._frames is None else range(start, self._frames):
            yield Shot(index, index / self.info.fps, partial(self.frame, index))

    def count_frames(self) -> int | None:
        return self._frames

    def frame(self, index: int, aim_px: Point | None = None) -> Frame:
        """`aim_px` turns the camera by (right, down), in place of the scene's own moves."""
        shown = self._shown(index)
        signal = self._stage.render(shown / FPS, aim_px or self._aim_px(shown / FPS))
        if self._shutter.jump_k and index >= self._shutter.frozen.stop:
            signal = self._jumped.take(signal, mode="clip")
        if self._drift:
            signal += self._drift.error_counts(shown)
        counts = self._sensor.read(signal, shown)
        return Frame(counts, index, index / self.info.fps, self._calibration)

    def truth(self, index: int, aim_px: Point | None = None) -> list[Truth]:
        """Everyone in the scene, seen or not. The first entry, with ID 1, is its target."""
        time_s = self._shown(index) / FPS
        return self._stage.truth(time_s, aim_px or self._aim_px(time_s))

    def _shown(self, index: int) -> int:
        """The frame whose picture shows at `index`."""
        if index < 0 or (self._frames is not None and index >= self._frames):
            last = "up" if self._frames is None else f"to {self._frames - 1}"
            raise InputError(f"The scene has no frame {index}. Give a frame from 0 {last}.")
        if index in self._shutter.frozen:
            return self._shutter.frozen.start
        return self._drift.shown(index) if self._drift else index


def _calibration(options: SourceOptions) -> FlirCalibration:
    for name in options.radiometry:
        if name not in SCENE_OPTIONS:
            raise InputError(f"A simulated scene has its own calibration. Remove {name}.")
    return replace(CALIBRATION, **options.radiometry)
