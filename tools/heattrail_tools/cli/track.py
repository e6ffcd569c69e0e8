"""`heattrail track`."""

from __future__ import annotations

import contextlib
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from heattrail import Engine, Frame, InputError, Step
from heattrail.association import with_hindsight
from heattrail.detection.choice import check_choice
from heattrail.features import FEATURES
from heattrail.ground import GroundMeter
from heattrail.rules import Rule
from heattrail.trackers import DEFAULT_TRACKER, TRACKERS
from heattrail_drivers import Shot, Source, SourceInfo, SourceOptions, open_source
from heattrail_drivers.live.drivers import is_camera
from heattrail_service.formats.files import check_targets
from heattrail_tools.cli.detector_options import MinScoreOption, parsed, with_detector_options
from heattrail_tools.cli.options import Given, OutputOption, option_group, with_source_options
from heattrail_tools.cli.reading import SpanReader
from heattrail_tools.cli.seeds import Seeds
from heattrail_tools.cli.site_options import SiteSetup, read_setup, with_site_options
from heattrail_tools.cli.span import EndOption, Span, StartOption
from heattrail_tools.cli.stored_detections import StoredDetections
from heattrail_tools.outputs import TableFormat, open_outputs
from heattrail_tools.outputs.events import EventWriter, Summary
from heattrail_tools.outputs.ground import GroundEstimate

log = logging.getLogger(__name__)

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
@with_site_options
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
    min_score: MinScoreOption = None,
    fill_gaps: Annotated[
        bool, typer.Option("--fill-gaps", help="Fill gaps in a track of up to 5 s, not 2 s.")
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
    site_options: Given,
    tracker_options: Given,
    detector_options: Given,
    source_options: Given,
) -> None:
    """Follow seeded or detected targets through every frame of a source."""
    options, span = parsed(detector_options), Span(start, end)
    name, seeds = options.pop("detector", None), Seeds(roi or [], tracker_options)
    check_choice(name, **options)
    setup = read_setup(rules, source, site_options)
    specs, estimate_file = setup.rules.values(), site_options.get("estimate_ground")
    # A temperature rule needs no tracks.
    if not (roi or name or detections or (specs and all(s.kind == "temperature" for s in specs))):
        raise InputError("There is nothing to follow. Give --roi, --detector or --detections.")
    if name and detections:
        raise InputError("--detector and --detections both supply detections. Give one.")
    if tracker_options and not roi:
        raise InputError("Tracker options apply to --roi, and there is none. Leave them out.")
    if (association or min_score is not None) and not (name or detections):
        option = "--association" if association else "--min-score"
        raise InputError(f"{option} applies to detections. Give --detector or --detections.")
    if source is None and (roi or video or not detections):
        raise InputError("Name the SOURCE: only --detections can do without pictures.")
    if events == Path("-") and output in (None, events):
        raise InputError("Events and tracks cannot share standard output. Give -o a file.")
    files = [options.get("model"), source_options.get("calibration"), site_options.get("ground")]
    check_targets([output, video, plot, events, estimate_file], [source, detections, rules, *files])
    watched = [spec.to_rule() for spec in specs]
    stored = StoredDetections(detections, _size(source, source_options)) if detections else None
    engine = Engine(
        name or stored,
        ground=setup.ground,
        association=association,
        min_score=min_score,
        first_track_id=len(roi or ()) + 1,
        **options,
    )
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(_open(source, stored, source_options))
        info, title = opened.info, source or str(detections)
        seeds.check(opened)
        _set_rules(engine, watched, info)
        summary, hfov_deg = Summary(watched), site_options.get("hfov_deg")
        estimates = [GroundEstimate(estimate_file, info, hfov_deg)] if estimate_file else []
        sinks = stack.enter_context(
            open_outputs(title, info, output, table_format, video, plot, events, setup.is_alarm)
        )
        reading = SpanReader(title, opened, span, "Tracking", output)
        results: Iterator[tuple[Frame | None, Step]]
        if source is None and stored:
            steps = (engine.step_unseen(s.index, s.time_s, stored.at(s.index)) for s in reading)
            results = ((None, step) for step in steps)
        else:
            results = _run(engine, reading, seeds)
        # A camera's rows are wanted at once.
        if fill_gaps or ((name or stored) and not (source and is_camera(source))):
            results = _in_hindsight(results, fill_gaps=fill_gaps, keep_pictures=bool(video or plot))
            if setup.ground:
                meter = GroundMeter(setup.ground, fps_is_assumed=info.fps_is_assumed)
                results = _remeasured(results, meter)
        for frame, step in results:
            for sink in (*sinks, *estimates, summary):
                sink.add(frame, step)
        engine.conclude_rules()
        last = engine.close("the camera was lost") if reading.loss else engine.report()
        summary.count(last)
        for sink in sinks:
            if isinstance(sink, EventWriter):
                sink.add(None, last)
    if info.fps_is_assumed:
        log.warning("The source states no frame rate, so %g is a guess. See --fps.", info.fps)
    for line in summary.lines(engine.associator if name or stored else None):
        typer.echo(line, err=True)
    if events and not (source and is_camera(source)):
        _warn_of_clock(setup, last)
    for estimate in estimates:  # last, since it may be refused, and the tracks are good
        estimate.write()
    reading.fail_if_cut_short()


