"""The scenes that `sim://` names."""

from __future__ import annotations

from collections.abc import Callable

from numpy.random import Generator

from heattrail_drivers.sim import encounters, losses
from heattrail_drivers.sim.actors import Sliding, Walker
from heattrail_drivers.sim.body import Look
from heattrail_drivers.sim.cast import (
    BAREHEADED,
    IN_JACKET,
    IN_JUMPER,
    IN_PARKA,
    IN_SHIRT,
    stroll,
    varied_body,
)
from heattrail_drivers.sim.fence import fence
from heattrail_drivers.sim.panning import panning
from heattrail_drivers.sim.route import Path, Waypoint, circuit
from heattrail_drivers.sim.scene import Scene
from heattrail_drivers.sim.setting import LONG, WIDE, in_yard, night_props
from heattrail_drivers.sim.wind import windy


def walkers(rng: Generator) -> Scene:
    """Four people stroll and cross for ever. Each has a band of depth, so they never collide."""
    side = float(rng.choice([-1, 1]))
    people = [
        Walker(varied_body(rng, look, WIDE.px_per_m(near_m)), stroll(rng, side * start, near_m))
        for look, start, near_m in (
            (IN_SHIRT, -0.55, 9.0),
            (IN_PARKA, 0.7, 11.6),
            (IN_JUMPER, 0.25, 14.2),
            (IN_JACKET, -0.15, 16.8),
        )
    ]
    return in_yard(night_props(rng, WIDE), people)


def contrast(rng: Generator) -> Scene:
    """A hot tanker pulls in behind the target, stays, and from 12 s on backs out and returns."""
    props, arrival_s = night_props(rng, LONG), rng.uniform(4.5, 5.5)

    def shift_m(time_s: float) -> float:
        return 9 * min(max(abs(time_s % 20 - 10) - (10 - arrival_s), 0) / (arrival_s - 1), 1) ** 2

    tanker = Sliding(props.tanker((rng.uniform(1.2, 1.8), 40.0)), shift_m)
    # Mostly across the view, so that a change of size does not blur what the scene is about.
    path = _wander(rng, (-1.2, 14.2), (1.1, 13.4, 0.7), (-1.1, 12.7, 0.7), (1.1, 12.0))
    return in_yard(props, [_head(rng, path), tanker], frames=300)


def clutter(rng: Generator) -> Scene:
    """Behind the target's head are fans as warm as a face, and two other people."""
    props = night_props(rng, LONG)
    fans = [
        props.condenser(
            (x_m + rng.uniform(-0.15, 0.15), 27.0), rng.uniform(1.2, 1.6), rng.uniform(28, 32)
        )
        for x_m in (-1.1, 0.2, 1.5, 2.7)
    ]
    people = [
        _head(rng, _wander(rng, (-1.35, 15.5), (1.2, 14.0), (-1.0, 12.2), (1.0, 10.6))),
        _head(rng, _wander(rng, (1.7, 18.0), (-1.7, 17.2), (-0.5, 19.0)), IN_JUMPER, 150),
        _head(rng, _wander(rng, (0.2, 23.0), (2.2, 21.0), (-2.0, 20.5)), IN_JACKET, 125),
    ]
    return in_yard(props, people, fans, frames=300)


def turning(rng: Generator) -> Scene:
    """The target walks up, turns its back, walks off and turns to face the camera again."""
    path = _wander(rng, (-0.6, 14.0), (-0.3, 11.8, 0.8), (0.9, 14.2, 0.8), (0.4, 10.5))
    return in_yard(night_props(rng, LONG), [_head(rng, path)], frames=300)


def size(rng: Generator) -> Scene:
    """The target walks up to the camera, and its head more than doubles in width."""
    far, near = Waypoint(rng.uniform(-1, 1), 20.0), Waypoint(rng.uniform(-0.3, 0.3), 8.0, 3.0)
    middle = Waypoint(rng.uniform(-0.5, 0.5), 13.0)
    path = circuit([far, middle, near], rng.uniform(1.1, 1.14), start_s=1.0)
    return in_yard(night_props(rng, LONG), [_head(rng, path, px_per_m=240)], frames=300)


# Each takes a random generator, and its own switches by name.
SCENES: dict[str, Callable[..., Scene]] = {
    "walkers": walkers,
    "contrast": contrast,
    "clutter": clutter,
    "turning": turning,
    "size": size,
    "occlusion": losses.occlusion,
    "decoy": losses.decoy,
    "return": losses.leave_and_return,
    "shutter": losses.shutter,
    "panning": panning,
    "crossing": encounters.crossing,
    "meeting": encounters.meeting,
    "windy": windy,
    "fence": fence,
}
SWITCHES = {"meeting": ("through", "alike")}


def _head(rng: Generator, path: Path, look: Look = BAREHEADED, px_per_m: float = 220) -> Walker:
    return Walker(varied_body(rng, look, px_per_m), path, track_head=True)


def _wander(rng: Generator, *stops: tuple[float, ...]) -> Path:
    """A slow walk that passes near each (x, depth) or (x, depth, pause)."""
    waypoints = [
        Waypoint(x_m + rng.uniform(-0.12, 0.12), depth_m + rng.uniform(-0.3, 0.3), *pause_s)
        for x_m, depth_m, *pause_s in stops
    ]
    return circuit(waypoints, rng.uniform(0.7, 0.85), start_s=0.5)
