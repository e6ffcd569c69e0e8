"""A survey's tables and page."""

from __future__ import annotations

import base64
import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path

from heattrail import Box, InputError
from heattrail_service.formats.files import replacing, text_output
from heattrail_service.formats.messages import rfc3339, rounded
from heattrail_service.formats.spreadsheet import as_text
from heattrail_tools.survey import tracks
from heattrail_tools.survey.faults import legible
from heattrail_tools.survey.finding import THUMBNAILS_SUFFIX
from heattrail_tools.survey.job import Report
from heattrail_tools.survey.state import WorkCache
from heattrail_tools.survey.visits import Temperatures, Visit

VISIT_COLUMNS = (
    *("visit", "file", "start_s", "end_file", "end_s", "recorded_start", "recorded_end"),
    *("duration_s", "path_px", "temp_mean_c", "temp_max_c", "label", "thumbnail", "clip"),
    *("temp_median_c", "temp_p95_c", "temp_background_c", "best_view"),
)
TRACK_COLUMNS = ("visit", "file", "frame", "time_s", "recorded_at", *"xywh", *Temperatures._fields)
RECORDING_COLUMNS = ("file", "recorded_start", "duration_s", "visits", "fault")
TRAIL_LEGS, LEAST_LEG_S = 16, 0.5

# Pictures and clips, and their drafts. Those with shorter names may belong to older tables.
_OWN_FILE = re.compile(r"([0-9a-f]{20}|\.heattrail-[0-9a-f]{8})\.(jpg|mp4)")

Cell = str | float | None


@dataclass(frozen=True, slots=True)
class Outputs:
    table: Path
    tracks: Path
    recordings: Path
    page: Path
    thumbnails: Path
    checked: Path  # the user's, saved from the page; it is only ever read

    @classmethod
    def beside(cls, table: Path) -> Outputs:
        suffixes = ".tracks.csv", ".recordings.csv", ".html", THUMBNAILS_SUFFIX, ".checked.csv"
        return cls(table, *map(table.with_suffix, suffixes))

    def refuse_others_work(self) -> None:
        if "thumbnail" in (header := _header(self.table)) and header - set(VISIT_COLUMNS):
            raise InputError(
                f"{self.table} has columns of your own, which would be lost. Rename it: to "
                f"{self.checked.name} if it was saved from the page, to keep its marks."
            )
        for path, columns in (self.tracks, TRACK_COLUMNS), (self.recordings, RECORDING_COLUMNS):
            if _header(path) - set(columns):
                raise InputError(f"{path} holds other work, which would be lost. Rename it.")


def _header(path: Path) -> set[str]:
    if not path.is_file():
        return set()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return set(re.findall(r"\w+", file.readline()))


def summary(report: Report) -> str:
    minutes, seconds = divmod(round(sum(r.duration_s for r in report.recordings.values())), 60)
    visits, files = len(report.visits), len(report.recordings)
    return (
        f"{visits} visit{'s' * (visits != 1)} in {files} recording{'s' * (files != 1)}, "
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02} in all."
    )


def write_table(report: Report, stream: Path | None) -> None:
    _write_csv(stream, VISIT_COLUMNS, _visit_rows(report, None))


def write_all(report: Report, outputs: Outputs, cache: WorkCache) -> None:
    """The pictures of the earlier table stay until it has been replaced."""
    outputs.refuse_others_work()
    with ExitStack() as drafts:
        for path, columns, rows in (
            (outputs.table, VISIT_COLUMNS, _visit_rows(report, outputs.thumbnails)),
            (outputs.tracks, TRACK_COLUMNS, _track_rows(report, cache)),
            (outputs.recordings, RECORDING_COLUMNS, _recording_rows(report)),
        ):
            _write_csv(drafts.enter_context(replacing(path)), columns, rows)
        with text_output(drafts.enter_context(replacing(outputs.page))) as page:
            page.writelines(_page(report, outputs, cache))
    wanted = {visit.film for visit in report.visits}
    for path in outputs.thumbnails.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.stem not in wanted:
            path.unlink()


def _write_csv(path: Path | None, columns: Sequence[str], rows: Iterable[list[Cell]]) -> None:
    with text_output(path) as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def _hundredths(*values: float) -> list[Cell]:
    return [rounded(value, 2) if math.isfinite(value) else None for value in values]


