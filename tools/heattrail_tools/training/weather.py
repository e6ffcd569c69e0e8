"""What another day does to a thermal picture. The ranges are wide, since labels cover few days."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from heattrail.arrays import Array

INVERTED_SHARE = 0.2  # on a hot day people are cooler than the ground; some cameras are black-hot


def another_day(picture: Array, rng: Generator, inverted_share: float = INVERTED_SHARE) -> Array:
    """uint8 grey or BGR, in and out. Nothing moves, so the labels hold."""
    is_grey = picture.ndim == 2 or bool((picture == picture[..., :1]).all())
    plain = np.atleast_3d(picture)[..., 0] if is_grey else picture
    levels = _tone_curve(plain, rng).take(plain)
    if rng.random() < 0.5:  # haze, or soft focus
        levels = _blurred(levels, rng.uniform(0.4, 1.3))
    middle = float(np.median(levels[::4, ::4]))
    levels -= middle
    if rng.random() < 0.4:  # the dark halo that a sensor, or its sharpening, puts round a warm body
        levels += (levels - _blurred(levels, rng.uniform(1.5, 8))) * rng.uniform(0.2, 1.3)
    levels *= float(np.exp(rng.uniform(np.log(0.4), np.log(1.7))))
    if is_grey and rng.random() < inverted_share:
        levels, middle = -levels, 255 - middle
    height, width = plain.shape[:2]
    level = np.clip(middle + rng.uniform(-50, 50), 25, 185)
    sunshine = rng.normal(level, rng.uniform(0, 18), (4, 4)).astype(np.float32)
    noise = rng.standard_normal((height, width), np.float32) * (7 * rng.random() ** 2)
    noise += rng.standard_normal(width, np.float32) * (
        3 * rng.random() ** 4
    )  # the sensor's columns
    changed = np.atleast_3d(levels) + (cv2.resize(sunshine, (width, height)) + noise)[..., None]
    changed = changed.clip(0, 255).astype(np.uint8)
    return changed[..., 0] if picture.ndim == 2 else np.broadcast_to(changed, picture.shape).copy()


def _tone_curve(picture: Array, rng: Generator) -> Array:
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    if rng.random() < 0.3:  # automatic contrast, which brings out the background
        counts = np.bincount(picture[::3, ::3].ravel(), minlength=256)
        curve += (255 * counts.cumsum() / counts.sum() - curve) * rng.uniform(0, 0.7)
    if rng.random() < 0.1:  # other materials: what was warmest need not be
        curve += 40 * np.sin(np.linspace(0, rng.uniform(4, 9), 256) + rng.uniform(0, 7))
    return np.asarray(curve, np.float32)


def _blurred(levels: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(levels, (0, 0), sigma_px)
