"""Warm discs on a cool ground: the simplest scenes whose truth is plain to see."""

import cv2
import numpy as np
import tifffile

from heattrail import Box, Frame, LinearCalibration

CENTIKELVIN = LinearCalibration(0.01)
RADIUS_PX = 12


def disc_celsius(discs, *, size=(320, 240), ground_c=10.0, seed=0):
    """`discs` holds (x, y, °C) or (x, y, °C, radius)."""
    width, height = size
    celsius = np.full((height, width), ground_c, np.float32)
    rows, columns = np.ogrid[:height, :width]
    for x, y, disc_c, *radius in discs:
        reach = radius[0] if radius else RADIUS_PX
        celsius[(columns + 0.5 - x) ** 2 + (rows + 0.5 - y) ** 2 <= reach**2] = disc_c
    noise = np.random.default_rng(seed).standard_normal(celsius.shape, np.float32) * 0.05
    return cv2.GaussianBlur(celsius, (0, 0), 0.6) + noise


def to_counts(celsius):
    return np.round((celsius + 273.15) * 100).astype(np.uint16)


def disc_frame(discs, index=0, time_s=None, **scene):
    counts = to_counts(disc_celsius(discs, seed=index, **scene))
    return Frame(counts, index, index / 30 if time_s is None else time_s, CENTIKELVIN)


def disc_box(x, y, radius=RADIUS_PX):
    return Box.around(x, y, 2 * radius, 2 * radius)


def walker_x(index):
    """30 px/s at 30 fps."""
    return 40 + index


def write_walk(path, frames=240):
    """A 34 °C disc that crosses at y = 120, in hundredths of a kelvin."""
    stack = [disc_frame([(walker_x(i), 120, 34)], i).pixels for i in range(frames)]
    tifffile.imwrite(path, np.stack(stack), photometric="minisblack")
    return path


def write_flicker(path):
    """A 90 °C spot that is there for three frames, and gone for three."""
    stack = [disc_frame([(32, 24, 90)] * (n < 3), n, size=(64, 48)).pixels for n in range(6)]
    tifffile.imwrite(path, np.stack(stack), photometric="minisblack")
    return path
