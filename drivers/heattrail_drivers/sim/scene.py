"""What a scene is made of, and what is known about it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from heattrail import Box
from heattrail.arrays import Array
from heattrail_drivers.sim.camera import Camera, Point
from heattrail_drivers.sim.sensor import Drift
from heattrail_drivers.sim.sprite import PICTURE, Rect, Sprite


class Actor(Protocol):
    """Anything that changes. It keeps no state, so times may be asked for in any order."""

    def sprite(self, time_s: float, camera: Camera, view: Rect) -> Sprite | None:
        """What shows of it in `view`, if anything. What lies outside may be left out."""

    def target(self, time_s: float, camera: Camera) -> Sprite | None:
        """The whole of the part to be tracked, in view or not. None for mere scenery."""


@dataclass(frozen=True, slots=True)
class Shutter:
    """A flat-field correction."""

    frozen: range  # these frames all show the first of them
    jump_k: float  # how much higher every pixel reads afterwards


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    camera: Camera
    backdrop_c: Array  # float32; it fills `world`, behind everything else
    props: Sequence[Sprite]  # things that never change, and so are drawn once
    actors: Sequence[Actor]  # an actor's ID is its place here, counted from 1
    frames: int | None = None  # None for no end
    shutter: Shutter | None = None
    world: Rect = PICTURE  # all that the camera can turn to, in the pixels of its unturned picture
    aim_px: Callable[[float], Point] | None = None  # (right, down) by time; None never turns
    drift: Drift | None = None


@dataclass(frozen=True, slots=True)
class Truth:
    """A target's own pixels are those that it at least half fills, were nothing in its way."""

    id: int
    box: Box  # tight around its own pixels; it may reach out of the picture
    visible: float  # the share of them that is in the picture and not behind something
    temp_mean_c: float  # of its surface over them, without noise or background
