"""Marks on a BGR picture."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from heattrail import State, Track
from heattrail.arrays import Array

Colour = tuple[int, int, int]

# Greens and blues, which the default palette does not hold.
_STATE_COLOURS: dict[State, Colour] = {
    State.TRACKING: (120, 255, 80),
    State.COASTING: (255, 210, 70),
    State.LOST: (190, 190, 190),
}
INK: Colour = (20, 20, 20)
_PAPER: Colour = (240, 240, 240)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def zoom(picture: Array) -> float:
    """Marks grow with large pictures, which are shown scaled down."""
    return max(1.0, float(picture.shape[1]) / 800)


def draw_tag(
    picture: Array, text: str, x: float, bottom: float, ink: Colour, paper: Colour
) -> None:
    """Text on a plate, moved into the picture if need be."""
    size = 0.42 * zoom(picture)
    (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
    width, height = width + 6, height + 6
    left = max(min(round(x), picture.shape[1] - width), 0)
    base = min(max(round(bottom), height), picture.shape[0])
    cv2.rectangle(picture, (left, base - height), (left + width - 1, base - 1), paper, -1)
    cv2.putText(picture, text, (left + 3, base - 4), _FONT, size, ink, 1, cv2.LINE_AA)


def draw_track(
    picture: Array, track: Track, trail: Sequence[tuple[float, float]], scale: int
) -> None:
    colour = _STATE_COLOURS[track.state]
    thickness = round(zoom(picture))
    if len(trail) > 1:
        points = (np.array(trail) * scale).round().astype(np.int32)
        cv2.polylines(picture, [points], False, colour, thickness, cv2.LINE_AA)
    x, y, w, h = (round(value * scale) for value in track.box)
    seen = track.state is State.TRACKING
    cv2.rectangle(picture, (x, y), (x + w, y + h), colour, thickness * (2 if seen else 1))
    heat = "" if track.temp_mean_c is None else f" {track.temp_mean_c:.1f} C"
    words = [str(track.id), track.label, None if seen and track.label else track.state.value]
    draw_tag(picture, " ".join(filter(None, words)) + heat, x - 1, y - 1, INK, colour)


def draw_scale(picture: Array, colours: Array, low_c: float, high_c: float) -> None:
    height, width = picture.shape[:2]
    margin, bar_width = round(8 * zoom(picture)), round(10 * zoom(picture))
    top, bottom, left = height // 4, height * 3 // 4, width - margin - bar_width
    if bottom - top < 20 or left < 0:
        return
    picture[top:bottom, left : left + bar_width] = cv2.resize(
        colours[::-1], (bar_width, bottom - top)
    )
    cv2.rectangle(picture, (left - 1, top - 1), (left + bar_width, bottom), _PAPER, 1)
    draw_tag(picture, f"{high_c:.1f} C", width, top - 4, _PAPER, INK)
    draw_tag(picture, f"{low_c:.1f} C", width, bottom + 3 * margin, _PAPER, INK)


def mark_stale(picture: Array) -> Array:
    """Dimmed and labelled, so that nobody takes it for the present."""
    picture //= 3
    height, width = picture.shape[:2]
    size = width / 500
    (text_width, _), _ = cv2.getTextSize("NO SIGNAL", _FONT, size, 2)
    place = ((width - text_width) // 2, height // 2)
    cv2.putText(picture, "NO SIGNAL", place, _FONT, size, _PAPER, 2, cv2.LINE_AA)
    return picture
