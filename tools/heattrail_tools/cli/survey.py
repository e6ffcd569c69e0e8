"""`heattrail survey`."""

from __future__ import annotations

import math
import os
import sys
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import typer

from heattrail import Engine, InputError
from heattrail_drivers import SourceOptions
from heattrail_service.formats.files import check_targets
from heattrail_tools.cli.detector_options import MinScoreOption, parsed, with_detector_options
from heattrail_tools.cli.options import Given, OutputOption, with_source_options
from heattrail_tools.cli.progress import progress

INCOMPLETE = 3  # the exit status when the table is written, but some file was not read in full


@with_source_options
@with_detector_options
def survey(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE_OR_FOLDER...", help="Recordings, or folders to search."),
    ],
    output: OutputOption = None,
    every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="While the view is empty, look only so often."),
    ] = None,
    merge_gap: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="The longest absence within a visit.")
    ] = 10.0,
    separate_files: Annotated[
        bool, typer.Option("--separate-files", help="Never take one file to continue another.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes (one a core).")] = None,
    min_score: MinScoreOption = None,
    *,
    detector_options: Given,
    source_options: Given,
) -> None:
    """List every visit in many recordings, with a page to check. The default detector is warm."""
    from heattrail_tools.survey import writing
    from heattrail_tools.survey.faults import legible
    from heattrail_tools.survey.finding import Search
    from heattrail_tools.survey.job import Survey
    from heattrail_tools.survey.recordings import SurveySettings
    from heattrail_tools.survey.state import open_cache
    from heattrail_tools.survey.workers import Workers, core_count

    options = parsed(detector_options)
    detector = options.pop("detector", "warm")
    settings = SurveySettings(detector, options, source_options, every, min_score)
    if every is not None and not 0 < every < math.inf:
        raise InputError(f"--every is {every:g}. Give seconds above 0, such as 0.25.")
    SourceOptions(**source_options)  # bad options are refused once, and not for every file
    Engine(detector, min_score=min_score, **options)
    table = _table(output)
    outputs = writing.Outputs.beside(table) if table else None
    own = astuple(outputs) if outputs else ()
    check_targets(own, [*paths, options.get("model"), source_options.get("calibration")])
    if outputs:
        outputs.refuse_others_work()
    search = Search(paths, own)

    with open_cache(table) as cache, closing(Workers(jobs or core_count())) as workers:
        job = Survey(settings, cache, workers, progress, outputs.thumbnails if outputs else None)
        report = job.run(search, merge_gap_s=merge_gap, join=not separate_files)
        if outputs:
            writing.write_all(report, outputs, cache)
        else:
            writing.write_table(report, output)
    lines = [writing.summary(report), report.empty, *report.notes]
    lines += [f"Open {outputs.page} to check the visits."] if outputs else []
    lines += [f"Not read in full: {path}. {text}" for path, text in report.faults.items()]
    print(*map(legible, filter(None, lines)), sep="\n", file=sys.stderr)
    if report.faults:
        raise typer.Exit(INCOMPLETE)


def _table(output: Path | None) -> Path | None:
    """None for a stream, which gets no page. A bad name is refused now, and not in some hours."""
    if output is None or output == Path("-") or output.is_fifo() or output.is_char_device():
        return None
    if output.is_dir() or output.suffix.lower() != ".csv":
        raise InputError(f"The table is a CSV file, and {output} is not. End its name in .csv.")
    if not os.access(output.resolve().parent, os.W_OK):
        raise InputError(f"Cannot write {output}. Check that its folder exists and may be changed.")
    return output
