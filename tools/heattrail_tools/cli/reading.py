"""Going through a source for a command that writes a result for every frame."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from heattrail_drivers import Shot, Source
from heattrail_drivers.live.camera import CameraDown
from heattrail_tools.cli.progress import progress
from heattrail_tools.cli.span import Span
from heattrail_tools.cli.stopping import until_interrupted

log = logging.getLogger(__name__)


def read_shots(
    name: str, source: Source, span: Span, title: str, output: Path | None
) -> Iterator[Shot]:
    """With a progress bar, unless the results go to the screen too."""
    shots = span.shots(source)
    if span.is_open and "://" in name and source.count_frames() is None:
        log.info("Press Ctrl-C to finish, or give --end.")
        shots = until_interrupted(shots)
    rows_on_screen = output is None and sys.stdout.isatty()
    with progress(
        title, lambda: span.estimate_frames(source), wanted=not rows_on_screen
    ) as advance:
        try:
            for shot in shots:
                yield shot
                advance()
        except CameraDown as error:  # these frames cannot be had again, so their results are kept
            log.warning("%s The results end here.", error)
    if source.dropped_frames:
        log.warning("%d frames came incomplete or too fast, and were lost.", source.dropped_frames)