def _visit_rows(report: Report, thumbnails: Path | None) -> Iterator[list[Cell]]:
    for number, visit in enumerate(report.visits, 1):
        first, last, best = visit.first, visit.last, visit.best
        mean_c, max_c, *more_c = _hundredths(*visit.temperatures)
        film = legible(f"{thumbnails.name}/{visit.film}") if thumbnails and visit.film else None
        x, y = map(round, best.box.centre)
        yield [
            number,
            *(legible(first.file), rounded(first.file_s, 2)),
            *(legible(last.file), rounded(last.file_s, 2)),
            *(rfc3339(first.recorded_at), rfc3339(last.recorded_at)),
            *(rounded(visit.duration_s, 2), round(visit.path_px), mean_c, max_c),
            visit.label and legible(visit.label),
            *(film and f"{film}.jpg", film and f"{film}.mp4", *more_c),
            f"{report.recordings[best.file].identity}:{best.frame}:{x}:{y}",
        ]


def _track_rows(report: Report, cache: WorkCache) -> Iterator[list[Cell]]:
    for number, visit in enumerate(report.visits, 1):
        for file in visit.stretches:
            name = legible(file)
            for frame, time_s, recorded_s, box, temperatures in tracks.rows(visit, file, cache):
                stamp = None if math.isnan(recorded_s) else datetime.fromtimestamp(recorded_s, UTC)
                place: list[Cell] = [number, name, frame, rounded(time_s, 6), rfc3339(stamp)]
                yield [*place, *_hundredths(*box, *temperatures)]


def _recording_rows(report: Report) -> Iterator[list[Cell]]:
    """A visit counts for each file that it is seen in."""
    visits = Counter(file for visit in report.visits for file in visit.stretches)
    for path, recording in report.recordings.items():
        start = rfc3339(recording.first.recorded_at if recording.first else None)
        fault = report.faults.get(path)
        yield [legible(path), start, rounded(recording.duration_s, 2), visits[path], fault]
    for path, fault in report.faults.items():
        if path not in report.recordings:
            yield [legible(path), None, None, None, fault]


def _trail(visit: Visit, report: Report, cache: WorkCache) -> Iterator[list[Cell]]:
    """Roughly where it was when, so that the page can place the marks of an earlier survey."""
    leg_s = max(visit.duration_s / TRAIL_LEGS, LEAST_LEG_S)
    for file in visit.stretches:
        legs: dict[float, tuple[int, int, Box]] = {}
        for row in tracks.rows(visit, file, cache):
            first, _, area = legs.get(leg := row.time_s // leg_s, (row.frame, row.frame, row.box))
            legs[leg] = first, row.frame, Box.enclosing([area, row.box])
        for first, last, area in legs.values():
            yield [report.recordings[file].identity, first, last, *map(round, area.xyxy)]


def _page(report: Report, outputs: Outputs, cache: WorkCache) -> Iterator[str]:
    """In parts, since all the pictures together may be large."""
    folder = resources.files("heattrail_tools.survey") / "page"
    page, *scripts = (
        (folder / name).read_text("utf-8") for name in ("index.html", "marks.js", "visits.js")
    )
    head, tail = page.replace("{{script}}", "\n".join(scripts)).split("{{content}}")
    checked = outputs.checked
    about = {
        "title": legible(outputs.table.name),
        "summary": summary(report),
        "notes": [legible(note) for note in report.notes],
        "columns": VISIT_COLUMNS,
        "recordings": list(_recording_rows(report)),
        "identities": [recording.identity for recording in report.recordings.values()],
        "checkedName": legible(checked.name),
        "checked": checked.is_file() and [_base64(checked), checked.stat().st_mtime_ns // 10**6],
    }
    yield f"{head}[{_json(about)}"
    for visit, cells in zip(report.visits, _visit_rows(report, outputs.thumbnails), strict=True):
        picture = visit.film and _base64(outputs.thumbnails / f"{visit.film}.jpg")
        yield ",\n" + _json([cells, list(_trail(visit, report, cache)), picture])
    yield f"]{tail}"


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def _json(value: object) -> str:
    # Without "<", no name can end the script element that holds it.
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
