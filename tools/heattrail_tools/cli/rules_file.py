"""The file given with --rules."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from heattrail import InputError
from heattrail_service.formats.rules import RuleList, RuleSpec
from heattrail_service.formats.validation import Strict, describe_problems, read_toml


class _RulesFile(Strict):
    rules: RuleList = []  # noqa: RUF012 (pydantic copies it)


def read_rules(path: Path, source: str | None) -> list[RuleSpec]:
    """From `[[rules]]` tables, or from the `[[streams.rules]]` of a service's configuration."""
    table = read_toml(path)
    if isinstance(table.get("streams"), list):
        table = {"rules": _rules_of_stream(path, table, source)}
    if isinstance(table.get("rules"), dict):
        raise InputError(f"{path} has a [rules] table. Head each rule with [[rules]].")
    try:
        rules = _RulesFile.model_validate(table).rules
    except ValidationError as error:
        known = ["rules", *RuleSpec.model_fields]
        raise InputError(f"{path}: {describe_problems(error.errors(), known)}") from None
    if not rules:
        raise InputError(f"{path} holds no rules. Give a [[rules]] table for each.")
    return rules


def _rules_of_stream(path: Path, table: dict[str, Any], source: str | None) -> Any:
    ruled = [t for t in [table, *table["streams"]] if isinstance(t, dict) and t.get("rules")]
    if len(ruled) > 1:
        ruled = [t for t in ruled if source and _is_same(str(t.get("source")), path.parent, source)]
        if len(ruled) != 1:
            raise InputError(
                f"{path} has rules for several streams, and SOURCE does not tell which is meant. "
                "Copy one stream's rules to a file of their own."
            )
    return ruled[0]["rules"] if ruled else []


def _is_same(configured: str, folder: Path, source: str) -> bool:
    return configured == source or (folder / configured).absolute() == Path(source).absolute()
