"""A scene as a source: played, named by a sim:// address, or seen by a camera that turns."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl

import numpy as np

from heattrail import FlirCalibration, Frame, InputError
from heattrail_drivers.options import SCENE_OPTIONS, SourceOptions
from heattrail_drivers.sim.camera import HEIGHT, WIDTH, Point
from heattrail_drivers.sim.panning import LENGTH_S, panning
from heattrail_drivers.sim.scene import Scene, Shutter, Truth
from heattrail_drivers.sim.scenes import SCENES, SWITCHES
from heattrail_drivers.sim.sensor import CALIBRATION, FPS, Sensor, warmer_counts
from heattrail_drivers.sim.stage import Stage
from heattrail_drivers.source import Shot, Source, SourceInfo

_LOWEST = {"seed": 0, "frames": 1}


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


def open_sim(url: str, options: SourceOptions) -> SimSource:
    path, _, query = url.partition("://")[2].partition("?")
    name = path.removesuffix("/")
    if name not in SCENES:
        raise InputError(f"There is no simulated scene {name!r}. Choose from {', '.join(SCENES)}.")
    switches = SWITCHES.get(name, ())
    parameters = _parameters(query, switches)
    seed = parameters.get("seed", 0)
    chosen = {switch: bool(parameters.get(switch)) for switch in switches}
    scene = SCENES[name](np.random.default_rng(seed), **chosen)
    return SimSource(replace(scene, frames=parameters.get("frames", scene.frames)), options, seed)


def _parameters(query: str, switches: tuple[str, ...]) -> dict[str, int]:
    known = [*_LOWEST, *switches]
    parameters: dict[str, int] = {}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name not in known:
            raise InputError(f"sim:// has no parameter {name!r}. Choose from {', '.join(known)}.")
        if name in parameters:
            raise InputError(f"The sim:// address sets {name} twice. Give it once.")
        if name in switches:
            if text not in ("0", "1"):
                raise InputError(f"{name} is {text!r}. Give 1 for yes or 0 for no.")
        elif not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < _LOWEST[name]:
            raise InputError(
                f"{name} is {text!r}. "
                f"Give a whole number from {_LOWEST[name]} up, of at most 18 digits."
            )
        parameters[name] = int(text)
    return parameters


class PanTiltHead:
    """Looks into the world of `sim://panning`. It keeps no state, so it has no lag of its own."""

    def __init__(self, seed: int = 0) -> None:
        self._source = SimSource(panning(np.random.default_rng(seed)), seed=seed)
        self.frames = round(LENGTH_S * FPS)

    def look(self, index: int, pan_px: float, tilt_px: float) -> tuple[Frame, Truth]:
        """The picture with the view moved right and down, and the target in its coordinates.

        An aim beyond the edge of the world rests at the end stop.
        """
        if not (math.isfinite(pan_px) and math.isfinite(tilt_px)):
            raise InputError(f"The head cannot aim at ({pan_px}, {tilt_px}). Give finite numbers.")
        aim_px = pan_px, tilt_px
        return self._source.frame(index, aim_px), self._source.truth(index, aim_px)[0]
