"""Ultralytics' ONNX exports, as they come."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection import LEAST_SCORE
from heattrail.detection.network.card import MAX_AREA_PX
from heattrail.detection.network.detector import Answer
from heattrail.detection.network.picture import as_bgr
from heattrail.detection.network.session import Session

# The package's own defaults, so that a model gives the boxes that its maker saw.
PADDING_GREY, SAME_IOU, MOST_BOXES = 114, 0.7, 300
TASKS = ("detect", "segment", "pose")  # the other two put their extras after the box and its class
PIXEL_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
END_TO_END_COLUMNS = 6  # left, top, right, bottom, score, label


class YoloModel:
    def __init__(self, session: Session) -> None:
        self._session = session
        match self._stated("names"):
            case dict(names) if names and set(names) == set(range(len(names))):
                self.classes: Sequence[str | None] = [str(names[n]) for n in range(len(names))]
            case _:
                raise session.refusal("has class names that are not numbered from 0")
        self._task = session.metadata.get("task", "detect")
        if self._task not in TASKS:
            raise session.refusal(
                f"is for the task {self._task[:40]!r}, which gives no upright boxes"
            )
        if "RTDETR" in session.metadata.get("head", ""):
            raise session.refusal("is an RT-DETR model")
        arguments = self._stated("args")
        with_nms = isinstance(arguments, dict) and arguments.get("nms") is True
        self._end_to_end = with_nms or self._stated("end2end") is True
        self._read_input()
        self.find(np.zeros((self._height, self._width), np.uint8))  # an unknown output shows now

    def find(self, picture: Array) -> Answer:
        planes, origin, size = self._letterboxed(picture)
        rows = self._session.run(planes)[0].astype(np.float32)
        corners, labels, scores = self._decoded(rows)
        return (corners - np.tile(origin, 2)) / np.tile(size, 2), labels, scores

    def _stated(self, key: str) -> Any:
        """The exporter writes each value as a Python literal."""
        try:
            return ast.literal_eval(self._session.metadata.get(key, "None"))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None

    def _read_input(self) -> None:
        match [(each.type, each.shape) for each in self._session.inputs]:
            case [(kind, [batch, 1 | 3 as channels, *size])] if kind in PIXEL_TYPES:
                self._pixel_type, self._channels = PIXEL_TYPES[kind], channels
            case _:
                raise self._session.refusal("does not take one picture of 1 or 3 planes")
        if isinstance(batch, int) and batch != 1:
            raise self._session.refusal(f"was exported with batch={batch}, and needs batch=1")
        self._is_dynamic = not all(isinstance(side, int) for side in size)
        match self._stated("imgsz") if self._is_dynamic else size, self._stated("stride") or 32:
            case [int(height), int(width)], int(stride) if (
                0 < stride <= min(height, width) and height * width <= MAX_AREA_PX
            ):
                self._height, self._width, self._stride = height, width, stride
            case _:
                raise self._session.refusal("states no usable picture size")

    def _letterboxed(self, picture: Array) -> tuple[Array, Array, Array]:
        """The input, and where the picture lies in it."""
        room = np.array([self._width, self._height])
        own = np.array(picture.shape[1::-1])
        size = np.maximum((own * (room / own).min()).round().astype(int), 1)
        spare = (room - size) % self._stride if self._is_dynamic else room - size
        (left, top), (right, bottom) = spare // 2, spare - spare // 2
        fitted = cv2.resize(as_bgr(picture), size)
        fitted = cv2.cvtColor(
            fitted, cv2.COLOR_BGR2RGB if self._channels == 3 else cv2.COLOR_BGR2GRAY
        )
        margins = (top, bottom), (left, right), (0, 0)
        padded = np.pad(np.atleast_3d(fitted), margins, constant_values=PADDING_GREY)
        planes = padded.transpose(2, 0, 1)[None] / np.float32(255)
        return np.ascontiguousarray(planes, self._pixel_type), spare // 2, size

    def _decoded(self, output: Array) -> Answer:
        count, has_extras = len(self.classes), self._task != "detect"
        match output.shape:
            case (1, rows, _) if not self._end_to_end and (
                rows == 4 + count or (has_extras and rows > 4 + count)
            ):
                return _suppressed(output[0, :4].T, output[0, 4 : 4 + count].T)
            case (1, _, columns) if columns == END_TO_END_COLUMNS or (
                has_extras and columns > END_TO_END_COLUMNS
            ):
                return output[0, :, :4], output[0, :, 5].astype(int), output[0, :, 4]
        raise self._session.refusal(
            f"gives neither (1, {4 + count}, n) for its {count} classes nor (1, n, 6)"
        )


def _suppressed(centred: Array, class_scores: Array) -> Answer:
    """The classic output has a box for each cell. Of those on one target, the best stays."""
    likely = class_scores.max(axis=1) >= LEAST_SCORE
    centred, class_scores = centred[likely], class_scores[likely]
    labels, scores = class_scores.argmax(axis=1), class_scores.max(axis=1)
    starts, sides = centred[:, :2] - centred[:, 2:] / 2, centred[:, 2:]
    boxes = np.hstack([starts, sides]).tolist()
    chosen = cv2.dnn.NMSBoxesBatched(boxes, scores.tolist(), labels.tolist(), 0, SAME_IOU)
    kept = np.array(chosen, int)[:MOST_BOXES]
    return np.hstack([starts, starts + sides])[kept], labels[kept], scores[kept]
