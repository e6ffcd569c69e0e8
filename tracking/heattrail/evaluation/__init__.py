"""Scoring single-target trackers against labels."""

from heattrail.evaluation.metrics import Scores, mean_scores
from heattrail.evaluation.runs import (
    LabelledSequence,
    Run,
    SequenceResult,
    StartTracker,
    evaluate,
    plan_runs,
)

__all__ = [
    "LabelledSequence",
    "Run",
    "Scores",
    "SequenceResult",
    "StartTracker",
    "evaluate",
    "mean_scores",
    "plan_runs",
]
