"""Neural detectors. Each function imports its libraries, since they are large and optional."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from heattrail import InputError
from heattrail.detection import Detector

__all__ = ["open_network"]

# These libraries would report their use to their makers. They read this when they are imported.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "1")


def open_network(
    kind: Literal["faster-rcnn", "onnx"],
    model: str | Path | None,
    *,
    classes: Sequence[str] | None = None,
    threads: int = 1,
) -> Detector:
    """`model` is a file or, only if it is a `str`, a hub name. Failures raise `InputError`."""
    if model is None and kind == "onnx":
        raise InputError(
            "The onnx detector needs a model. Give a file from `heattrail model export` or "
            "`heattrail model train`."
        )
    from heattrail.detection.network import hub, session

    return session.open_detector(hub.find_model(model), classes, threads)
