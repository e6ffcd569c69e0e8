"""A scene in which everything changes and nobody comes."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from heattrail_drivers.sim.camera import Camera
from heattrail_drivers.sim.scene import Scene
from heattrail_drivers.sim.sensor import Drift
from heattrail_drivers.sim.setting import WIDE, in_yard, night_props
from heattrail_drivers.sim.sprite import Rect, Sprite


class Swaying:
    """A plant whose top leans by up to `reach_m` in gusts, with lulls between. It has no truth."""

    def __init__(self, rng: Generator, plant: Sprite, reach_m: float) -> None:
        self._plant, self._reach_m = plant, reach_m
        self._planes = cv2.merge([plant.signal, plant.cover])
        self._rows, self._columns = np.indices(plant.rect.shape, np.float32)
        self._height = np.linspace(1, 0, len(self._rows), dtype=np.float32)[:, None]
        self._gust_s, self._swing_s, self._flutter_s = rng.uniform((17, 1.4, 0.4), (45, 3, 0.7))
        self._phase = rng.uniform(0, math.tau)

    def sprite(self, time_s: float, camera: Camera, view: Rect) -> Sprite | None:
        turn_s = math.tau * time_s
        gust = 0.55 + 0.45 * math.sin(turn_s / self._gust_s + self._phase)
        swing = math.sin(turn_s / self._swing_s + self._phase) * self._height**2
        flutter = np.sin(turn_s / self._flutter_s + 14 * self._height) * self._height
        reach_px = gust * self._reach_m * camera.px_per_m(self._plant.depth_m)
        columns = (self._columns - reach_px * (0.8 * swing + 0.2 * flutter)).astype(np.float32)
        signal, cover = cv2.split(cv2.remap(self._planes, columns, self._rows, cv2.INTER_LINEAR))
        return replace(self._plant, signal=signal, cover=cover)

    def target(self, time_s: float, camera: Camera) -> None:
        return None


def windy(rng: Generator) -> Scene:
    """Plants sway against the sky, the house and the ground, before a camera that drifts."""
    props, side = night_props(rng, WIDE), float(rng.choice([-1, 1]))
    plants = [
        Swaying(rng, props.tree((side * rng.uniform(2, 5), 20.0), rng.uniform(5, 6)), 0.35),
        Swaying(rng, props.bush((-side * rng.uniform(3, 6), 19.0), rng.uniform(1.8, 2.4)), 0.25),
        Swaying(rng, props.bush((rng.uniform(-3, 3), 11.0), rng.uniform(1.0, 1.4)), 0.15),
    ]
    return replace(in_yard(props, plants), drift=Drift(rng))
