"""Events as JSON lines, and how many each rule has raised."""

from __future__ import annotations

import platform
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import TextIO

from heattrail import Frame, RuleEvent, Step
from heattrail.frame import Moment
from heattrail.rules import Line, Rule, Zone
from heattrail_service.formats.messages import (
    ALARMING,
    Envelopes,
    Json,
    dumps,
    event_json,
    frame_stamp,
)


class Replay:
    """Messages as the service would send them, had it begun to play now."""

    def __init__(self, stream: str) -> None:
        self._stream, self._envelopes = stream, Envelopes(platform.node())
        self._zero: datetime | None = None

    def line(self, moment: Moment, body: Json) -> str:
        since_zero = timedelta(seconds=moment.time_s)
        self._zero = self._zero or datetime.now(UTC) - since_zero
        stamp = frame_stamp(moment, self._zero + since_zero)
        return dumps(self._envelopes.wrap(self._stream, stamp, body)) + "\n"


class EventWriter:
    """`alarming` names the rules that would sound the console."""

    def __init__(self, text: TextIO, replay: Replay, alarming: Collection[str]) -> None:
        self._text, self._replay, self._alarming = text, replay, alarming
        self._last_id = 0

    def add(self, _: Frame | None, step: Step) -> None:
        for event in step.events:
            self._last_id += 1
            body = {**event_json(event), "event_id": self._last_id}
            if isinstance(event, RuleEvent):
                body["alarm"] = event.type in ALARMING and event.rule in self._alarming
            self._text.write(self._replay.line(step.moment, body))
        if step.events:
            self._text.flush()  # a pipe's reader acts on them now


class RuleCounts:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, _: Frame | None, step: Step) -> None:
        for event in step.events:
            if isinstance(event, RuleEvent):
                self._counts[event.rule, event.direction or event.type.partition(".")[2]] += 1

    def lines(self) -> list[str]:
        return [
            f"{rule.name}: " + ", ".join(f"{w} {self._counts[rule.name, w]}" for w in _words(rule))
            for rule in self._rules
        ]


def _words(rule: Rule) -> tuple[str, ...]:
    if isinstance(rule, Line):
        return (rule.direction,) if rule.direction else ("right", "left")
    return ("entered", "left", "dwell") if isinstance(rule, Zone) else ("alarm", "clear")
