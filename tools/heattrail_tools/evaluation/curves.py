"""A figure of the success and precision curves."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from heattrail.evaluation import Scores
from heattrail.evaluation.metrics import PRECISION_DISTANCES_PX, SUCCESS_IOUS


def save_curves(trackers: Mapping[str, Scores], path: Path) -> None:
    figure = Figure(figsize=(12, 4.8), layout="constrained")
    success, precision = figure.subplots(1, 2)
    for name, scores in sorted(trackers.items(), key=lambda item: -item[1].success_auc):
        success.plot(SUCCESS_IOUS, scores.success, label=f"{name} [{scores.success_auc:.3f}]")
        label = f"{name} [{scores.precision_20px:.3f}]"
        precision.plot(PRECISION_DISTANCES_PX, scores.precision, label=label)
    success.set(title="Success [area under the curve]", xlabel="IoU above")
    precision.set(title="Precision [at 20 px]", xlabel="Centre within (px)")
    for chart in (success, precision):
        chart.set(ylabel="Share of frames", ylim=(0, 1.02), xmargin=0)
        chart.grid(alpha=0.3)
        chart.legend()
    figure.savefig(path, dpi=110)
