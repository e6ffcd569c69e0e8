"""The detector that the user chose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from heattrail.detection import Detector
from heattrail.detection.choice import check_choice, open_detector


@dataclass(frozen=True, slots=True)
class ChosenDetector:
    name: str
    options: dict[str, Any]  # those of `open_detector`

    def open(self, *, every_frame: bool = False) -> Detector:
        """A fresh one, since a detector may remember the frames that it has seen."""
        return open_detector(self.name, every_frame=every_frame, **self.options)


def choose_detector(given: dict[str, Any]) -> ChosenDetector | None:
    options = dict(given)
    name = options.pop("detector", None)
    # With a COCO file, `classes` also picks the labels that `warm` is scored against.
    check_choice(name, **(options | {"classes": None} if name else options))
    return ChosenDetector(name, options) if name else None
