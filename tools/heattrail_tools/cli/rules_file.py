"""The files given with --rules and --ground."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from heattrail import InputError
from heattrail_service.formats.ground import GroundSpec
from heattrail_service.formats.rules import RuleList, RuleSpec
from heattrail_service.formats.site import SiteSettings
from heattrail_service.formats.validation import Strict, describe_problems, read_toml


class RulesFile(Strict, SiteSettings):
    rules: RuleList = []  # noqa: RUF012 (pydantic copies it)
    ground: GroundSpec | None = None
    armed: bool = True


def read_rules(path: Path, source: str | None) -> RulesFile:
    """From `[[rules]]` tables, or from the `[[streams.rules]]` of a service's configuration."""
    file = _read(path, source, "rules")
    if not file.rules:
        raise InputError(f"{path} holds no rules. Give a [[rules]] table for each.")
    return file


def read_ground(path: Path, source: str | None) -> GroundSpec:
    if (ground := _read(path, source, "ground").ground) is None:
        raise InputError(f"{path} holds no ground. Give a [ground] table.")
    return ground


def _read(path: Path, source: str | None, wanted: str) -> RulesFile:
    table = read_toml(path)
    if isinstance(table.get("streams"), list):
        from heattrail_service.config import Settings, StreamSpec  # slow to import

        # A misspelt key stays, to be refused.
        unused = {*Settings.model_fields, *StreamSpec.model_fields} - RulesFile.model_fields.keys()
        both = table | _stream_with(wanted, path, table, source)
        table = {key: value for key, value in both.items() if key not in unused}
    if isinstance(table.get("rules"), dict):
        raise InputError(f"{path} has a [rules] table. Head each rule with [[rules]].")
    if isinstance(table.get("ground"), list) or table.keys() & GroundSpec.model_fields:
        raise InputError(f"{path}: Put the line [ground], with single brackets, above its keys.")
    try:
        return RulesFile.model_validate(table)
    except ValidationError as error:
        known = [*RulesFile.model_fields, *RuleSpec.model_fields, *GroundSpec.model_fields]
        raise InputError(f"{path}: {describe_problems(error.errors(), known)}") from None


def _stream_with(key: str, path: Path, table: dict[str, Any], source: str | None) -> Any:
    streams = [t for t in table["streams"] if isinstance(t, dict)]
    playing = [t for t in streams if source and _is_same(str(t.get("source")), path.parent, source)]
    found = [t for t in playing or [table, *streams] if t.get(key)]
    if len(found) > 1:
        raise InputError(
            f"{path} has {key} for several streams, and SOURCE does not tell which is meant. "
            f"Copy one stream's {key} to another file."
        )
    if not (found or table.get(key)) and any(t.get(key) for t in streams):
        raise InputError(f"{path} has {key} only for other streams than the one that plays SOURCE.")
    return found[0] if found else {}


def _is_same(configured: str, folder: Path, source: str) -> bool:
    return configured == source or (folder / configured).absolute() == Path(source).absolute()
