"""Neural detectors. ONNX Runtime is imported only when one is opened, since it is large."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from heattrail.detection.network import hub
from heattrail.detection.network.detector import Model, NetworkDetector
from heattrail.errors import InputError

__all__ = ["BUILT_IN", "open_model", "open_network"]

BUILT_IN = Path(__file__).with_name("thermal.onnx")

# These libraries would report their use to their makers. They read this when they are imported.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "1")


def open_network(
    kind: str,
    model: str | Path | None = None,
    *,
    classes: Sequence[str] | None = None,
    threads: int = 1,
) -> NetworkDetector:
    """`kind` is `faster-rcnn` or `onnx`. `model` is a file or, only if it is a `str`, a hub name.

    Failures raise `InputError`.
    """
    if model is None and kind == "onnx":
        raise InputError(
            "The onnx detector needs a model. Give an Ultralytics export, or a file from "
            "`heattrail model export` or `heattrail model train`."
        )
    return NetworkDetector(open_model(model, threads), classes)


def open_model(model: str | Path | None, threads: int) -> Model:
    """None is the built-in network."""
    from heattrail.detection.network.models import recognise
    from heattrail.detection.network.session import Session

    path = BUILT_IN if model is None else hub.find_model(model)
    return recognise(Session(path, threads, trusted=model is None))
