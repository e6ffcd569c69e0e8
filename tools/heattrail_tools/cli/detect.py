"""`heattrail detect`."""

from __future__ import annotations

import contextlib
from typing import Annotated

import typer

from heattrail import InputError
from heattrail.detection.choice import DETECTORS, open_detector
from heattrail_drivers import open_source
from heattrail_service.formats.files import check_targets, replacing, text_output
from heattrail_tools.cli.detector_options import parsed, with_detector_options
from heattrail_tools.cli.options import Given, OutputOption, SourceArgument, with_source_options
from heattrail_tools.cli.reading import SpanReader
from heattrail_tools.cli.span import EndOption, Span, StartOption
from heattrail_tools.outputs.tables import DetectionFormat, DetectionWriter


@with_source_options
@with_detector_options
def detect(
    source: SourceArgument,
    output: OutputOption = None,
    table_format: Annotated[
        DetectionFormat,
        typer.Option("--format", case_sensitive=False, help="csv adds a header and the labels."),
    ] = DetectionFormat.MOT,
    start: StartOption = None,
    end: EndOption = None,
    *,
    detector_options: Given,
    source_options: Given,
) -> None:
    """Write every frame's detections in MOTChallenge's form, for `track --detections`."""
    options, span = parsed(detector_options), Span(start, end)
    if "detector" not in options:
        raise InputError(f"Choose a --detector: {', '.join(DETECTORS)}.")
    check_targets([output], [source, options.get("model"), source_options.get("calibration")])
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(open_source(source, **source_options))
        text = stack.enter_context(text_output(output and stack.enter_context(replacing(output))))
        detector = open_detector(options.pop("detector"), every_frame=True, **options)
        writer = DetectionWriter(text, table_format)
        for shot in (reading := SpanReader(source, opened, span, "Detecting", output)):
            writer.add(shot.index, detector.detect(shot.decode()) or ())
    reading.fail_if_cut_short()
