"""Model-made labels for the classes that a data set left out, from DETR's COCO weights."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import cv2
import torch

from heattrail import Box
from heattrail.detection import Detection
from heattrail.detection.network.picture import resized
from heattrail_tools.training.detr import Detr

TEACHER = "facebook/detr-resnet-50"
AREA_PX = 576 * 432
LEAST_SCORE = 0.3
ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
OUR_CLASS = {
    "person": "person",
    **dict.fromkeys(("car", "bus", "truck", "motorcycle"), "vehicle"),
    **dict.fromkeys(ANIMALS, "animal"),
}


def teach(pictures: Iterable[Path], cache: Path) -> dict[Path, list[Detection]]:
    """The teacher's answers are kept in `cache`, since they take minutes."""
    if not cache.exists():
        teacher = Detr(TEACHER).eval().to(memory_format=torch.channels_last)
        _keep_float32(teacher.model.bbox_predictor)
        cache.write_text(json.dumps({str(path): _ask(teacher, path) for path in pictures}))
    return {
        Path(path): [Detection(Box(*box), score, label) for box, score, label in rows]
        for path, rows in json.loads(cache.read_text()).items()
    }


def _ask(teacher: Detr, path: Path) -> list[tuple[list[float], float, str]]:
    original = cv2.imread(str(path))
    assert original is not None
    picture = resized(original, AREA_PX)
    with torch.no_grad(), torch.autocast("cpu"):
        corners, labels, scores = teacher(torch.from_numpy(picture))
    corners = corners.float() * original.shape[1] / picture.shape[1]
    return [
        ([left, top, right - left, bottom - top], score, OUR_CLASS[teacher.labels[label]])
        for (left, top, right, bottom), label, score in zip(
            corners.tolist(), labels.tolist(), scores.tolist(), strict=True
        )
        if score >= LEAST_SCORE and teacher.labels[label] in OUR_CLASS
    ]


def _keep_float32(module: torch.nn.Module) -> None:
    """bfloat16 would round a box's place to several pixels."""
    forward = torch.autocast("cpu", enabled=False)(module.forward)
    module.forward = lambda features: forward(features.float())
