"""False colour back to grey."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from heattrail.arrays import Array

# A rainbow is darker at red than at yellow, so its brightness would turn a body into rings. The
# brightness of the others would do, but they are listed so as not to be taken for a rainbow.
OPENCV_PALETTES = (
    cv2.COLORMAP_JET,
    cv2.COLORMAP_TURBO,
    cv2.COLORMAP_RAINBOW,
    cv2.COLORMAP_HOT,
    cv2.COLORMAP_INFERNO,
    cv2.COLORMAP_PLASMA,
)
CAMERA_PALETTES = (  # RGB, evenly spaced from cold to hot
    "000000 000050 0030b0 0068e8 008c20 78c800 f0e800 ff7800 f00000 ff8888 ffffff",  # rainbow
    "000000 d000d0 0000a0 00e0e0 006000 e0e000 a00000 ff6060 ffffff",  # rainbow, high contrast
    "000000 20008c 9000a0 dc3c50 f58200 ffc814 ffffff",  # iron
)
LEVELS = 128
BITS = 5  # of each colour, in the tables
SAMPLES_A_SIDE = 40
LEAST_CHROMA = 40.0  # on average; a photograph has less
MOST_MISFIT = 32.0  # the mean distance from the palette, which compression and captions add to


def to_grey(picture: Array) -> Array:
    """uint8 grey, from uint8 grey or BGR."""
    if picture.ndim == 2:
        return picture
    if (palette := find_palette(picture)) is None:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    return without_palette(picture, palette)


def find_palette(picture: Array) -> int | None:
    """The number of the palette in which a BGR picture is drawn. A photograph has none."""
    sample = cv2.resize(picture, (SAMPLES_A_SIDE,) * 2, interpolation=cv2.INTER_NEAREST)
    if np.ptp(sample, axis=2).mean() < LEAST_CHROMA:
        return None
    misfit = _tables()[1][:, _cells(sample).ravel()].mean(axis=1)
    return int(misfit.argmin()) if misfit.min() <= MOST_MISFIT else None


def without_palette(picture: Array, palette: int) -> Array:
    return np.asarray(_tables()[0][palette].take(_cells(picture)))


def _cells(picture: Array) -> Array:
    blue, green, red = (plane.astype(np.uint16) for plane in cv2.split(picture >> (8 - BITS)))
    return np.asarray((blue << BITS | green) << BITS | red)


@cache
def _tables() -> tuple[Array, Array]:
    """For each palette and each colour: the grey that it stands for, and how far off it is."""
    side = (np.arange(2**BITS, dtype=np.float32) + 0.5) * 2 ** (8 - BITS)
    colours = np.stack(np.meshgrid(side, side, side, indexing="ij"), axis=-1).reshape(-1, 3)
    greys = np.linspace(0, 255, LEVELS).astype(np.uint8)
    ramps = [cv2.applyColorMap(greys, each).reshape(-1, 3) for each in OPENCV_PALETTES]
    levels, misfits = [], []
    for ramp in (*ramps, *map(_ramp, CAMERA_PALETTES)):
        misfit, nearest = cv2.batchDistance(colours, ramp.astype(np.float32), -1, K=1)
        levels.append(greys[nearest[:, 0].astype(int)])
        misfits.append(misfit[:, 0])
    return np.stack(levels), np.stack(misfits)


def _ramp(stops: str) -> Array:
    bgr = np.frombuffer(bytes.fromhex(stops), np.uint8).reshape(-1, 3)[:, ::-1]
    places = np.linspace(0, len(bgr) - 1, LEVELS)
    return np.column_stack([np.interp(places, np.arange(len(bgr)), each) for each in bgr.T])
