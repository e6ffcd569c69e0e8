"""`heattrail record`."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from heattrail import Frame, InputError
from heattrail_drivers import Shot, open_source
from heattrail_drivers.recorder import Recorder
from heattrail_tools.cli.options import Given, SourceArgument, with_source_options
from heattrail_tools.cli.progress import progress
from heattrail_tools.cli.span import EndOption, Span, StartOption
from heattrail_tools.cli.stopping import until_interrupted

log = logging.getLogger(__name__)


@with_source_options
def record(
    source: SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new file, such as walk.tiff.")],
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    start: StartOption = None,
    end: EndOption = None,
    *,
    source_options: Given,
) -> None:
    """Keep a source's frames bit for bit, with their times and calibration, in a TIFF stack."""
    span = Span(start, end)
    with open_source(source, **source_options) as opened:

        def total() -> int | None:
            ends = (frames, span.estimate_frames(opened))
            return min((end for end in ends if end is not None), default=None)

        if frames is None and span.is_open and "://" in source and opened.count_frames() is None:
            log.info("Press Ctrl-C to finish, or give --frames.")
        info = opened.info
        recorder = Recorder(
            output,
            camera=info.camera,
            fps_is_assumed=info.fps_is_assumed,
            pixel_aspect=info.pixel_aspect,
            no_data_count=info.no_data_count,
        )
        try:
            with recorder, progress("Recording", total) as advance:
                for shot in until_interrupted(span.shots(opened)):
                    recorder.add(_dated(shot))
                    advance()
                    if recorder.frames == frames:
                        break
        except InputError as error:
            raise InputError(f"{error} {_kept(recorder)}") from None
        except OSError as error:
            raise InputError(
                f"Cannot write {output}: {error.strerror}. Check the disk and its free space. "
                f"{_kept(recorder)}"
            ) from None
        finally:
            if opened.dropped_frames:
                log.warning("The source lost %d frames.", opened.dropped_frames)
        log.info("%s", _kept(recorder))


def _dated(shot: Shot) -> Frame:
    """A camera's frame states no clock time, so its arrival is kept."""
    frame = shot.decode()
    return replace(frame, recorded_at=frame.recorded_at or shot.arrived)


def _kept(recorder: Recorder) -> str:
    if not recorder.files:
        return "Nothing was recorded."
    first, *later = recorder.files
    where = f"{first} to {later[-1].name}" if later else first
    return f"Recorded {recorder.frames} frame{'s' * (recorder.frames > 1)} in {where}."
