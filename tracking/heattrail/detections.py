"""A frame's detections, from the arrays that most models give."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from heattrail.arrays import Array
from heattrail.detection import Detection
from heattrail.errors import InputError
from heattrail.geometry import Box


class Detections(tuple[Detection, ...]):
    __slots__ = ()

    @classmethod
    def from_xyxy(
        cls,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        labels: Iterable[object] | None = None,
    ) -> Detections:
        """`boxes` is (n, 4): left, top, right and bottom in pixels. Scores are 1 by default."""
        corners = _numbers(boxes, "boxes")
        if corners.size == 0:
            corners = corners.reshape(0, 4)
        if corners.shape[1:] != (4,):
            raise InputError(
                f"boxes has the shape {corners.shape}. Give one row for each box, as in "
                "[[left, top, right, bottom]]."
            )
        sizes = corners[:, 2:] - corners[:, :2]
        if (sizes < 0).any():
            raise InputError(
                f"The box {corners[(sizes < 0).any(axis=1)][0].tolist()} ends before it begins. "
                "Give left, top, right and bottom, and not a width and height."
            )
        count = len(corners)
        if count and corners.max() <= 1 and sizes.max() < 1:
            raise InputError("The boxes look like fractions of the picture. Give them in pixels.")
        sureness = np.ones(count) if scores is None else _numbers(scores, "scores").ravel()
        if isinstance(labels, str):
            raise InputError(f"labels is one text. Give one for each box, as in [{labels!r}].")
        names = [None] * count if labels is None else [_name(label) for label in labels]
        for what, given in ("scores", len(sureness)), ("labels", len(names)):
            if given != count:
                raise InputError(f"There are {count} boxes and {given} {what}. Give one for each.")
        if count and not 0 <= sureness.min() <= sureness.max() <= 1:
            raise InputError("A score lies outside 0 to 1. Divide percentages by 100.")
        rows = np.hstack([corners[:, :2], sizes]).tolist()
        return cls(map(Detection, (Box(*row) for row in rows), sureness.tolist(), names))

    @classmethod
    def checked(cls, given: object) -> Detections:
        """What a caller or a detector has handed in."""
        if isinstance(given, cls):
            return given
        if isinstance(given, Iterable) and not isinstance(given, np.ndarray | str):
            detections = cls(given)
            if all(isinstance(one, Detection) and isinstance(one.box, Box) for one in detections):
                return detections
        raise InputError(
            f"This {type(given).__name__} holds no detections. Give "
            "heattrail.Detections.from_xyxy(boxes, scores, labels), or a list of "
            "heattrail.Detection(heattrail.Box(x, y, w, h), score)."
        )


def _numbers(values: ArrayLike, name: str) -> Array:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array of numbers: {error}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds NaN or infinity. Leave those detections out.")
    return numbers


def _name(label: object) -> str | None:
    """Models give class numbers as arrays' scalars, often floats."""
    value = label.item() if hasattr(label, "item") else label
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)
