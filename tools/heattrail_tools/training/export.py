"""Converting a detector that was trained elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from heattrail import Frame, InputError
from heattrail.detection.network import hub, open_network
from heattrail.detection.network.card import ModelCard
from heattrail_tools.training import faster_rcnn
from heattrail_tools.training.onnx_file import write_model

NOT_CLASSES = ("N/A", "__background__")


def export_model(source: str, path: Path, names: Sequence[str] | None, area_px: int) -> None:
    """`names` are a checkpoint's classes from label 1 on."""
    local = Path(source).expanduser()
    if local.is_dir() or (not local.exists() and hub.parse_hub_name(source)):
        from heattrail_tools.training.detr import Detr  # transformers takes seconds to import

        if names:
            raise InputError("A DETR model names its own classes. Leave out --class.")
        network = Detr(local if local.is_dir() else source)
        labels = network.labels
    else:
        if source in faster_rcnn.COCO_WEIGHTS:
            weights = faster_rcnn.download_coco_weights(source)
        elif local.is_file():
            weights = faster_rcnn.read_weights(local)
        else:
            raise InputError(
                f"There is no file {source}. Give a checkpoint, a DETR model such as "
                f"facebook/detr-resnet-50, or {' or '.join(faster_rcnn.COCO_WEIGHTS)}."
            )
        network = faster_rcnn.from_weights(weights, source)
        labels = _checkpoint_labels(len(weights[faster_rcnn.CLASS_SCORES]), names, source)
    classes = tuple(None if name in NOT_CLASSES else name for name in labels)
    write_model(network, ModelCard(classes, area_px), path)
    open_network("onnx", path).detect(Frame(np.zeros((480, 640), np.uint8)))


def _checkpoint_labels(count: int, names: Sequence[str] | None, source: str) -> Sequence[str]:
    if not names and count == len(faster_rcnn.COCO_LABELS):
        return faster_rcnn.COCO_LABELS
    if not names or len(names) != count - 1:
        raise InputError(
            f"{source} has {count - 1} classes besides the background, and does not name them. "
            "Give --class once for each, in the order of their labels."
        )
    return ("__background__", *names)
