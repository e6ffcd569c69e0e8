"""`heattrail eval`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heattrail import InputError
from heattrail.trackers import DEFAULT_TRACKER, TRACKERS
from heattrail_service.formats.files import check_targets, replacing, text_output
from heattrail_tools.cli.detector_options import parsed, with_detector_options
from heattrail_tools.cli.options import Given, option_group, with_source_options
from heattrail_tools.cli.progress import progress
from heattrail_tools.evaluation.detector import ChosenDetector, choose_detector
from heattrail_tools.evaluation.presets import CENTROID_KALMAN, PRESETS, Preset, find_preset

if TYPE_CHECKING:
    from heattrail_tools.evaluation.jobs import Job

_TRACKER_NAMES = ", ".join([*TRACKERS, CENTROID_KALMAN, "csrt", "kcf"])


@with_source_options
@with_detector_options
@option_group(
    "many",
    "Many targets",
    association=(str, "default, or published for the paper's rule."),
    min_score=(float, "The lowest score that can start a track."),
    fill_gaps=(bool, "Fill gaps in a track of up to 5 s, not 2 s."),
    results=(Path, "Score this MOTChallenge result file, or a folder of NAME.txt."),
)
@option_group(
    "one",
    "One target",
    tracker=(list[str], f"NAME[:OPTION=VALUE,...]: {_TRACKER_NAMES} ({DEFAULT_TRACKER})."),
    preset=(str, f"A published comparison: {' or '.join(PRESETS)}."),
    once=(bool, "One forward run, not four."),
    plot=(Path, "Draw success and precision curves."),
)
def evaluate(
    sequences: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SEQUENCE...",
            help="A labelled folder (OTB, VOT or MOTChallenge), a folder of them, a recording "
            "with --labels, a targets.csv, sim://SCENE, or a COCO JSON.",
        ),
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A recording's label file.")] = None,
    output: Annotated[
        Path | None, typer.Option("--json", "-o", help="Write all scores; - replaces the table.")
    ] = None,
    *,
    one: Given,
    many: Given,
    detector_options: Given,
    source_options: Given,
) -> None:
    """Score trackers and detectors against labels."""
    chosen, model = choose_detector(parsed(detector_options)), detector_options.get("model")
    one, many = (
        {name: value for name, value in g.items() if value is not False} for g in (one, many)
    )
    preset = find_preset(one["preset"]) if "preset" in one else Preset({})
    if not (given := sequences or preset.sequences):
        raise InputError("There is nothing to score. Give a labelled folder, or sim://SCENE.")
    job = _job(given, labels, chosen, preset, one, many, source_options)
    plot = one.get("plot")
    check_targets([output, plot], [*given, *job.inputs, model, source_options.get("calibration")])
    _check_plot(plot)

    # Drafts are made first, so that a bad path fails before the work and not after it.
    with contextlib.ExitStack() as drafts:
        json_draft, plot_draft = (p and drafts.enter_context(replacing(p)) for p in (output, plot))
        with progress("Scoring", lambda: job.steps) as advance:
            findings = job.run(advance)
        if json_draft:
            with text_output(json_draft) as file:
                print(json.dumps(findings.document, allow_nan=False), file=file)
        if plot_draft and findings.curves:
            from heattrail_tools.evaluation.curves import save_curves

            save_curves(findings.curves, plot_draft)
    if output != Path("-"):
        print(findings.text)


def _job(
    given: Sequence[str],
    labels: Path | None,
    detector: ChosenDetector | None,
    preset: Preset,
    one: Given,
    many: Given,
    options: Given,
) -> Job:
    """The labels tell which kind of evaluation is meant; for a scene or recording, the options."""
    from heattrail_drivers.labels.mot.layout import sequence_folders, targets_files
    from heattrail_tools.evaluation import jobs
    from heattrail_tools.evaluation.multi.sequences import find_multi_sequences
    from heattrail_tools.evaluation.multi.tracking import Method

    if any(text.lower().endswith(".json") for text in given):
        _refuse(one | many | ({"labels": labels} if labels else {}), "to a COCO file")
        return jobs.detection_job(given, options, detector)
    paths = [Path(text) for text in given if "://" not in text]
    # Such a folder serves both kinds if it lists targets, and then a one-target option chooses.
    in_folders = any(sequence_folders(p) and not (one and targets_files(p)) for p in paths)
    if not (in_folders or many or (detector and not one)):
        specs, once = one.get("tracker", ()), "once" in one
        return jobs.single_target_job(
            given, labels, options, preset=preset, specs=specs, detector=detector, once=once
        )
    _refuse(one, "when many targets are scored, as they are without a targets.csv")
    if results := many.pop("results", None):
        _refuse(many | ({"detector": detector} if detector else {}), "to --results")
        return jobs.results_job(find_multi_sequences(given, labels, **options), results)
    method = Method(detector, **many)
    return jobs.tracking_job(find_multi_sequences(given, labels, **options), method)


def _refuse(options: Given, where: str) -> None:
    for name in options:
        raise InputError(f"--{name.replace('_', '-')} does not apply {where}. Leave it out.")


def _check_plot(path: Path | None) -> None:
    if path is not None:
        from heattrail_tools.outputs.plot import SUFFIXES

        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"--plot needs a name that ends in {', '.join(SUFFIXES)}.")
