"""From the one string that names a source to its driver."""

from __future__ import annotations

import os
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from heattrail import InputError
from heattrail_drivers.calibrating import calibration_file, load_constants
from heattrail_drivers.file_source import FileSource
from heattrail_drivers.files.location import Location
from heattrail_drivers.live.drivers import CAMERA_SCHEMES
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.source import Source

_SCHEMES = ("sim", *CAMERA_SCHEMES)
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")


def open_source(
    source: str | os.PathLike[str], *, confine_to: Path | None = None, **options: Any
) -> Source:
    """Open a file, a folder of pictures or a URL. `options` are the fields of `SourceOptions`.

    With `confine_to`, the source and the `calibration` file are relative paths that must stay
    inside that folder. Whatever cannot be read or used raises `InputError`.
    """
    settings, text = _settings(options), os.fspath(source)
    if match := _SCHEME.match(text):
        scheme = match[1].lower()
        if scheme not in _SCHEMES:
            # The rest of the URL may hold a password.
            raise InputError(
                f"There is no driver for {scheme}:// sources. Give a file, a folder of "
                f"pictures, or a URL that starts with {', '.join(f'{s}://' for s in _SCHEMES)}."
            )
        if scheme == "pipe" and confine_to is not None:
            raise InputError("A pipe:// source can be given only on the command line or in TOML.")
        return _open_url(scheme + text[len(scheme) :], _vetted(settings, confine_to))
    return FileSource(Location(text, confine_to), settings)


def _open_url(url: str, options: SourceOptions) -> Source:
    """A driver is imported when it is used, so that a worker loads only its own."""
    if url.startswith("sim:"):
        from heattrail_drivers.sim import open_sim

        return open_sim(url, options)
    from heattrail_drivers.live.source import LiveSource

    return LiveSource(url, options)


def _settings(options: dict[str, Any]) -> SourceOptions:
    known = [field.name for field in fields(SourceOptions)]
    for name in options:
        if name not in known:
            raise InputError(f"{name!r} is not a source option. Choose from {', '.join(known)}.")
    if isinstance(options.get("calibration"), os.PathLike):
        options["calibration"] = os.fspath(options["calibration"])
    return SourceOptions(**options)


def _vetted(options: SourceOptions, confine_to: Path | None) -> SourceOptions:
    """A URL's driver knows nothing of `confine_to`, so it gets a file that is known to be good."""
    location = calibration_file(options, confine_to)
    if location is None or confine_to is None:
        return options
    load_constants(location)
    return replace(options, calibration=str(location.resolve()))
