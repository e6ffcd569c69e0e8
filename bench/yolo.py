"""Our boxes from Ultralytics' exports, beside that package's own from the same files.

It needs PyTorch and `pip install ultralytics`, which is under the AGPL and no part of heattrail.
Name `.pt` files to check those. Otherwise the networks have random weights.
"""

from __future__ import annotations

import os

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}

import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from ultralytics import YOLO

from common import DATA, print_table
from heattrail import Frame
from heattrail.arrays import Array
from heattrail.detection import LEAST_SCORE
from heattrail.detection.network import open_network

EXPORTS: list[tuple[str, dict[str, Any]]] = [
    ("yolo11n", {}),
    ("yolo11n", {"dynamic": True}),
    ("yolo11n", {"imgsz": (192, 320)}),
    ("yolo11n", {"nms": True, "conf": LEAST_SCORE}),
    ("yolo11n-seg", {}),
    ("yolo26n", {"nms": False}),
]


def untrained(name: str, pictures: list[Array]) -> YOLO:
    """With its layers scaled to these pictures, so that it finds a hundred things in each."""
    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
        elif getattr(module, "out_channels", 0) == 80 and module.bias is not None:  # the classes
            module.weight.data.normal_(0, 0.15)
            module.bias.data.fill_(-7)
    batch = np.stack([cv2.resize(each, (320, 320)) for each in pictures]) / np.float32(255)
    with torch.no_grad():
        model.model.train()(torch.from_numpy(batch).permute(0, 3, 1, 2))
    return model


def compare(model: YOLO, options: dict[str, Any], pictures: list[Array]) -> list[object]:
    path = model.export(**{"format": "onnx", "imgsz": 320, "simplify": False} | options)
    peer = YOLO(path, task=model.task)
    ours = open_network("onnx", Path(path), classes=list(peer.names.values()))
    counts, worst_px = np.zeros(2, int), 0.0
    for picture in pictures:
        boxes = peer(picture, conf=LEAST_SCORE, imgsz=options.get("imgsz", 320))[0].boxes
        found = ours.detect(Frame(picture))
        counts[0] += len(found)
        for corners, label in zip(boxes.xyxy.numpy(), boxes.cls.tolist(), strict=True):
            if (corners[2:] > corners[:2]).all():  # we drop those that lie in the padding
                same = [each.box for each in found if each.label == peer.names[int(label)]]
                own = np.array([box.xyxy for box in same]).reshape(-1, 4)
                worst_px = max(worst_px, np.abs(own - corners).max(axis=1).min(initial=np.inf))
                counts[1] += 1
    return [*counts, f"{worst_px:.3f}"]


def main() -> None:
    paths = [next((DATA / "single" / name).rglob("*.jpg")) for name in ("otb_woman", "otb_car4")]
    wide = [np.asarray(cv2.imread(str(path))) for path in paths]
    pictures = [*wide, np.ascontiguousarray(wide[0][:, 50:187])]
    given: list[tuple[str, dict[str, Any]]]
    given = [(str(Path(name).resolve()), {}) for name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # an export is written to the working folder
        rows = (
            [
                name,
                options,
                *compare(YOLO(name) if given else untrained(name, pictures), options, pictures),
            ]
            for name, options in given or EXPORTS
        )
        print_table(["Model", "Export", "Our boxes", "Theirs", "Largest difference, px"], rows)


if __name__ == "__main__":
    main()
