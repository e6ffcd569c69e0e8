"""Reading what users write, in TOML or JSON, and saying what is wrong with it."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from heattrail import InputError
from heattrail_service.formats.names import NAME_PATTERN, valid_name

MAX_TOML_BYTES = 2**20
_SHAPES = {  # in place of Python's names for them
    "list_type": "give a list, in square brackets. In TOML, a list of tables has [[double]] ones",
    "model_type": "give one object. In TOML, head it with [single] brackets",
    "tuple_type": "give its numbers in square brackets, as in [320, 240]",
}

Text = Annotated[str, Field(min_length=1, max_length=4096)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


def read_toml(path: Path, remedy: str = "Save it as UTF-8.") -> dict[str, Any]:
    """`remedy` is what to do about a file that is not text."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TOML_BYTES + 1)
        if len(text) > MAX_TOML_BYTES:
            raise InputError(f"{path} is over 1 MiB, which is too long for a configuration.")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. {remedy}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def describe_problems(problems: Iterable[Mapping[str, Any]], known: Iterable[str] = ()) -> str:
    """Pydantic's findings as one line. Values are left out: they may be secrets, or NaN."""
    lines = []
    for problem in list(problems)[:5]:
        place = [part for part in problem["loc"] if part not in ("body", "query", "path")]
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
        text = str(problem["msg"]).removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            near = difflib.get_close_matches(str(place[-1]).lower(), list(known), 1)
            hint = f" (did you mean {near[0]}?)" if near else ""
            text = (
                "this key belongs in another table. In TOML, the heading above it names its table"
                if near == [place[-1]]
                else f"there is no such key{hint}"
            )
        elif problem.get("ctx", {}).get("pattern") == NAME_PATTERN:
            given = str(problem.get("input", ""))
            example = "" if "@" in given or "://" in given else valid_name(given)  # no password
            text = f"a name has 1 to 64 of A to Z, a to z, 0 to 9, - and _. Try {example or 'gate'}"
        elif key and problem["type"] in _SHAPES:
            text = _SHAPES[problem["type"]]
        elif problem["type"] == "json_invalid":
            key, text = "", "the body is not valid JSON"
        elif not key and problem["type"] != "value_error":
            text = "the body must be a JSON object, sent with Content-Type: application/json"
        lines.append(f"{key}: {text}" if key else text)
    return "; ".join(lines) + "."
