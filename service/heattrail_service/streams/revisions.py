"""Revisions, by which a client can change only what it has seen."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from heattrail_drivers import redacted
from heattrail_service.config import StreamSpec
from heattrail_service.formats.messages import dumps
from heattrail_service.formats.rules import RuleSpec

_SWITCHES = {"paused", "loop", "speed", "armed"}  # no form holds these


class Outdated(Exception):
    """What a client would change is no longer as it saw it."""


def rule_revision(rule: RuleSpec) -> str:
    return _digest(rule.model_dump(mode="json"))


def stream_revision(spec: StreamSpec) -> str:
    """Of its settings, and after the dash of its rules. It tells nothing of a password."""
    settings = spec.model_dump(mode="json", exclude={"rules", *_SWITCHES})
    rules = [rule_revision(rule) for rule in spec.rules]
    return f"{_digest(settings | {'source': redacted(spec.source)})}-{_digest(rules)}"


def check_stream(if_match: str | None, spec: StreamSpec, *, with_rules: bool) -> None:
    if if_match is not None:
        ours, theirs = stream_revision(spec), _tags(if_match)
        if not with_rules:
            ours, *theirs = (tag.partition("-")[0] for tag in (ours, *theirs))
        _check(ours, theirs, "stream")


def check_rule(if_match: str | None, if_none_match: str | None, rule: RuleSpec | None) -> None:
    if rule is not None and if_none_match == "*":
        raise Outdated(f"There is a rule named {rule.name} already. Choose another name.")
    if if_match is not None:
        if rule is None:
            raise Outdated("Someone else has deleted this rule meanwhile.")
        _check(rule_revision(rule), _tags(if_match), "rule")


def _check(ours: str, theirs: Iterable[str], what: str) -> None:
    if not {ours, "*"} & set(theirs):
        raise Outdated(
            f"Someone else has changed this {what} meanwhile. Open it again to see the change."
        )


def _tags(header: str) -> list[str]:
    """A proxy that compresses a reply marks its tag as weak."""
    return [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]


def _digest(value: object) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()[:12]
