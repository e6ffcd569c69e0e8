"""Scores of many targets, as a table and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from heattrail.evaluation.multi import MultiScores, combine
from heattrail_tools.evaluation.multi.sequences import MultiSequence
from heattrail_tools.evaluation.text_table import aligned

# Heading and attribute of MultiScores. The field prints its scores as percentages.
_SHARES = {
    "HOTA": "hota",
    "DetA": "detection_accuracy",
    "AssA": "association_accuracy",
    "IDF1": "idf1",
    "MOTA": "mota",
}
_COUNTS = {
    "Switches": "id_switches",
    "False": "false_positives",
    "Missed": "misses",
    "Tracks": "tracks",
    "Targets": "targets",
}


def table(sequences: Sequence[MultiSequence], scores: Sequence[MultiScores]) -> str:
    named = [(sequence.name, each) for sequence, each in zip(sequences, scores, strict=True)]
    rows = [["Sequence", *_SHARES, *_COUNTS]]
    for name, each in [*named, ("Combined", combine(scores))] if named[1:] else named:
        shares = (f"{100 * getattr(each, field):.1f}" for field in _SHARES.values())
        rows.append([name, *shares, *(str(getattr(each, field)) for field in _COUNTS.values())])
    return aligned(rows, text_columns=1)


def document(
    sequences: Sequence[MultiSequence], scores: Sequence[MultiScores], method: dict[str, Any]
) -> dict[str, Any]:
    return {
        "kind": "multi-target",
        "method": method,
        "combined": _fields(combine(scores)),
        "sequences": [
            {"name": s.name, "fps": s.fps, "pictures": bool(s.pictures), "scores": _fields(each)}
            for s, each in zip(sequences, scores, strict=True)
        ],
    }


def _fields(scores: MultiScores) -> dict[str, float]:
    return {field: getattr(scores, field) for field in (_SHARES | _COUNTS).values()}
