"""Tracks as CSV, MOTChallenge text or JSON lines."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from enum import StrEnum
from typing import TextIO

from heattrail import Box, Detection, Frame, State, Step
from heattrail_service.formats.messages import rfc3339, track_json
from heattrail_service.formats.spreadsheet import as_text
from heattrail_tools.outputs.events import Replay

CSV_COLUMNS = (
    *("frame", "time_s", "track_id", "state", "x", "y", "w", "h", "score"),
    *("temp_mean_c", "temp_max_c", "recorded_at", "label", "vx_px_s", "vy_px_s", "hot_x", "hot_y"),
    *("x_m", "y_m", "speed_m_s", "height_m"),
)
_GROUND_CELLS = ("",) * 4  # there is no ground plane to give them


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
        time_s, recorded_at = f"{moment.time_s:.6f}", rfc3339(moment.recorded_at)
        self._writer.writerows(
            (
                *(moment.index, time_s, track.id, track.state),
                *_hundredths(*track.box),
                f"{track.score:.3f}",
                *_hundredths(track.temp_mean_c, track.temp_max_c),
                *(recorded_at, as_text(track.label or "")),
                *_hundredths(*track.velocity_px_s),
                *(track.hot_px or ("", "")),
                *_GROUND_CELLS,
            )
            for track in step.tracks
        )


class DetectionWriter:
    def __init__(self, text: TextIO, table_format: DetectionFormat) -> None:
        self._text, self._csv = text, None
        if table_format is DetectionFormat.CSV:
            self._csv = csv.writer(text, lineterminator="\n")
            self._csv.writerow(("frame", "id", "x", "y", "w", "h", "score", "label"))

    def add(self, index: int, detections: Iterable[Detection]) -> None:
        for one in detections:
            if self._csv is None:
                self._text.write(_mot_row(index, -1, one.box, one.score))
            else:
                cells = (
                    *_hundredths(*one.box),
                    f"{one.score:.3f}",
                    as_text(one.label) if one.label else -1,
                )
                self._csv.writerow((index + 1, -1, *cells))


def _hundredths(*values: float | None) -> list[str]:
    return ["" if value is None else f"{value:.2f}" for value in values]


def _mot_row(frame: int, track_id: int, box: Box, score: float) -> str:
    x, y, w, h = box
    return f"{frame + 1},{track_id},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{score:.3f},-1,-1,-1\n"


class MotWriter:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def add(self, _: Frame | None, step: Step) -> None:
        moment = step.moment
        for track in step.tracks:
            if track.state is not State.LOST:
                self._text.write(_mot_row(moment.index, track.id, track.box, track.score))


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
