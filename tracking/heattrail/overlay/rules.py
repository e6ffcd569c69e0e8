"""Lines, zones and alarm areas on a BGR picture."""

from __future__ import annotations

import cv2
import numpy as np

from heattrail import Box, RuleState
from heattrail.arrays import Array
from heattrail.overlay.labels import INK, Colour, Labels, zoom
from heattrail.rules import Line, Zone

_IDLE: Colour = (235, 235, 235)
_OCCUPIED: Colour = (90, 230, 255)
_ALARM: Colour = (90, 90, 255)
ARROW_PX = 16


def draw_rule(picture: Array, labels: Labels, state: RuleState, scale: int) -> None:
    rule, points = state.rule, np.array(state.points) * scale
    colour = _ALARM if state.alarm_on else _OCCUPIED if state.track_ids else _IDLE
    thickness, is_closed = round(zoom(picture)), not isinstance(rule, Line)
    corners = points.round().astype(np.int32)
    # The dark edge keeps it visible on a bright background.
    cv2.polylines(picture, [corners], is_closed, INK, thickness + 2)
    cv2.polylines(picture, [corners], is_closed, colour, thickness, cv2.LINE_AA)
    text = rule.name
    if isinstance(rule, Line):
        _draw_arrows(picture, labels, rule, points, thickness)
    elif isinstance(rule, Zone):
        text += f" {len(state.track_ids)}"
    elif state.temp_c is not None:
        text += f" {state.temp_c:.1f} C" + (" ALARM" if state.alarm_on else "")
    x, y = min(points.tolist(), key=lambda point: (point[1], point[0]))
    labels.add((text, rule.name), Box(x, y - 2, 0, 4), colour)


def _draw_arrows(picture: Array, labels: Labels, rule: Line, points: Array, thickness: int) -> None:
    """From the middle of the longest stretch, to each side that counts."""
    steps = np.diff(points, axis=0)
    longest = np.hypot(*steps.T).argmax()
    (dx, dy), middle = steps[longest], points[longest] + steps[longest] / 2
    right = np.array([-dy, dx]) / np.hypot(dx, dy) * ARROW_PX * zoom(picture)
    for side, tip in ("right", middle + right), ("left", middle - right):
        if rule.direction in (None, side):
            start, end = ((round(x), round(y)) for x, y in (middle, tip))
            cv2.arrowedLine(picture, start, end, _IDLE, thickness, cv2.LINE_AA, tipLength=0.4)
            if name := rule.name_of(side):
                labels.add((name,), Box(end[0] - ARROW_PX / 2, end[1] - 5, 0, 10), _IDLE)
