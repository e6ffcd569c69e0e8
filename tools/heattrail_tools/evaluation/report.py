"""Results as a table and as JSON."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from heattrail.evaluation import Scores, SequenceResult, mean_scores
from heattrail.evaluation.metrics import PRECISION_DISTANCES_PX, SUCCESS_IOUS
from heattrail_tools.evaluation.text_table import aligned

# Heading, attribute of Scores, and format.
_COLUMNS = (
    ("IoU", "iou", ".3f"),
    ("AUC", "success_auc", ".3f"),
    ("P@20", "precision_20px", ".3f"),
    ("Centre px", "centre_difference_px", ".1f"),
    ("Similar", "similarity", ".3f"),
    ("Off target", "tracking_off_target", ".1%"),
    ("Doubting", "doubting_on_target", ".1%"),
    ("Hidden", "tracking_while_hidden", ".1%"),
    ("fps", "fps", ".0f"),
)


def overall(results: Sequence[SequenceResult]) -> dict[str, Scores]:
    """Each tracker's mean over the sequences."""
    return {name: mean_scores([r.scores(name) for r in results]) for name in results[0].run_scores}


def table(results: Sequence[SequenceResult]) -> str:
    rows = [["Sequence", "Tracker", *(heading for heading, _, _ in _COLUMNS)]]
    for title, group in _groups(results):
        for tracker, scores in overall(group).items():
            values = ((getattr(scores, name), form) for _, name, form in _COLUMNS)
            rows.append([title, tracker, *("-" if v is None else f"{v:{f}}" for v, f in values)])
    return aligned(rows, text_columns=2)


def _groups(results: Sequence[SequenceResult]) -> Iterator[tuple[str, Sequence[SequenceResult]]]:
    """The seeds of one scene share a row."""
    groups = defaultdict(list)
    for result in results:
        groups[re.sub(r"^(sim://[^?]*)\?seed=\d+$", r"\1", result.name)].append(result)
    for name, group in groups.items():
        yield f"{name}, {len(group)} seeds" if group[1:] else group[0].name, group
    if len(groups) > 1:
        yield "Mean", results


def document(
    results: Sequence[SequenceResult], specs: Mapping[str, str], fps: float
) -> dict[str, Any]:
    return {
        "kind": "single-target",
        "trackers": dict(specs),
        "sequence_fps": fps,
        "success_ious": SUCCESS_IOUS,
        "precision_distances_px": PRECISION_DISTANCES_PX,
        "mean": {name: _fields(scores) for name, scores in overall(results).items()},
        "sequences": [_sequence(result) for result in results],
    }


def _sequence(result: SequenceResult) -> dict[str, Any]:
    return {
        "name": result.name,
        "mean": {name: _fields(result.scores(name)) for name in result.run_scores},
        "runs": [
            {
                "first_frame": run.indices[0],
                "last_frame": run.indices[-1],
                "scores": {name: _fields(each[n]) for name, each in result.run_scores.items()},
            }
            for n, run in enumerate(result.runs)
        ],
    }


def _fields(scores: Scores) -> dict[str, Any]:
    return {name: getattr(scores, name) for _, name, _ in _COLUMNS} | asdict(scores)
