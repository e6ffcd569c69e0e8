"""`heattrail probe`."""

from __future__ import annotations

import importlib
import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib import metadata
from typing import Annotated, Any

import typer

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.live.address import Address, redacted
from heattrail_drivers.live.drivers import CAMERA_SCHEMES, driver_for, is_camera
from heattrail_service.formats.messages import Json, dumps
from heattrail_tools.cli.options import Given, printable, with_source_options

TRIAL_S = 1.0


@with_source_options
def probe(
    camera: Annotated[
        str | None, typer.Argument(metavar="[URL]", help="Without one, cameras are listed.")
    ] = None,
    network: Annotated[
        bool, typer.Option("--network", help="List GigE cameras too, by a broadcast.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    source_options: Given,
) -> None:
    """List cameras, or show what one offers and whether it works. Passwords are left out."""
    if camera is not None and not is_camera(camera):
        schemes = ", ".join(f"{scheme}://" for scheme in CAMERA_SCHEMES)
        raise InputError(f"Give a camera's URL ({schemes}). For a file, use `heattrail info`.")
    report = {
        "heattrail": metadata.version("heattrail"),
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        **(_examine(camera, source_options) if camera else _list(network)),
    }
    print(dumps(report) if as_json else "\n".join(_lines(report)))
    if report.get("usable") is False:
        raise InputError(report["problem"])


def _list(network: bool) -> Json:
    kinds = ("usb", "gige") if network else ("usb",)
    drivers = [importlib.import_module(f"heattrail_drivers.live.{kind}") for kind in kinds]
    found = {"cameras": [camera for driver in drivers for camera in driver.discover()]}
    return found if network else {**found, "note": "Add --network to look for GigE cameras."}


def _examine(url: str, options: Given) -> Json:
    address = Address.parse(url)
    report: Json = {"source": redacted(url)}
    try:
        report["offers"] = driver_for(address).probe(address)
        with open_source(url, **options) as source:
            report["stream"] = asdict(source.info)
            for count, shot in enumerate(source.shots()):
                if shot.time_s >= TRIAL_S:
                    report["stream"]["measured_fps"] = round(count / shot.time_s, 1)
                    break
            report["stream"]["dropped_frames"] = source.dropped_frames
    except InputError as error:
        return {**report, "usable": False, "problem": str(error)}
    return {**report, "usable": True}


def _lines(value: Any, indent: str = "") -> Iterator[str]:
    entries = value.items() if isinstance(value, dict) else (("-", item) for item in value)
    for key, item in entries:
        label = f"{indent}{key}" + ("" if key == "-" else ":")
        if isinstance(item, str) and "\n" in item:
            yield label
            yield from (printable(f"{indent}  {line}") for line in item.splitlines())
        elif isinstance(item, dict | list) and item:
            yield printable(label)
            yield from _lines(item, indent + "  ")
        else:
            yield printable(f"{label} {'none' if item in (None, [], {}) else item}")
