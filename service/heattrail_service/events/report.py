"""How the store and the delivery channels tell of trouble."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from heattrail_service.events.age import AgeClock
from heattrail_service.events.saved import Notes, Saved

log = logging.getLogger(__name__)

LOSS_SHOWN_S = 86_400  # in health; the metrics count it for ever

Reason = Literal["damaged", "overflow", "purged", "refused"]
_WORDING: dict[Reason, str] = {
    "damaged": "lost to damage in the file",
    "overflow": "lost while the disk took none",
    "purged": "purged by retention before delivery",
    "refused": "refused for good, and left out",
}


class NotSaved(Exception):
    """A change is in force, but is not on the disk yet."""


class StoreUnreadable(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Report:
    """What health and the metrics show of the store, or of one channel."""

    name: str
    problems: list[str]
    waiting_events: int
    lost_events: Mapping[str, int]  # by reason, over all runs


@dataclass(frozen=True, slots=True)
class _Loss:
    total: int
    recent: int  # since a day went by without one
    last_age_clock_s: float


class Losses:
    """The events that the store or a channel has lost. A restart forgets none."""

    def __init__(self, notes: Notes, age: AgeClock) -> None:
        self._saved, self._age = Saved(notes, "lost/", _Loss), age

    def add(self, name: str, reason: Reason, count: int) -> None:
        if count:
            total, recent = self._counts(name, reason)
            if not recent:
                log.error("%s", _describe(name, reason, count))
            self._saved.set(
                f"{name}/{reason}", _Loss(total + count, recent + count, self._age.now_s)
            )

    def report(
        self, name: str, reasons: Iterable[Reason], problems: Iterable[str | None], waiting: int
    ) -> Report:
        counts = {reason: self._counts(name, reason) for reason in reasons}
        losses = [_describe(name, why, recent) for why, (_, recent) in counts.items() if recent]
        totals: dict[str, int] = {reason: total for reason, (total, _) in counts.items()}
        return Report(name, [*filter(None, problems), *losses], waiting, totals)

    def _counts(self, name: str, reason: Reason) -> tuple[int, int]:
        loss = self._saved.get(f"{name}/{reason}") or _Loss(0, 0, 0.0)
        is_recent = self._age.now_s - loss.last_age_clock_s < LOSS_SHOWN_S
        return loss.total, loss.recent if is_recent else 0


def _describe(name: str, reason: Reason, count: int) -> str:
    return f"{name}: {count} {'event was' if count == 1 else 'events were'} {_WORDING[reason]}."
