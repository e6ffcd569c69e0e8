"""Tracks as CSV, MOTChallenge text or JSON lines."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from enum import StrEnum
from typing import TextIO

from heattrail import Detection, Frame, Step
from heattrail_service.formats.messages import rfc3339, track_json
from heattrail_service.formats.spreadsheet import as_text
from heattrail_service.formats.track_table import (
    CSV_COLUMNS,
    csv_row,
    hundredths,
    mot_line,
    mot_row,
)
from heattrail_tools.outputs.events import Replay


class DetectionFormat(StrEnum):
    MOT = "mot"
    CSV = "csv"


class TableFormat(StrEnum):
    CSV = "csv"
    MOT = "mot"
    JSONL = "jsonl"


class CsvWriter:
    def __init__(self, text: TextIO) -> None:
        self._writer, self._has_header = csv.writer(text, lineterminator="\n"), False

    def add(self, _: Frame | None, step: Step) -> None:
        moment = step.moment
        if not self._has_header:  # not before the first frame has worked
            self._has_header = True
            self._writer.writerow(CSV_COLUMNS)
        when = moment.index, moment.time_s, rfc3339(moment.recorded_at)
        self._writer.writerows(csv_row(*when, track_json(track)) for track in step.tracks)


class DetectionWriter:
    def __init__(self, text: TextIO, table_format: DetectionFormat) -> None:
        self._text, self._csv = text, None
        if table_format is DetectionFormat.CSV:
            self._csv = csv.writer(text, lineterminator="\n")
            self._csv.writerow(("frame", "id", "x", "y", "w", "h", "score", "label"))

    def add(self, index: int, detections: Iterable[Detection]) -> None:
        for one in detections:
            if self._csv is None:
                self._text.write(mot_line(index, -1, one.box, one.score))
            else:
                cells = (
                    *hundredths(one.box),
                    f"{one.score:.3f}",
                    as_text(one.label) if one.label else -1,
                )
                self._csv.writerow((index + 1, -1, *cells))


class MotWriter:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def add(self, _: Frame | None, step: Step) -> None:
        self._text.writelines(mot_row(step.moment.index, track_json(t)) for t in step.tracks)


class JsonLinesWriter:
    """One `tracks` message a frame."""

    def __init__(self, text: TextIO, replay: Replay) -> None:
        self._text, self._replay = text, replay
        self._events = 0

    def add(self, _: Frame | None, step: Step) -> None:
        moment = step.moment
        self._events += len(step.events)
        body = {
            "type": "tracks",
            "tracks": [track_json(track) for track in step.tracks],
            "width": moment.width,
            "height": moment.height,
            "position": moment.index,
            "position_s": round(moment.time_s, 6),
            "stale": False,
            "ffc": moment.in_ffc,
            "last_event_id": self._events,
        }
        self._text.write(self._replay.line(moment, body))


def table_writer(
    table_format: TableFormat, text: TextIO, replay: Replay
) -> CsvWriter | MotWriter | JsonLinesWriter:
    if table_format is TableFormat.JSONL:
        return JsonLinesWriter(text, replay)
    return CsvWriter(text) if table_format is TableFormat.CSV else MotWriter(text)
