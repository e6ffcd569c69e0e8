"""Keeping every core at work on pieces, although each may depend on the one before.

A run starts afresh on one piece, and goes on into the next for as long as something is in view
where a piece ends. Spare cores start runs further on, in case the view proves empty there; such a
run is thrown away if it does not. So no track is ever cut, and the cores do not affect the result.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from heattrail_tools.survey.recordings import SurveySettings
from heattrail_tools.survey.sittings import Piece
from heattrail_tools.survey.state import WorkCache, digest
from heattrail_tools.survey.visits import Visit
from heattrail_tools.survey.watching import Outcome, PieceTracker
from heattrail_tools.survey.workers import CRASHED, Workers

LOOK_AHEAD = 3  # pieces for each worker; more would pile up behind a view that is never empty


@dataclass(frozen=True, slots=True)
class _Run:
    covers: str  # a digest of the pieces that it depends on
    outcomes: list[Outcome]


class Sitting:
    """The results so far of one row of pieces. `basis` is a digest of the settings."""

    def __init__(self, pieces: list[Piece], basis: str, cache: WorkCache) -> None:
        self.pieces, self._basis, self._cache = pieces, basis, cache
        self._settled: list[Outcome] = []
        self._running: dict[int, list[Outcome]] = {}  # by the piece that each began on
        self._runs: dict[int, _Run] = {}  # likewise; those that were finished in this survey

    @property
    def progress(self) -> int:
        """How many pieces have their final result."""
        return len(self._settled) + len(self._running.get(len(self._settled), ()))

    @property
    def is_done(self) -> bool:
        return len(self._settled) == len(self.pieces)

    @property
    def tracks(self) -> list[Visit]:
        ended = [visit for outcome in self._settled for visit in outcome.ended]
        return ended + self._settled[-1].unfinished

    @property
    def faults(self) -> dict[Path, list[str]]:
        found: defaultdict[Path, list[str]] = defaultdict(list)
        for piece, outcome in zip(self.pieces, self._settled, strict=True):
            found[piece.recording.found.path] += outcome.faults
        return found

    def settle(self) -> None:
        """Take in the finished runs that follow on from those before."""
        while not self.is_done and (run := self._finished(len(self._settled))):
            self._settled += run.outcomes

    def start(self, ahead: int, settings: SurveySettings, workers: Workers) -> None:
        """Start a run so many pieces beyond the last result, if none has been made there."""
        first = self.progress + ahead
        if first >= len(self.pieces) or first in self._running or not self._may_count(first):
            return
        if not self._finished(first):
            self._running[first] = []
            watcher = PieceTracker(settings, self.pieces[first - 1] if first else None)
            workers.start((self, first), watcher, self.pieces[first])

    def take(self, first: int, outcome: Outcome | None, workers: Workers) -> None:
        """The next result of the run that began on `first`; None if its process died."""
        outcomes = self._running[first]
        # The tracks that went into a crashed piece end where it began.
        outcome = outcome or Outcome(outcomes[-1].unfinished if outcomes else [], faults=[CRASHED])
        while outcome.rows:
            self._cache.put(*outcome.rows.popitem(), retry=False)
        if outcomes:
            outcomes[-1].unfinished = []  # they have gone on
        outcomes.append(outcome)
        following = first + len(outcomes)
        if not outcome.is_busy or following == len(self.pieces):
            run = self._runs[first] = _Run(self._covers(first, outcomes), outcomes)
            self._cache.put(self._key(first), run, retry=any(one.faults for one in outcomes))
        elif self._may_count(first):
            workers.call_again((self, first), self.pieces[following])
            return
        del self._running[first]

    def _may_count(self, first: int) -> bool:
        """False once the piece before it is known to end with something in view."""
        return first == len(self._settled) or first > self.progress

    def _finished(self, first: int) -> _Run | None:
        run = self._runs.get(first) or self._cache.get(self._key(first), _Run)
        for outcome in run.outcomes if run else ():
            for visit in outcome.ended + outcome.unfinished:
                self._cache.keep(chain(*visit.stretches.values()))
        return run if run and run.covers == self._covers(first, run.outcomes) else None

    def _key(self, first: int) -> str:
        return self._digest(first, first + 1)

    def _covers(self, first: int, outcomes: list[Outcome]) -> str:
        # A run that ended busy is no longer whole if a file has been added after it.
        return self._digest(first, first + len(outcomes) + outcomes[-1].is_busy)

    def _digest(self, first: int, stop: int) -> str:
        read = self.pieces[max(first - 1, 0) : stop]
        return digest(self._basis, [(p.recording.found, p.start, p.stop, p.offset_s) for p in read])


def work_through(
    sittings: list[Sitting], settings: SurveySettings, workers: Workers
) -> Iterator[None]:
    """Yields once for each piece that has its final result."""
    waiting = deque(sorted(sittings, key=lambda sitting: -len(sitting.pieces)))
    active: dict[Sitting, int] = {}  # with the progress that has been told
    while waiting or active:
        while waiting and len(active) < workers.count:
            active[waiting.popleft()] = 0
        for sitting, told in active.items():
            sitting.settle()
            active[sitting] = sitting.progress
            yield from [None] * (sitting.progress - told)
        if any(sitting.is_done for sitting in active):
            active = {sitting: told for sitting, told in active.items() if not sitting.is_done}
            continue
        for ahead in range(LOOK_AHEAD * workers.count):
            for sitting in active:
                if not workers.is_full:
                    sitting.start(ahead, settings, workers)
        (sitting, first), outcome = workers.finish()
        sitting.take(first, outcome, workers)