def _set_rules(engine: Engine, rules: list[Rule], info: SourceInfo) -> None:
    """Nothing can change in a run, so a rule that does not suit its start is refused."""
    engine.fps_is_assumed = info.fps_is_assumed
    inputs = replace(
        engine.inputs,
        size=(info.width, info.height) if info.width else None,
        radiometric=info.radiometric,
        highest_c=info.range_c[1] if info.range_c else None,
        labels=engine.inputs.labels if engine.detector else (),
    )
    inputs.check(rules)
    engine.set_rules(rules)


def _warn_of_clock(setup: SiteSetup, last: Step) -> None:
    if last.moment.recorded_at is None and any(rule.schedule for rule in setup.rules.values()):
        log.warning("The recording has no clock times, so schedules took it to be playing now.")


def _size(source: str | None, options: Given) -> tuple[int, int] | None:
    """Of a file's pictures. A camera or pipe is not opened twice."""
    if source is None or "://" in source:
        return None
    with open_source(source, **options) as opened:
        return opened.info.width, opened.info.height


def _open(source: str | None, stored: StoredDetections | None, options: Given) -> Source:
    if source is None:
        assert stored is not None
        return stored.without_pictures(SourceOptions(**options))
    if stored is not None and "://" not in source:
        with open_source(source, **options) as first_look:
            if stored.describes(first_look):  # a data set's video may state a false rate
                options = {"fps": stored.fps, **options}
    return open_source(source, **options)


def _run(engine: Engine, shots: Iterable[Shot], seeds: Seeds) -> Iterator[tuple[Frame, Step]]:
    for shot in shots:
        frame = shot.decode()
        yield frame, seeds.plant(engine, frame, engine.step(frame))
    seeds.finish()


def _in_hindsight(
    results: Iterator[tuple[Frame | None, Step]], *, fill_gaps: bool, keep_pictures: bool
) -> Iterator[tuple[Frame | None, Step]]:
    """Steps come out a few seconds late, and their pictures wait with them."""
    waiting: deque[Frame | None] = deque()

    def steps() -> Iterator[Step]:
        for frame, step in results:
            waiting.append(frame if keep_pictures else None)
            yield step

    return ((waiting.popleft(), step) for step in with_hindsight(steps(), fill_gaps=fill_gaps))


def _remeasured(
    results: Iterator[tuple[Frame | None, Step]], meter: GroundMeter
) -> Iterator[tuple[Frame | None, Step]]:
    """Hindsight has moved and added boxes, and their metres must follow."""
    for frame, step in results:
        tracks = tuple(meter.remeasured(track, step.moment) for track in step.tracks)
        yield frame, replace(step, tracks=tracks)
        for event in step.events:
            if event.track and event.type == "track.ended":
                meter.forget(event.track.id)
