"""`heattrail track`."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heattrail import Engine, Frame, InputError, Step
from heattrail.association import fill_gaps as filled
from heattrail.detection import Detector
from heattrail.detection.choice import association_for, check_choice, open_detector
from heattrail.features import FEATURES
from heattrail.rules import check_source
from heattrail.trackers import DEFAULT_TRACKER, TRACKERS
from heattrail_drivers import Shot, Source, SourceOptions, open_source
from heattrail_service.formats.files import check_targets
from heattrail_tools.cli.detector_options import parsed, with_detector_options
from heattrail_tools.cli.options import Given, OutputOption, option_group, with_source_options
from heattrail_tools.cli.reading import read_shots
from heattrail_tools.cli.seeds import Seeds
from heattrail_tools.cli.span import EndOption, Span, StartOption
from heattrail_tools.cli.stored_detections import StoredDetections
from heattrail_tools.outputs import TableFormat, open_outputs
from heattrail_tools.outputs.events import EventWriter, RuleCounts

if TYPE_CHECKING:
    from heattrail_service.formats.rules import RuleSpec

with_tracker_options = option_group(
    "tracker_options",
    "Tracker",
    tracker=(str, f"One of {', '.join(TRACKERS)} ({DEFAULT_TRACKER})."),
    feature=(str, f"One of {', '.join(FEATURES)} (the first that the source offers)."),
    kernel=(str, "Mean-shift's kernel: epanechnikov (the default), gaussian or uniform."),
    weighting=(str, "What weights mean-shift's step: derivative (the default) or kernel."),
    bin_width=(float, "Counts in each bin of mean-shift's `counts` feature."),
)


@with_source_options
@with_detector_options
@with_tracker_options
def track(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A recording, a folder of pictures or a URL."),
    ] = None,
    roi: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,W,H[@FRAME]", help="A target's box. Repeat it for more."),
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="A det.txt, in place of a detector.")
    ] = None,
    association: Annotated[
        str | None, typer.Option(help="How detections become tracks: default or published.")
    ] = None,
    fill_gaps: Annotated[
        bool, typer.Option("--fill-gaps", help="Join up tracks that are seen again.")
    ] = False,
    output: OutputOption = None,
    table_format: Annotated[
        TableFormat | None,
        typer.Option("--format", case_sensitive=False, help="csv, unless -o ends in .jsonl."),
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Write the overlay as H.264.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw paths and temperatures.")] = None,
    rules: Annotated[
        Path | None, typer.Option(help="A TOML file of lines, zones and temperature alarms.")
    ] = None,
    events: Annotated[Path | None, typer.Option(help="Write every event as JSON lines.")] = None,
    start: StartOption = None,
    end: EndOption = None,
    *,
    tracker_options: Given,
    detector_options: Given,
    source_options: Given,
) -> None:
    """Follow seeded or detected targets through every frame of a source."""
    options, span = parsed(detector_options), Span(start, end)
    name, seeds = options.pop("detector", None), Seeds(roi or [], tracker_options)
    check_choice(name, **options)
    specs = _read_rules(rules, source)
    # A temperature rule needs no tracks.
    if not (roi or name or detections or (specs and all(s.kind == "temperature" for s in specs))):
        raise InputError("There is nothing to follow. Give --roi, --detector or --detections.")
    if name and detections:
        raise InputError("--detector and --detections both supply detections. Give one.")
    if tracker_options and not roi:
        raise InputError("Tracker options apply to --roi, and there is none. Leave them out.")
    if association and not (name or detections):
        raise InputError("--association applies to detections. Give --detector or --detections.")
    if source is None and (roi or video or not detections):
        raise InputError("Name the SOURCE: only --detections can do without pictures.")
    if events == Path("-") and output in (None, events):
        raise InputError("Events and tracks cannot share standard output. Give -o a file.")
    inputs = [source, detections, rules, options.get("model"), source_options.get("calibration")]
    check_targets([output, video, plot, events], inputs)
    watched = [spec.to_rule() for spec in specs]
    engine = Engine(
        first_track_id=len(roi or ()) + 1,
        association=association_for(name, association),
        rules=watched,
    )
    stored = StoredDetections(detections) if detections else None
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(_open(source, stored, source_options))
        seeds.check(opened)
        info = opened.info
        check_source(watched, info.radiometric, (info.width, info.height) if source else None)
        alarming, counts = {spec.name for spec in specs if spec.alarm}, RuleCounts(watched)
        title = source or str(detections)
        sinks = stack.enter_context(
            open_outputs(title, info, output, table_format, video, plot, events, alarming)
        )
        shots = read_shots(title, opened, span, "Tracking", output)
        results: Iterator[tuple[Frame | None, Step]]
        if source is None and stored:
            steps = (engine.step_unseen(s.index, s.time_s, stored.at(s.index)) for s in shots)
            results = ((None, step) for step in steps)
        else:
            results = _run(engine, shots, seeds, open_detector(name, **options) if name else stored)
        if fill_gaps:
            results = _in_hindsight(results, keep_pictures=bool(video or plot))
        found_any = False
        for frame, step in results:
            found_any = found_any or bool(step.tracks)
            for sink in (*sinks, counts):
                sink.add(frame, step)
        engine.conclude_rules()
        last_events = engine.report()
        for sink in (*sinks, counts):
            if isinstance(sink, EventWriter | RuleCounts):
                sink.add(None, last_events)
    if (name or detections) and not found_any:  # an empty table alone looks like a fault
        typer.echo("No target was found.", err=True)
    for line in counts.lines():
        typer.echo(line, err=True)


def _read_rules(path: Path | None, source: str | None) -> list[RuleSpec]:
    if path is None:
        return []
    from heattrail_tools.cli.rules_file import read_rules  # pydantic is slow to import

    return read_rules(path, source)


def _open(source: str | None, stored: StoredDetections | None, options: Given) -> Source:
    if source is None:
        assert stored is not None
        return stored.without_pictures(SourceOptions(**options))
    if stored is not None and "://" not in source:
        with open_source(source, **options) as first_look:
            if stored.describes(first_look):  # a data set's video may state a false rate
                options = {"fps": stored.fps, **options}
    return open_source(source, **options)


def _run(
    engine: Engine, shots: Iterator[Shot], seeds: Seeds, detector: Detector | None
) -> Iterator[tuple[Frame, Step]]:
    for shot in shots:
        frame = shot.decode()
        step = engine.step(frame, detector.detect(frame) if detector else None)
        yield frame, seeds.plant(engine, frame, step)
    seeds.finish()


def _in_hindsight(
    results: Iterator[tuple[Frame | None, Step]], *, keep_pictures: bool
) -> Iterator[tuple[Frame | None, Step]]:
    """Steps come out a few seconds late, and their pictures wait with them."""
    waiting: deque[Frame | None] = deque()

    def steps() -> Iterator[Step]:
        for frame, step in results:
            waiting.append(frame if keep_pictures else None)
            yield step

    return ((waiting.popleft(), step) for step in filled(steps()))
