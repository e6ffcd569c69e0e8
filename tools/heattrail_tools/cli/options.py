"""Options that several commands share."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from heattrail import InputError

Command = Callable[..., None]
Given = dict[str, Any]

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A recording, a folder of pictures or sim://SCENE.")
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="In place of standard output.")
]


def option_group(
    argument: str, panel: str, **options: tuple[Any, str]
) -> Callable[[Command], Command]:
    """Adds options, each given as (type, help), and passes those in use as one dict, `argument`."""
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=text, rich_help_panel=panel)],
        )
        for name, (kind, text) in options.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {name: value for name in options if (value := values.pop(name)) is not None}
            command(**values, **{argument: given})

        own = inspect.signature(command, eval_str=True).parameters.values()
        parameters = [*(p for p in own if p.name != argument), *added]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


with_source_options = option_group(
    "source_options",
    "Source",
    fps=(float, "Frames a second, in place of the source's own times."),
    scale=(float, "Kelvin per count of a linear source, such as 0.01."),
    offset_c=(float, "The temperature of count 0 with --scale, if it is not -273.15."),
    unit=(str, "celsius, kelvin or fahrenheit, for float pictures."),
    emissivity=(float, "The target's emissivity, 0.01 to 1."),
    distance_m=(float, "The distance to the target."),
    reflected_c=(float, "The temperature that the target reflects."),
    air_c=(float, "The temperature of the air."),
    humidity=(float, "Relative humidity, 0 to 1."),
    calibration=(str, "A radiometric JPEG of the same camera, or COUNTS:CELSIUS,COUNTS:CELSIUS."),
)


def parse_numbers(text: str, option: str, form: str) -> list[float]:
    """As many numbers as `form`, such as X,Y, has names."""
    try:
        numbers = [float(part) for part in re.split(r"\s*[,\s]\s*", text.strip())]
    except ValueError:
        numbers = []
    if len(numbers) != form.count(",") + 1:
        raise InputError(f"{option} {text!r} cannot be read. Give numbers in the form {form}.")
    return numbers


def printable(text: str) -> str:
    """A file's or camera's own text must not steer the terminal."""
    return "".join(filter(str.isprintable, text))
