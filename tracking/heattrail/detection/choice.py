"""Detectors by name, for the library, the command line and the workers alike."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heattrail.detection import Detector
from heattrail.detection.network import open_model, open_network
from heattrail.detection.thermal import ThermalDetector
from heattrail.detection.warm import WarmDetector
from heattrail.errors import InputError

DETECTORS = ("thermal", "warm", "faster-rcnn", "onnx")
NETWORKS = ("thermal", "faster-rcnn", "onnx")
WARM_OPTIONS = ("min_size_px", "max_size_px", "min_temp_c", "max_temp_c", "ignore", "sensitivity")


def check_choice(name: str | None, **options: Any) -> None:
    """Refuse options that the detector would ignore, without loading anything."""
    if name is not None and name not in DETECTORS:
        raise InputError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    for option, value in options.items():
        users = ("warm",) if option in WARM_OPTIONS else NETWORKS
        if value not in (None, [], ()) and name not in users:
            raise InputError(
                f"{option} is for the detector {' or '.join(users)}. Choose that, or leave it out."
            )


def open_detector(
    name: str,
    model: str | Path | None = None,
    classes: Sequence[str] | None = None,
    threads: int | None = None,
    every_frame: bool = False,
    **options: Any,
) -> Detector:
    """`options` are those of `warm`. Without `threads`, a network uses every core.

    `thermal` skips frames that come close together, unless `every_frame` is set.
    """
    check_choice(name, model=model, classes=classes, **options)
    if name == "warm":
        return WarmDetector(**{key: value for key, value in options.items() if value is not None})
    threads = threads or os.cpu_count() or 1
    if name == "thermal":
        return ThermalDetector(open_model(model, threads), classes, every_frame)
    return open_network(name, model, classes=classes, threads=threads)
