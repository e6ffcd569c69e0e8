"""A frame in, detections out, around any model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from heattrail.arrays import Array
from heattrail.detection import LEAST_SCORE, Detection
from heattrail.detection.network.picture import to_picture
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box

PERSON = "person"

# Corners (n, 4) as left, top, right and bottom, in shares of the picture; labels (n); scores (n).
Answer = tuple[Array, Array, Array]


class Model(Protocol):
    @property
    def classes(self) -> Sequence[str | None]:
        """By label; None for the background and for unused labels."""

    def find(self, picture: Array) -> Answer:
        """`picture` is uint8 grey or BGR, of any size."""


class NetworkDetector:
    """By default it reports people or, if the model knows none, every class."""

    def __init__(self, model: Model, classes: Sequence[str] | None = None) -> None:
        self._model = model
        knows_people = any(name and _key(name) == PERSON for name in model.classes)
        self._names = chosen_classes(model, classes or ([PERSON] if knows_people else None))
        self.labels = tuple(self._names.values())

    def detect(self, frame: Frame) -> list[Detection]:
        return to_detections(self._model.find(to_picture(frame)), frame, self._names)


def chosen_classes(model: Model, wanted: Sequence[str] | None) -> dict[int, str]:
    """Names by label: those `wanted`, in any letter case, or else all."""
    named = {label: name for label, name in enumerate(model.classes) if name}
    known = {_key(name) for name in named.values()}
    for name in wanted or ():
        if _key(name) not in known:
            raise InputError(
                f"The model has no class {name!r}. Choose from {', '.join(named.values())}."
            )
    keys = {_key(name) for name in wanted} if wanted else known
    return {label: name for label, name in named.items() if _key(name) in keys}


def to_detections(answer: Answer, frame: Frame, names: Mapping[int, str]) -> list[Detection]:
    """The best first, in sensor pixels, clipped to the frame."""
    shares, labels, scores = answer
    usable = np.isfinite(shares).all(axis=1) & (scores >= LEAST_SCORE)
    corners = shares.clip(0, 1).astype(np.float64) * np.tile((frame.width, frame.height), 2)
    rows = zip(*(each[usable].tolist() for each in (corners, labels, scores)), strict=True)
    found = [
        Detection(Box(left, top, right - left, bottom - top), min(score, 1.0), names[label])
        for (left, top, right, bottom), label, score in rows
        if label in names and left < right and top < bottom
    ]
    return sorted(found, key=lambda detection: -detection.score)


def _key(name: str) -> str:
    return name.strip().casefold()
