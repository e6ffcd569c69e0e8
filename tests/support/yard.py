"""Three people who walk in circles, under a camera whose mounting is known."""

import math

import numpy as np
import tifffile

from heattrail import Ground
from support.discs import to_counts
from support.service import wait_for

SIZE, FPS, EMPTY_FRAMES, WALK_S = (320, 240), 5, 5, 14
MOUNTING = {"height_m": 6, "tilt_deg": 25, "hfov_deg": 50}
VIEW = Ground(**MOUNTING).view(SIZE)
CIRCLES = [(-1.5, 10.5), (2.5, 15), (-4, 21)]  # their middles, from the camera's foot
RADIUS_M, SPEED_M_S = 1.6, 1.2
PLACES = [(-3, 9), (3, 9), (7, 22), (-7, 22), (1, 14)]


def ground_points(shift_m=(0, 0)):
    return [[*VIEW.to_picture(x, y), x + shift_m[0], y + shift_m[1]] for x, y in PLACES]


def write_yard(path):
    """In hundredths of a kelvin."""
    rng, stack = np.random.default_rng(0), []
    for index in range(EMPTY_FRAMES + WALK_S * FPS):
        celsius = 10 + 0.05 * rng.standard_normal(SIZE[::-1], np.float32)
        for number, (x_m, y_m) in enumerate(CIRCLES * (index >= EMPTY_FRAMES)):
            turn = number + index / FPS * SPEED_M_S / RADIUS_M
            place = x_m + RADIUS_M * math.cos(turn), y_m + RADIUS_M * math.sin(turn)
            (x, foot), (_, top) = VIEW.to_picture(*place), VIEW.to_picture(*place, 1.7)
            half = (foot - top) / 5
            celsius[round(top) : round(foot), round(x - half) : round(x + half)] += 18
        stack.append(to_counts(celsius))
    tifffile.imwrite(path, np.stack(stack), photometric="minisblack")
    return path


def add_yard(service, name, **fields):
    if not (path := service.media / "yard.tiff").exists():
        write_yard(path)
    options = {"fps": FPS, "scale": 0.01, "detector": "warm", "paused": True}
    return service.add(name, path.name, **options | fields)


def step_through(service, name, frames=EMPTY_FRAMES + WALK_S * FPS):
    """Playing would drop frames on a busy machine."""
    for position in range(1, frames):
        service.call("PATCH", f"/streams/{name}", {"step": True})
        wait_for(lambda at=position: service.stream(name)["position"] == at)
