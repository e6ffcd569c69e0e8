"""`heattrail info`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from typing import Annotated

import numpy as np
import typer

from heattrail import InputError
from heattrail_drivers import Source, open_source
from heattrail_drivers.options import SCENE_OPTIONS
from heattrail_service.formats.messages import Json, dumps, rfc3339, rounded
from heattrail_service.formats.pixel import read_pixel
from heattrail_tools.cli.options import (
    Given,
    SourceArgument,
    parse_numbers,
    printable,
    with_source_options,
)


@with_source_options
def info(
    source: SourceArgument,
    frame: Annotated[int, typer.Option(min=0, help="The frame to measure, from 0.")] = 0,
    pixel: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A pixel to read.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    source_options: Given,
) -> None:
    """Show a source's size, length, camera and temperatures."""
    points = [parse_numbers(text, "--pixel", "X,Y") for text in pixel or []]
    with open_source(source, **source_options) as opened:
        facts = _describe(opened, frame, points)
    print(dumps(facts) if as_json else _as_text(facts))


def _describe(source: Source, index: int, points: list[list[float]]) -> Json:
    frames = source.count_frames()
    shot = next(source.shots(index), None)
    if shot is None:
        raise InputError(f"There is no frame {index}: the source has {frames}, counted from 0.")
    frame, calibration = shot.decode(), None
    celsius, saturated = np.empty(0), 0
    if frame.calibration is not None:
        celsius = frame.temperatures_c()
        celsius = celsius[np.isfinite(celsius)].astype(np.float64)
        saturated = int(frame.calibration.is_saturated(frame.pixels).sum())
        if is_dataclass(frame.calibration):
            calibration = asdict(frame.calibration)
    measures: dict[str, Callable[[], float]] = {
        "min_c": celsius.min,
        "mean_c": celsius.mean,
        "max_c": celsius.max,
    }
    return {
        **asdict(source.info),
        "frames": frames,
        "frame": index,
        "time_s": round(frame.time_s, 6),
        "recorded_at": rfc3339(frame.recorded_at),
        **{key: rounded(of(), 4) if celsius.size else None for key, of in measures.items()},
        "saturated_pixels": saturated,
        "calibration": calibration,
        "pixels": [read_pixel(frame, *point) for point in points],
    }


def _as_text(facts: Json) -> str:
    calibration = facts["calibration"] or {}
    heat = facts["note"] or "none"
    if facts["min_c"] is not None:
        heat = "{min_c:.2f} to {max_c:.2f} °C, mean {mean_c:.2f} °C".format(**facts)
    assumed = " (assumed; give --fps)" if facts["fps_is_assumed"] and facts["frames"] != 1 else ""
    rows = {
        "Size": f"{facts['width']}×{facts['height']}",
        "Frames": f"{facts['frames'] or 'endless'}, at {facts['fps']:.4g} a second{assumed}",
        "Camera": printable(facts["camera"] or ""),
        "Frame": f"{facts['frame']}, at {facts['time_s']:g} s",
        "Recorded": facts["recorded_at"],
        "Temperatures": heat,
        "Saturated": facts["saturated_pixels"]
        and f"{facts['saturated_pixels']} of the pixels, which may be hotter than they read",
        "Range": facts["range_c"] and "{:.1f} to {:.1f} °C".format(*facts["range_c"]),
        "Settings": ", ".join(
            f"{k} {calibration[k]:.4g}" for k in SCENE_OPTIONS if k in calibration
        ),
    }
    for pixel in facts["pixels"]:
        counts = "" if pixel["counts"] is None else f"{pixel['counts']} counts, "
        celsius = "no temperature" if pixel["temp_c"] is None else f"{pixel['temp_c']:.2f} °C"
        rows[f"Pixel {pixel['x']},{pixel['y']}"] = (
            counts + celsius + " or more" * pixel["saturated"]
        )
    return "\n".join(f"{name:<14} {value}" for name, value in rows.items() if value)
