"""Tracks as rows of CSV or MOTChallenge text, for the command line and the service alike."""

from __future__ import annotations

from collections.abc import Iterable

from heattrail import State
from heattrail_service.formats.messages import TrackJson
from heattrail_service.formats.spreadsheet import as_text

CSV_COLUMNS = (
    *("frame", "time_s", "track_id", "state", "x", "y", "w", "h", "score"),
    *("temp_mean_c", "temp_max_c", "recorded_at", "label", "vx_px_s", "vy_px_s", "hot_x", "hot_y"),
    *("x_m", "y_m", "speed_m_s", "height_m"),
)


def csv_row(
    frame: int, time_s: float, recorded_at: str | None, track: TrackJson
) -> tuple[object, ...]:
    velocity, hot = track["velocity"], track["hot"]
    return (
        *(frame, f"{time_s:.6f}", track["id"], track["state"]),
        *hundredths(_box(track)),
        f"{track['score']:.3f}",
        *hundredths((track["temp_mean_c"], track["temp_max_c"])),
        *(recorded_at, as_text(track["label"] or "")),
        *hundredths((velocity["x"], velocity["y"])),
        *((hot["x"], hot["y"]) if hot else ("", "")),
        *hundredths((track["x_m"], track["y_m"], track["speed_m_s"], track["height_m"])),
    )


def mot_row(frame: int, track: TrackJson) -> str:
    """Empty for a lost track."""
    is_lost = track["state"] == State.LOST
    return "" if is_lost else mot_line(frame, track["id"], _box(track), track["score"])


def mot_line(frame: int, track_id: int, box: Iterable[float], score: float) -> str:
    return f"{frame + 1},{track_id},{','.join(hundredths(box))},{score:.3f},-1,-1,-1\n"


def hundredths(values: Iterable[float | None]) -> list[str]:
    return ["" if value is None else f"{value:.2f}" for value in values]


def _box(track: TrackJson) -> tuple[float, float, float, float]:
    box = track["box"]
    return box["x"], box["y"], box["w"], box["h"]
