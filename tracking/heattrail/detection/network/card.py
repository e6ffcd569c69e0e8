"""What one of our model files says about itself, as JSON in its ONNX metadata.

The graph takes `picture`, uint8 of shape (height, width, 3), and normalises it. In format 1 that is
BGR, and in format 2 the planes of `Changes`. It gives `boxes` (n, 4) as left, top, right, bottom in
that picture, `labels` (n) and `scores` (n).
"""

from __future__ import annotations

import json
from dataclasses import dataclass

from heattrail.errors import InputError

METADATA_KEY = "heattrail"
COLOUR_FORMAT, CHANGES_FORMAT = 1, 2
INPUT, OUTPUTS = "picture", ("boxes", "labels", "scores")
MIN_AREA_PX, MAX_AREA_PX = 32 * 32, 4096 * 2160  # one cell of a ResNet; 4K video


@dataclass(frozen=True, slots=True)
class ModelCard:
    classes: tuple[str | None, ...]  # by label; None for the background and for unused labels
    area_px: int  # format 1 scales all pictures to this many pixels, and format 2 the larger ones
    sees_change: bool = False

    def to_json(self) -> str:
        version = CHANGES_FORMAT if self.sees_change else COLOUR_FORMAT
        return json.dumps({"format": version, "classes": self.classes, "area_px": self.area_px})

    @classmethod
    def from_json(cls, text: str, source: str) -> ModelCard:
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        match fields:
            case {"format": int(version)} if version not in (COLOUR_FORMAT, CHANGES_FORMAT):
                raise InputError(
                    f"{source} is a model of format {version}, and this heattrail reads up to "
                    f"format {CHANGES_FORMAT}. Upgrade heattrail, or export the model again."
                )
            case {"format": int(version), "classes": list(classes), "area_px": int(area_px)} if (
                any(classes)
                and all(isinstance(name, str | None) for name in classes)
                and MIN_AREA_PX <= area_px <= MAX_AREA_PX
            ):
                return cls(tuple(classes), area_px, version == CHANGES_FORMAT)
        raise InputError(f"The description inside {source} is damaged. Export the model again.")
