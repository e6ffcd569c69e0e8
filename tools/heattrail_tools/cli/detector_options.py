"""The options that choose and set up a detector."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from heattrail import InputError
from heattrail.detection.choice import DETECTORS
from heattrail_tools.cli.options import Given, option_group, parse_numbers

MinScoreOption = Annotated[
    float | None,
    typer.Option(help="The lowest score that can start a track.", rich_help_panel="Detector"),
]
with_detector_options = option_group(
    "detector_options",
    "Detector",
    detector=(str, f"Find targets without a seed: {', '.join(DETECTORS)}."),
    model=(str, "A network's ONNX file, or its name on the Hugging Face hub."),
    classes=(list[str], "What a network looks for. Repeat it, or use commas."),
    sensitivity=(float, "warm: 0 to 1. More finds fainter bodies, and more that are none."),
    min_size_px=(float, "warm: the least longer side of a box."),
    max_size_px=(float, "warm: the greatest longer side of a box."),
    min_temp_c=(float, "warm: the least temperature of a body's warmest part."),
    max_temp_c=(float, "warm: the greatest temperature of a body's warmest part."),
    ignore=(list[str], "warm: a polygon to leave out, as 'X,Y X,Y X,Y'. Repeat it for more."),
)


def parsed(options: Given) -> Given:
    """In the form that REST and TOML give."""
    result = dict(options)
    if "classes" in options:
        result["classes"] = [n.strip() for text in options["classes"] for n in text.split(",")]
    if "ignore" in options:
        result["ignore"] = [_polygon(text) for text in options["ignore"]]
    return result


def _polygon(text: str) -> list[tuple[float, float]]:
    corners, odd = divmod(len(re.findall(r"[^\s,;]+", text)), 2)
    if odd or corners < 3:
        raise InputError(f"--ignore {text!r} needs three corners or more, as 'X,Y X,Y X,Y'.")
    numbers = parse_numbers(text.replace(";", " "), "--ignore", ",".join(["X,Y"] * corners))
    return list(zip(numbers[::2], numbers[1::2], strict=True))
