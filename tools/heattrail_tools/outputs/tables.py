"""Tracks as CSV, MOTChallenge text or JSON lines."""

from __future__ import annotations

from enum import StrEnum
from typing import TextIO

from heattrail import Box, Frame, State, Step
from heattrail_service.formats.messages import rfc3339, track_json
from heattrail_tools.outputs.events import Replay

CSV_HEADER = "frame,time_s,track_id,state,x,y,w,h,score,temp_mean_c,temp_max_c,recorded_at\n"


class TableFormat(StrEnum):
    CSV = "csv"
    MOT = "mot"
    JSONL = "jsonl"


class CsvWriter:
    """No cell holds a user's text, so none needs quoting."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._header = text, CSV_HEADER

    def add(self, _: Frame | None, step: Step) -> None:
        moment = step.moment
        self._text.write(self._header)  # not before the first frame has worked
        self._header = ""
        for track in step.tracks:
            mean, peak = (
                "" if c is None else f"{c:.2f}" for c in (track.temp_mean_c, track.temp_max_c)
            )
            x, y, w, h = track.box
            self._text.write(
                f"{moment.index},{moment.time_s:.6f},{track.id},{track.state},"
                f"{x:.2f},{y:.2f},{w:.2f},{h:.2f},{track.score:.3f},{mean},{peak},"
                f"{rfc3339(moment.recorded_at) or ''}\n"
            )


def mot_row(frame: int, track_id: int, box: Box, score: float) -> str:
    x, y, w, h = box
    return f"{frame + 1},{track_id},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{score:.3f},-1,-1,-1\n"


class MotWriter:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def add(self, _: Frame | None, step: Step) -> None:
        moment = step.moment
        for track in step.tracks:
            if track.state is not State.LOST:
                self._text.write(mot_row(moment.index, track.id, track.box, track.score))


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
