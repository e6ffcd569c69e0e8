"""Events as JSON lines, and a run's summary."""

from __future__ import annotations

import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TextIO

from heattrail import Frame, RuleEvent, Step
from heattrail.association import MAX_DETECTIONS, Associator
from heattrail.frame import Moment
from heattrail.rules import Line, Rule, Zone
from heattrail.rules.kinds import DIRECTIONS
from heattrail_service.formats.messages import (
    Envelopes,
    Json,
    dumps,
    event_json,
    frame_stamp,
)

IsAlarm = Callable[[RuleEvent, datetime], bool]


class Replay:
    """Messages as the service would send them, had it begun to play now."""

    def __init__(self, stream: str) -> None:
        self._stream, self._envelopes = stream, Envelopes(platform.node())
        self._zero: datetime | None = None

    def played_at(self, moment: Moment) -> datetime:
        since_zero = timedelta(seconds=moment.time_s)
        self._zero = self._zero or datetime.now(UTC) - since_zero
        return self._zero + since_zero

    def line(self, moment: Moment, body: Json) -> str:
        stamp = frame_stamp(moment, self.played_at(moment))
        return dumps(self._envelopes.wrap(self._stream, stamp, body)) + "\n"


class EventWriter:
    def __init__(self, text: TextIO, replay: Replay, is_alarm: IsAlarm) -> None:
        self._text, self._replay, self._is_alarm = text, replay, is_alarm
        self._last_id = 0

    def add(self, _: Frame | None, step: Step) -> None:
        self._replay.played_at(step.moment)  # the clock starts with the first frame
        for event in step.events:
            self._last_id += 1
            body = {**event_json(event), "event_id": self._last_id}
            if isinstance(event, RuleEvent):
                when = step.moment.recorded_at or self._replay.played_at(step.moment)
                body["alarm"] = self._is_alarm(event, when)
            self._text.write(self._replay.line(step.moment, body))
        if step.events:
            self._text.flush()  # a pipe's reader acts on them now


class Summary:
    """Each rule's counts, and what would otherwise pass unnoticed."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._counts: Counter[tuple[str, str]] = Counter()
        self._problems: Counter[str] = Counter()  # in how many frames
        self._has_tracks = False
        self._saturated = 0

    def add(self, _: Frame | None, step: Step) -> None:
        self._has_tracks |= bool(step.tracks)
        self._saturated += sum(track.saturated for track in step.tracks)
        self._saturated += sum(state.saturated for state in step.rules)
        self._problems.update({state.problem for state in step.rules if state.problem})
        self.count(step)

    def count(self, step: Step) -> None:
        for event in step.events:
            if isinstance(event, RuleEvent):
                word = event.direction_name or event.direction or event.type.partition(".")[2]
                self._counts[event.rule, word] += 1

    def lines(self, associator: Associator | None) -> Iterator[str]:
        """`associator` is None if nothing was detecting."""
        if associator is not None:
            yield from self._on_detections(associator)
        if self._saturated:
            yield f"{self._saturated} readings were saturated: the truth may be hotter."
        for problem, frames in self._problems.items():
            yield f"In {frames} frames a rule was not watching. {problem}"
        for rule in self._rules:
            counts = (f"{word} {self._counts[rule.name, word]}" for word in _words(rule))
            yield f"{rule.name}: {', '.join(counts)}"

    def _on_detections(self, associator: Associator) -> Iterator[str]:
        counts = associator.counts
        if not self._has_tracks:  # an empty table alone looks like a fault
            weak = (
                f" {counts.too_weak} detections scored too low to start a track: "
                f"{counts.best_too_weak:.2f} at best, and --min-score is {associator.min_score:g}."
            )
            yield "No target was found." + (weak if counts.too_weak else "")
        if counts.over_limit:
            yield (
                f"{counts.over_limit} detections were left out, since only a frame's "
                f"{MAX_DETECTIONS} surest are used. Ask the detector for fewer, as with --classes "
                "or --min-size-px."
            )


def _words(rule: Rule) -> tuple[str, ...]:
    if isinstance(rule, Line):
        return tuple(rule.called(side) for side in DIRECTIONS if rule.direction in (None, side))
    return ("entered", "left", "dwell") if isinstance(rule, Zone) else ("alarm", "clear")
