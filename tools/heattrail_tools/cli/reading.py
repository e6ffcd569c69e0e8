"""Going through a source for a command that writes a result for every frame."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from heattrail import InputError
from heattrail_drivers import CameraDown, Shot, Source
from heattrail_tools.cli.progress import progress
from heattrail_tools.cli.span import Span
from heattrail_tools.cli.stopping import until_interrupted

log = logging.getLogger(__name__)


class SpanReader:
    """The shots of a span, with a progress bar unless the results go to the screen too."""

    def __init__(
        self, name: str, source: Source, span: Span, title: str, output: Path | None
    ) -> None:
        self._name, self._source, self._span, self._title = name, source, span, title
        self._rows_on_screen = output is None and sys.stdout.isatty()
        self.loss: CameraDown | None = None

    def __iter__(self) -> Iterator[Shot]:
        source, span = self._source, self._span
        shots = span.shots(source)
        if span.is_open and "://" in self._name and source.count_frames() is None:
            log.info("Press Ctrl-C to finish, or give --end.")
            shots = until_interrupted(shots)
        with progress(
            self._title, lambda: span.estimate_frames(source), wanted=not self._rows_on_screen
        ) as advance:
            try:
                for shot in shots:
                    yield shot
                    advance()
            except CameraDown as error:
                self.loss = error
        if dropped := source.dropped_frames:
            log.warning("%d frames came incomplete or too fast, and were lost.", dropped)

    def fail_if_cut_short(self) -> None:
        """Once the files are finished: a lost camera's frames cannot be had again."""
        if self.loss:
            raise InputError(f"{self.loss} The results end here.")
