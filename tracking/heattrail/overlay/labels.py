"""Text on plates that keep clear of one another."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from heattrail import Box
from heattrail.arrays import Array

Colour = tuple[int, int, int]

FONT = cv2.FONT_HERSHEY_SIMPLEX
INK: Colour = (20, 20, 20)
MAX_ROWS_AWAY = 4  # further from its box, nobody could tell whose a label is


def zoom(picture: Array) -> float:
    """Marks grow with large pictures, which are shown scaled down."""
    return max(1.0, float(picture.shape[1]) / 800)


class Labels:
    """They are drawn last, so that no line crosses them, and the first have the best places."""

    def __init__(self, picture: Array) -> None:
        self._picture, self._size = picture, 0.42 * zoom(picture)
        self._wanted: list[tuple[tuple[str, ...], Box, Colour, Colour]] = []

    def add(self, wordings: tuple[str, ...], by: Box, paper: Colour, ink: Colour = INK) -> None:
        """The first wording for which there is room is drawn, and in a dense crowd none."""
        self._wanted.append((wordings, by, paper, ink))

    def draw(self) -> None:
        taken = np.zeros(self._picture.shape[:2], bool)
        for wordings, by, paper, ink in self._wanted:
            for text, left, top, width, height, is_away in self._places(wordings, by):
                plate = slice(top, top + height), slice(left, left + width)
                if taken[plate].any():
                    continue
                if is_away:
                    self._tie(taken, left + 1, top, round(by.y), paper)
                taken[plate] = True
                cv2.rectangle(self._picture, (left, top, width, height), paper, -1)
                origin = left + 3, top + height - 4
                cv2.putText(self._picture, text, origin, FONT, self._size, ink, 1, cv2.LINE_AA)
                break

    def _places(
        self, wordings: tuple[str, ...], by: Box
    ) -> Iterator[tuple[str, int, int, int, int, bool]]:
        """Above the box, below it, and then ever further up; always within the picture."""
        rows, columns = self._picture.shape[:2]
        for text in wordings:
            (width, height), _ = cv2.getTextSize(text, FONT, self._size, 1)
            width, height = width + 6, height + 6
            left = max(min(round(by.x), columns - width), 0)
            for away in range(MAX_ROWS_AWAY):
                for top in by.y - height - away * (height + 1), by.y + by.h + away * (height + 1):
                    yield (
                        text,
                        left,
                        max(min(round(top), rows - height), 0),
                        width,
                        height,
                        away > 0,
                    )

    def _tie(self, taken: Array, x: int, from_y: int, to_y: int, colour: Colour) -> None:
        """A line from a label to its box, which passes behind other labels."""
        column = slice(max(min(from_y, to_y), 0), max(from_y, to_y, 0)), slice(x, x + 1)
        self._picture[column][~taken[column]] = colour
