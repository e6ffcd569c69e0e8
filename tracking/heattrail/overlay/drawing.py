"""Marks on a BGR picture."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from heattrail import Box, State, Track
from heattrail.arrays import Array
from heattrail.overlay.labels import FONT, INK, Colour, Labels, zoom

# Greens and blues, which the default palette does not hold.
_STATE_COLOURS: dict[State, Colour] = {
    State.TRACKING: (120, 255, 80),
    State.COASTING: (255, 210, 70),
    State.LOST: (190, 190, 190),
}
_PAPER: Colour = (240, 240, 240)


def draw_track(
    picture: Array, labels: Labels, track: Track, trail: Sequence[tuple[float, float]], scale: int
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
    tall = "" if track.height_m is None else f" {track.height_m:.1f} m"
    wordings = " ".join(filter(None, words)) + tall + heat, str(track.id)
    labels.add(wordings, Box(x - 1, y - 1, w + 2, h + 3), colour)


def draw_scale(picture: Array, labels: Labels, colours: Array, low_c: float, high_c: float) -> None:
    height, width = picture.shape[:2]
    margin, bar_width = round(8 * zoom(picture)), round(10 * zoom(picture))
    top, bottom, left = height // 4, height * 3 // 4, width - margin - bar_width
    if bottom - top < 20 or left < 0:
        return
    picture[top:bottom, left : left + bar_width] = cv2.resize(
        colours[::-1], (bar_width, bottom - top)
    )
    cv2.rectangle(picture, (left - 1, top - 1), (left + bar_width, bottom), _PAPER, 1)
    for temp_c, above in (high_c, top - 4), (low_c, bottom + 3 * margin):
        labels.add((f"{temp_c:.1f} C",), Box(width, above, 0, 0), INK, _PAPER)


def mark_stale(picture: Array) -> Array:
    """Dimmed and labelled, so that nobody takes it for the present."""
    picture //= 3
    height, width = picture.shape[:2]
    size = width / 500
    (text_width, _), _ = cv2.getTextSize("NO SIGNAL", FONT, size, 2)
    place = ((width - text_width) // 2, height // 2)
    cv2.putText(picture, "NO SIGNAL", place, FONT, size, _PAPER, 2, cv2.LINE_AA)
    return picture
