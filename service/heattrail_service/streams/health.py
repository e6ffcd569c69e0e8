"""The one answer to "is this rule watching?". Each problem is a sentence, and None is a yes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from heattrail_service.formats.rules import RuleSpec
from heattrail_service.protocol import RuleReport, Status

AT_REST = ("paused", "ended")


def stream_problem(status: Status, *, is_blind: bool) -> str | None:
    if status.state != "running":
        ending = f"{'has' if status.state in ('ended', 'failed') else 'is'} {status.state}"
        return f"The stream {ending}. {status.error or ''}".strip()
    return "The lens is covered or fogged." if is_blind else None


def rule_problem(
    rule: RuleSpec, of_source: str | None, of_detector: str | None, report: RuleReport | None
) -> str | None:
    """The most lasting cause comes first. `report` is the worker's, as of its last frame."""
    if problem := of_source or (report and report.problem):
        return problem
    if report is None or (rule.kind == "temperature" and report.temp_c is None):
        return "The rule has had no frame yet."
    return None if rule.kind == "temperature" else of_detector


def health_lines(
    stream_id: str, fault: str | None, rule_problems: Mapping[str, str | None]
) -> Iterator[str]:
    """One for each cause. A stream's `fault` counts even if it has no rule."""
    rules_by_cause: dict[str, list[str]] = {fault: []} if fault else {}
    for name, problem in rule_problems.items():
        if problem:
            rules_by_cause.setdefault(problem, []).append(name)
    for cause, names in rules_by_cause.items():
        verb = "is" if len(names) == 1 else "are"
        idle = f"{', '.join(names)} {verb} not watching. " if names else ""
        yield f"Stream {stream_id}: {idle}{cause}"
