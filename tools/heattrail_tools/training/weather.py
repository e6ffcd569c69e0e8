"""What another day does to a thermal picture. The ranges are wide, since labels cover few days."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from heattrail.arrays import Array

INVERTED_SHARE = 0.15  # on a hot day people are cooler than the ground; some cameras are black-hot


def another_day(picture: Array, rng: Generator) -> Array:
    """uint8 BGR in and out. Nothing moves, so the labels hold."""
    is_grey = bool((picture == picture[..., :1]).all())
    plain = picture[..., 0] if is_grey else picture
    levels = plain.astype(np.float32)
    if rng.random() < 0.3:  # automatic contrast, which brings out the background
        shares = np.bincount(plain.ravel(), minlength=256).cumsum() / plain.size
        levels += (255 * shares[plain] - levels) * rng.uniform(0, 0.5)
    if rng.random() < 0.5:  # haze, or soft focus
        levels = _blurred(levels, rng.uniform(0.4, 1.4))
    middle = float(np.median(levels))
    levels -= middle
    if rng.random() < 0.5:  # the dark halo that a ferroelectric sensor puts round a warm body
        levels += (levels - _blurred(levels, rng.uniform(3, 10))) * rng.uniform(0.3, 1.5)
    levels *= np.exp(rng.uniform(np.log(0.5), np.log(2.2)))
    if is_grey and rng.random() < INVERTED_SHARE:
        levels = -levels
    levels += np.clip(middle + rng.uniform(-40, 70), 20, 220)
    levels = 255 * (levels.clip(0, 255) / 255) ** np.exp(rng.uniform(-0.4, 0.4))
    height, width = plain.shape[:2]
    sunshine = cv2.resize(rng.normal(0, rng.uniform(0, 20), (4, 4)), (width, height))
    noise = rng.normal(0, rng.uniform(0, 8), (height, width))
    changed = (np.atleast_3d(levels) + (sunshine + noise)[..., None]).clip(0, 255).astype(np.uint8)
    return np.broadcast_to(changed, picture.shape).copy()


def _blurred(levels: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(levels, (0, 0), sigma_px)
