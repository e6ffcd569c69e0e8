"""Boxes in sensor pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from heattrail.arrays import Region

Point = tuple[float, float]
Size = tuple[int, int]  # a picture's width and height


@dataclass(frozen=True, slots=True)
class Box:
    """Measured from the picture's top-left corner: pixel (0, 0) is the box (0, 0, 1, 1)."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, centre_x: float, centre_y: float, w: float, h: float) -> Box:
        return cls(float(centre_x - w / 2), float(centre_y - h / 2), float(w), float(h))

    @classmethod
    def enclosing(cls, boxes: Sequence[Box]) -> Box:
        left, top = min(box.x for box in boxes), min(box.y for box in boxes)
        right, bottom = max(box.x + box.w for box in boxes), max(box.y + box.h for box in boxes)
        return cls(left, top, right - left, bottom - top)

    def __iter__(self) -> Iterator[float]:
        return iter((self.x, self.y, self.w, self.h))

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.x + self.w, self.y + self.h

    @property
    def area(self) -> float:
        return self.w * self.h

    def moved(self, dx: float, dy: float) -> Box:
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def grown(self, margin_x: float, margin_y: float) -> Box:
        return Box(
            self.x - margin_x, self.y - margin_y, self.w + 2 * margin_x, self.h + 2 * margin_y
        )

    def intersection(self, other: Box) -> Box:
        """The shared part, with a side of 0 where there is none."""
        left, top = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.w, other.x + other.w)
        bottom = min(self.y + self.h, other.y + other.h)
        return Box(left, top, max(0.0, right - left), max(0.0, bottom - top))

    def clipped(self, width: int, height: int) -> Box:
        return self.intersection(Box(0.0, 0.0, float(width), float(height)))

    def share_inside(self, width: int, height: int) -> float:
        return self.clipped(width, height).area / self.area

    def iou(self, other: Box) -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared > 0 else 0.0

    def region(self, width: int, height: int) -> Region:
        """The pixels of a picture whose centres lie in this box; there may be none."""
        return _span(self.y, self.h, height), _span(self.x, self.w, width)


def _span(start: float, length: float, limit: int) -> slice:
    first = min(max(math.ceil(start - 0.5), 0), limit)
    return slice(first, min(max(math.ceil(start + length - 0.5), first), limit))
