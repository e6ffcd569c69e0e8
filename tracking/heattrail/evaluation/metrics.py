"""From a tracker's answers to its scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from heattrail.arrays import Array
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.tracks import Estimate, State

# The thresholds of the OTB benchmark.
SUCCESS_IOUS = tuple(step / 20 for step in range(21))
PRECISION_DISTANCES_PX = tuple(range(51))
ON_TARGET_IOU = 0.5
BINS = 32  # few enough for a head of 20 px to fill


@dataclass(frozen=True, slots=True)
class Answer:
    """What a tracker said of one frame, beside the truth."""

    estimate: Estimate
    truth: Box | None
    similarity: float
    cost_s: float


@dataclass(frozen=True, slots=True)
class Scores:
    """Means and shares over the labelled frames after the seed, whatever the track's state."""

    iou: float
    success: tuple[float, ...]  # the share with an IoU above each of SUCCESS_IOUS
    precision: tuple[float, ...]  # the share with its centre within each PRECISION_DISTANCES_PX
    centre_difference_px: float  # |Δx| + |Δy|
    similarity: float
    tracking_off_target: float  # the share that says `tracking` with an IoU of 0
    doubting_on_target: float  # the share that does not, with an IoU of ON_TARGET_IOU or more
    tracking_while_hidden: float | None  # of the frames without a label, if there are any
    frame_ms: float  # over all frames

    @property
    def success_auc(self) -> float:
        return sum(self.success) / len(self.success)

    @property
    def precision_20px(self) -> float:
        return self.precision[PRECISION_DISTANCES_PX.index(20)]

    @property
    def fps(self) -> float | None:
        """None if the clock was too coarse to tell."""
        return 1000 / self.frame_ms if self.frame_ms else None


def score_run(answers: Sequence[Answer]) -> Scores:
    """At least one answer must have a truth."""
    labelled = [(a.estimate.box, a.truth) for a in answers if a.truth]
    ious = np.array([box.iou(truth) for box, truth in labelled])
    offsets_px = np.array([np.subtract(box.centre, truth.centre) for box, truth in labelled])
    distances_px = np.linalg.norm(offsets_px, axis=1)
    tracking = np.array([a.estimate.state is State.TRACKING for a in answers])
    hidden = np.array([a.truth is None for a in answers])
    return Scores(
        iou=float(ious.mean()),
        # Rounding can lift the IoU of equal boxes just above 1.
        success=tuple(float((ious.clip(max=1) > least).mean()) for least in SUCCESS_IOUS),
        precision=tuple(float((distances_px <= most).mean()) for most in PRECISION_DISTANCES_PX),
        centre_difference_px=float(np.abs(offsets_px).sum(axis=1).mean()),
        similarity=float(np.mean([a.similarity for a in answers if a.truth])),
        tracking_off_target=float((tracking[~hidden] & (ious == 0)).mean()),
        doubting_on_target=float((~tracking[~hidden] & (ious >= ON_TARGET_IOU)).mean()),
        tracking_while_hidden=float(tracking[hidden].mean()) if hidden.any() else None,
        frame_ms=float(np.mean([a.cost_s for a in answers])) * 1000,
    )


def mean_scores(scores: Sequence[Scores]) -> Scores:
    """Each counts the same, however many frames it covers."""
    return Scores(**{f.name: _mean([getattr(s, f.name) for s in scores]) for f in fields(Scores)})


def _mean(values: list[Any]) -> Any:
    if not (known := [value for value in values if value is not None]):
        return None
    mean = np.mean(known, axis=0).tolist()
    return tuple(mean) if isinstance(mean, list) else mean


class SeedHistogram:
    """Even bins over the seed box's range of levels: °C, else raw values, else grey."""

    def __init__(self, frame: Frame, box: Box) -> None:
        levels = _levels(frame, box)
        self._range = (float(levels.min()), float(levels.max())) if levels.size else (0.0, 1.0)
        self._shares = self._histogram(levels)

    def similarity(self, frame: Frame, box: Box) -> float:
        """The Bhattacharyya coefficient ρ = Σ √(p·q); 0 for a box outside the picture."""
        return float(np.sqrt(self._shares * self._histogram(_levels(frame, box))).sum())

    def _histogram(self, levels: Array) -> Array:
        # Pixels beyond the seed's range count towards the whole, and match nothing.
        return np.asarray(np.histogram(levels, BINS, self._range)[0] / max(levels.size, 1))


def _levels(frame: Frame, box: Box) -> Array:
    levels = frame.levels(box.region(frame.width, frame.height))
    return np.asarray(levels[np.isfinite(levels)], np.float64)
