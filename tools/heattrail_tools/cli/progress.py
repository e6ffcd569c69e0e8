"""A progress bar on standard error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class LogAboveProgress(logging.Handler):
    """Looks up `sys.stderr` for each line, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


@contextmanager
def progress(
    title: str, count_total: Callable[[], int | None], *, wanted: bool = True
) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each item. Only a terminal gets a bar."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=count_total())
        yield lambda: bar.advance(task)
