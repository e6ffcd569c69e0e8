"""A survey's table, thumbnails and page."""

from __future__ import annotations

import base64
import csv
import hashlib
import json
import re
from importlib import resources
from pathlib import Path

from heattrail_service.formats.files import replacing, text_output
from heattrail_service.formats.messages import rfc3339, rounded
from heattrail_service.formats.spreadsheet import as_text
from heattrail_tools.survey.faults import legible
from heattrail_tools.survey.finding import THUMBNAILS_SUFFIX
from heattrail_tools.survey.job import Report
from heattrail_tools.survey.visits import Visit

COLUMNS = (
    *("visit", "file", "start_s", "end_file", "end_s", "recorded_start", "recorded_end"),
    *("duration_s", "path_px", "temp_mean_c", "temp_max_c", "label", "thumbnail"),
)
_THUMBNAIL = re.compile(r"[0-9a-f]{16}\.jpg")

Cell = str | float | None


def companions(table: Path) -> tuple[Path, Path]:
    """The page, and the folder of thumbnails."""
    return table.with_suffix(".html"), table.with_suffix(THUMBNAILS_SUFFIX)


def summary(report: Report) -> str:
    minutes, seconds = divmod(round(sum(r.duration_s for r in report.recordings)), 60)
    visits, files = len(report.visits), len(report.recordings)
    return (
        f"{visits} visit{'s' * (visits != 1)} in {files} recording{'s' * (files != 1)}, "
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02} in all."
    )


def write_table(report: Report, path: Path | None, thumbnails: Path | None = None) -> None:
    with text_output(path) as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(COLUMNS)
        for number, visit in enumerate(report.visits, 1):
            picture = f"{thumbnails.name}/{_name(visit)}" if thumbnails and visit.jpeg else ""
            cells = [*_cells(number, visit), legible(picture)]
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)


def write_all(report: Report, table: Path) -> None:
    """Thumbnails are named by content, so the old table's stay valid until it is replaced."""
    page, thumbnails = companions(table)
    pictures = {_name(visit): visit.jpeg for visit in report.visits if visit.jpeg}
    thumbnails.mkdir(exist_ok=True)
    for name, jpeg in pictures.items():
        if not (path := thumbnails / name).exists() or path.stat().st_size != len(jpeg):
            path.write_bytes(jpeg)
    with replacing(table) as table_draft, replacing(page) as page_draft:
        write_table(report, table_draft, thumbnails)
        page_draft.write_text(_page(report, table), encoding="utf-8")
    for path in thumbnails.iterdir():
        if _THUMBNAIL.fullmatch(path.name) and path.name not in pictures:
            path.unlink()


def _name(visit: Visit) -> str:
    return hashlib.sha256(visit.jpeg).hexdigest()[:16] + ".jpg"


def _cells(number: int, visit: Visit) -> list[Cell]:
    first, last, count = visit.first, visit.last, visit.temp_count
    return [
        number,
        *(first.file, rounded(first.file_s, 2)),
        *(last.file, rounded(last.file_s, 2)),
        *(rfc3339(first.recorded_at), rfc3339(last.recorded_at)),
        rounded(visit.duration_s, 2),
        round(visit.path_px),
        rounded(visit.temp_sum_c / count if count else None, 2),
        rounded(visit.temp_max_c if count else None, 2),
        visit.label and legible(visit.label),
    ]


def _page(report: Report, table: Path) -> str:
    content = {
        "title": legible(table.name),
        "summary": summary(report),
        "notes": [legible(note) for note in report.notes],
        "faults": [[legible(str(path)), legible(text)] for path, text in report.faults.items()],
        "columns": COLUMNS,
        "rows": [
            [*_cells(number, visit), base64.b64encode(visit.jpeg).decode()]
            for number, visit in enumerate(report.visits, 1)
        ],
    }
    template = resources.files("heattrail_tools.survey").joinpath("page.html").read_text("utf-8")
    # Without "<", no name can end the script element that holds it.
    return template.replace("{{content}}", json.dumps(content).replace("<", "\\u003c"))
