"""A perimeter at night, where a size in pixels cannot tell a fox from an intruder."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from heattrail_drivers.sim import yard
from heattrail_drivers.sim.actors import Walker
from heattrail_drivers.sim.camera import Camera, Point
from heattrail_drivers.sim.cast import anyone, varied_body
from heattrail_drivers.sim.route import Path, Waypoint, circuit
from heattrail_drivers.sim.scene import Scene
from heattrail_drivers.sim.setting import WIDE, night_props
from heattrail_drivers.sim.sketch import Sketch
from heattrail_drivers.sim.sprite import Rect, Sprite

FENCE_M, FOX_M = 45.0, 9.2


@dataclass(frozen=True, slots=True)
class Fox:
    """Seen from the side: 1.1 m from nose to tail, and 0.55 m to the tips of its ears."""

    path: Path
    fur_c: float

    def sprite(self, time_s: float, camera: Camera, view: Rect) -> Sprite:
        return self.target(time_s, camera)

    def target(self, time_s: float, camera: Camera) -> Sprite:
        x_m, depth_m, heading_rad, strides, effort = self.path(time_s)
        s = Sketch(np.random.default_rng(0), camera, (x_m, depth_m), 1.2, 0.56)
        ahead = math.copysign(1, math.sin(heading_rad))

        def shape(celsius: float, *corners: Point) -> None:
            s.polygon([(ahead * x, up) for x, up in corners], celsius)

        swing = 0.1 * effort * math.sin(2 * math.tau * strides)
        for hip, paw in (0.22, swing), (0.22, -swing), (-0.14, swing), (-0.14, -swing):
            leg = (hip - 0.04, 0.3), (hip + 0.04, 0.3), (hip + paw + 0.02, 0), (hip + paw - 0.02, 0)
            shape(self.fur_c + 2, *leg)
        shape(self.fur_c - 4, (-0.2, 0.37), (-0.42, 0.33), (-0.56, 0.2), (-0.38, 0.2), (-0.2, 0.3))
        s.oval(ahead * 0.04, 0.31, 0.56, 0.2, self.fur_c)
        head = (0.24, 0.38), (0.34, 0.46), (0.36, 0.55), (0.43, 0.45), (0.55, 0.37), (0.3, 0.29)
        shape(self.fur_c + 6, *head)
        return s.sprite()


def fence(rng: Generator) -> Scene:
    """A person paces along a far fence, and a fox trots to and fro just in front of the camera."""
    props, side = night_props(rng, WIDE), float(rng.choice([-1, 1]))

    def to_and_fro(start_m: float, depth_m: float, speed_m_s: float) -> Path:
        return circuit([Waypoint(start_m, depth_m), Waypoint(-start_m, depth_m)], speed_m_s, 0.5)

    body = varied_body(rng, anyone(rng), 2 * WIDE.px_per_m(FENCE_M))
    person = Walker(body, to_and_fro(side * 6.0, FENCE_M - 1, rng.uniform(1.2, 1.4)))
    fox = Fox(to_and_fro(-side * 6.0, FOX_M, rng.uniform(1.5, 1.8)), rng.uniform(21, 24))
    scenery = [
        props.fence((0, FENCE_M), 2.1 * WIDE.half_view_m(FENCE_M)),
        props.building((side * -14, 60.0), 12.0),
        props.tree((side * 12, 52.0), rng.uniform(6.5, 8.0)),
        props.lamp_post((side * 9, FENCE_M - 3)),
    ]
    return Scene(WIDE, yard.backdrop_c(props, FENCE_M), scenery, [person, fox])
