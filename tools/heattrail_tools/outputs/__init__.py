"""The files that `heattrail track` writes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from heattrail import Frame, Step
from heattrail_drivers import SourceInfo
from heattrail_service.formats.files import replacing, text_output
from heattrail_service.formats.names import stream_name
from heattrail_tools.outputs.events import EventWriter, IsAlarm, Replay
from heattrail_tools.outputs.tables import TableFormat, table_writer

__all__ = ["TableFormat", "open_outputs"]


class Sink(Protocol):
    def add(self, frame: Frame | None, step: Step) -> None: ...


@contextlib.contextmanager
def open_outputs(
    source: str,
    info: SourceInfo,
    table: Path | None,
    table_format: TableFormat | None,
    video: Path | None,
    plot: Path | None,
    events: Path | None,
    is_alarm: IsAlarm,
) -> Iterator[list[Sink]]:
    """No file takes its place until all of them are whole."""
    if table_format is None:
        is_jsonl = table is not None and table.suffix.lower() == ".jsonl"
        table_format = TableFormat.JSONL if is_jsonl else TableFormat.CSV
    with contextlib.ExitStack() as renames, contextlib.ExitStack() as writers:
        text = writers.enter_context(text_output(table and renames.enter_context(replacing(table))))
        replay = Replay(stream_name(source))
        sinks: list[Sink] = [table_writer(table_format, text, replay)]
        if events is not None:
            text = writers.enter_context(text_output(renames.enter_context(replacing(events))))
            sinks.append(EventWriter(text, replay, is_alarm))
        if video is not None:
            from heattrail_tools.outputs.video import overlay_video

            draft = renames.enter_context(replacing(video))
            sinks.append(writers.enter_context(overlay_video(draft, info)))
        if plot is not None:
            from heattrail_tools.outputs.plot import track_plot

            sinks.append(writers.enter_context(track_plot(renames.enter_context(replacing(plot)))))
        yield sinks
