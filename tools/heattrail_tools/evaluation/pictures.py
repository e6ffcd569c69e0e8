"""Scoring a detector on pictures labelled in COCO's form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from heattrail import Frame, InputError
from heattrail.detection import Detection
from heattrail.detection.choice import NETWORKS
from heattrail.evaluation.detection import Outcome, class_precisions
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import LabelledPicture, PictureSet
from heattrail_tools.evaluation.detector import ChosenDetector
from heattrail_tools.evaluation.text_table import aligned

_IOUS = [percent / 100 for percent in range(50, 100, 5)]  # COCO's
_COLUMNS = {"AP@0.5": "ap_50", "AP@0.75": "ap_75", "AP@0.5:0.95": "ap_50_95"}


def detect_all(
    labelled: PictureSet,
    chosen: ChosenDetector,
    options: dict[str, Any],
    on_picture: Callable[[], None],
) -> list[Outcome]:
    """Only the classes that the user named are scored, or without any, all that are labelled."""
    asked = chosen.options.get("classes")
    classes = _scored_classes(labelled.classes, asked)
    sought = (asked or labelled.classes) if chosen.name in NETWORKS else None
    detector = replace(chosen, options=chosen.options | {"classes": sought}).open(every_frame=True)
    is_naming = bool(getattr(detector, "labels", ()))
    outcomes: list[Outcome] = []
    for index, picture in enumerate(labelled.pictures):
        detections = detector.detect(_frame(picture, index, options)) or ()
        found = [_renamed(one, classes) for one in detections if one.label or not is_naming]
        outcomes.append((found, [box for box in picture.boxes if box.label in classes.values()]))
        on_picture()
    return outcomes


def _scored_classes(labelled: Sequence[str], asked: Sequence[str] | None) -> dict[str, str]:
    """The labels' name for each of the detector's, which is in lower case."""
    known = {name.lower(): name for name in labelled}
    if asked and len(labelled) == 1:  # the labels may say pedestrian, and the detector person
        return {name.lower(): labelled[0] for name in asked}
    if unknown := [name for name in asked or () if name.lower() not in known]:
        raise InputError(f"No box is labelled {unknown[0]!r}. Choose from {', '.join(labelled)}.")
    return {name.lower(): known[name.lower()] for name in asked or labelled}


def _renamed(detection: Detection, classes: dict[str, str]) -> Detection:
    if detection.label is not None:
        return replace(detection, label=classes.get(detection.label.lower()))
    first, *others = dict.fromkeys(classes.values())
    if others:
        raise InputError("This detector names no classes. Choose one to score with --classes.")
    return replace(detection, label=first)


def _frame(picture: LabelledPicture, index: int, options: dict[str, Any]) -> Frame:
    with open_source(picture.path, **options) as source:
        frame = next(iter(source))
    if (frame.width, frame.height) != (picture.width, picture.height):
        raise InputError(
            f"{picture.path} is {frame.width}×{frame.height}, but was labelled at "
            f"{picture.width}×{picture.height}. Use the pictures that were labelled."
        )
    return replace(frame, index=index, time_s=index / source.info.fps)


def document(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    by_iou = {iou: class_precisions(outcomes, iou) for iou in _IOUS}
    boxes = Counter(box.label for _, boxes in outcomes for box in boxes if not box.crowd)
    classes = {
        name: {
            "boxes": boxes[name],
            "ap_50": by_iou[0.5][name],
            "ap_75": by_iou[0.75][name],
            "ap_50_95": fmean(each[name] for each in by_iou.values()),
        }
        for name in by_iou[0.5]
    }
    mean = {key: fmean(each[key] for each in classes.values()) for key in _COLUMNS.values()}
    return {
        "kind": "detection",
        "pictures": len(outcomes),
        "mean": {"boxes": boxes.total()} | mean,
        "classes": classes,
    }


def table(scores: dict[str, Any]) -> str:
    named = list(scores["classes"].items())
    rows = [
        [name, str(each["boxes"]), *(f"{each[key]:.3f}" for key in _COLUMNS.values())]
        for name, each in ([*named, ("Mean", scores["mean"])] if named[1:] else named)
    ]
    return aligned([["Class", "Boxes", *_COLUMNS], *rows], text_columns=1)
