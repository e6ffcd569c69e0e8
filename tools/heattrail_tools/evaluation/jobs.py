"""The three kinds of evaluation. Each checks its input first, and leaves the slow part to `run`."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from heattrail import InputError
from heattrail.evaluation import Scores, evaluate, plan_runs
from heattrail.evaluation.multi import MultiScores, score_tracks
from heattrail.evaluation.runs import FPS
from heattrail.trackers import DEFAULT_TRACKER
from heattrail_drivers.labels.coco import read_coco
from heattrail_drivers.labels.mot import read_results
from heattrail_tools.evaluation import pictures, report
from heattrail_tools.evaluation.detector import ChosenDetector
from heattrail_tools.evaluation.multi import report as multi_report
from heattrail_tools.evaluation.multi.sequences import MultiSequence
from heattrail_tools.evaluation.multi.tracking import Method, result_files
from heattrail_tools.evaluation.presets import CENTROID_KALMAN, Preset
from heattrail_tools.evaluation.sequences import find_sequences
from heattrail_tools.evaluation.specs import parse_tracker

Advance = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Findings:
    text: str
    document: dict[str, Any]
    curves: dict[str, Scores] | None = None


@dataclass(frozen=True, slots=True)
class Job:
    inputs: Sequence[Path | None]  # no output may replace these
    steps: int | None  # how often `run` reports progress
    run: Callable[[Advance], Findings]


def single_target_job(
    given: Sequence[str],
    labels: Path | None,
    options: dict[str, Any],
    *,
    preset: Preset,
    specs: Sequence[str],
    detector: ChosenDetector | None,
    once: bool,
) -> Job:
    named = preset.trackers | (preset.with_detector if detector else {}) | {s: s for s in specs}
    named = named or {DEFAULT_TRACKER: DEFAULT_TRACKER}
    if detector and CENTROID_KALMAN not in named.values():
        raise InputError(
            f"Of the trackers, only {CENTROID_KALMAN} uses --detector. Add or drop it."
        )
    trackers = {name: parse_tracker(spec, detector) for name, spec in named.items()}
    found, label_files = find_sequences(given, labels, **options)
    runs = [run for sequence in found for run in plan_runs(sequence, once=once)]
    fps = options.get("fps", FPS)

    def run(advance: Advance) -> Findings:
        results = [
            evaluate(sequence, trackers, time.process_time, once=once, fps=fps, on_update=advance)
            for sequence in found
        ]
        text = "\n\n".join(filter(None, (report.table(results), preset.note)))
        return Findings(text, report.document(results, named, fps), report.overall(results))

    return Job(label_files, len(trackers) * sum(len(run.indices) - 1 for run in runs), run)


def tracking_job(sequences: Sequence[MultiSequence], method: Method) -> Job:
    for sequence in sequences:
        method.check(sequence)

    def run(advance: Advance) -> Findings:
        scores = [score_tracks(s.truth, method.track(s, advance)) for s in sequences]
        return _multi_findings(sequences, scores, asdict(method))

    lengths = [sequence.frames for sequence in sequences if sequence.frames]
    steps = sum(lengths) if len(lengths) == len(sequences) else None
    return Job([path for sequence in sequences for path in sequence.inputs], steps, run)


def results_job(sequences: Sequence[MultiSequence], results: Path) -> Job:
    files = result_files(results, sequences)

    def run(advance: Advance) -> Findings:
        scores = []
        for sequence, file in zip(sequences, files, strict=True):
            scores.append(score_tracks(sequence.truth, read_results(file, sequence.frames)))
            advance()
        return _multi_findings(sequences, scores, {"results": str(results)})

    return Job([*files, *(path for s in sequences for path in s.inputs)], len(files), run)


def _multi_findings(
    sequences: Sequence[MultiSequence], scores: Sequence[MultiScores], method: dict[str, Any]
) -> Findings:
    document = multi_report.document(sequences, scores, method)
    return Findings(multi_report.table(sequences, scores), document)


def detection_job(
    given: Sequence[str], options: dict[str, Any], detector: ChosenDetector | None
) -> Job:
    if given[1:]:
        raise InputError("A COCO file is scored alone. Leave the other arguments out.")
    labelled = read_coco(Path(given[0]))
    if detector is None:
        raise InputError("A COCO file scores a detector. Choose one with --detector.")

    def run(advance: Advance) -> Findings:
        scores = pictures.document(pictures.detect_all(labelled, detector, options, advance))
        return Findings(pictures.table(scores), scores | {"detector": asdict(detector)})

    return Job([picture.path for picture in labelled.pictures], len(labelled.pictures), run)
