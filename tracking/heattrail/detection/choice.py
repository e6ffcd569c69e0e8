"""Detectors by name, for the command line and the workers alike."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, cast

from heattrail.association import Associator
from heattrail.detection import Detector
from heattrail.errors import InputError

NETWORKS = ("faster-rcnn", "onnx")
DETECTORS = ("warm", *NETWORKS)
WARM_LIMITS = ("min_size_px", "max_size_px", "min_temp_c", "max_temp_c", "ignore")


def check_choice(name: str | None, **options: Any) -> None:
    """Refuse options that the detector would ignore, without loading anything."""
    if name is not None and name not in DETECTORS:
        raise InputError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    for option, value in options.items():
        users = ("warm",) if option in WARM_LIMITS else NETWORKS
        if value not in (None, [], ()) and name not in users:
            raise InputError(
                f"{option} is for the detector {' or '.join(users)}. Choose that, or leave it out."
            )


def open_detector(
    name: str,
    model: str | Path | None = None,
    classes: Sequence[str] | None = None,
    threads: int | None = None,
    **limits: Any,
) -> Detector:
    """`limits` are those of `warm`. Without `threads`, a network uses every core."""
    check_choice(name, model=model, classes=classes, **limits)
    if name == "warm":
        from heattrail.detection.warm import WarmDetector

        return WarmDetector(**{key: value for key, value in limits.items() if value is not None})
    from heattrail.detection.network import open_network

    threads = threads or os.cpu_count() or 1
    kind = cast(Literal["faster-rcnn", "onnx"], name)
    return open_network(kind, model, classes=classes or None, threads=threads)


def association_for(detector: str | None, rule: str | None = None) -> Associator:
    return Associator(rule or "default", blobs=detector == "warm")
