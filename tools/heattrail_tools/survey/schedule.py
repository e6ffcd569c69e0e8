"""Keeping every core at work on pieces, although each may depend on the one before.

A piece starts afresh if nothing is in view where the one before ends, and otherwise goes on from
that one's detector and tracks. Spare cores start pieces afresh on the chance, and such a result is
thrown away if the chance fails. So no track is ever cut, and the cores do not affect the result.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from heattrail_tools.survey.settings import Settings
from heattrail_tools.survey.sittings import Piece
from heattrail_tools.survey.state import State, digest
from heattrail_tools.survey.visits import Visit
from heattrail_tools.survey.watching import Outcome, watch
from heattrail_tools.survey.workers import CRASHED, Workers

LOOK_AHEAD = 3  # pieces for each worker; more would pile up behind a view that is never empty


class Sitting:
    """The results so far of one row of pieces. `basis` is a digest of the settings."""

    def __init__(self, pieces: list[Piece], basis: str, state: State) -> None:
        self.pieces, self._basis, self._state = pieces, basis, state
        self._done: list[tuple[str, Outcome]] = []

    @property
    def position(self) -> int:
        return len(self._done)

    @property
    def is_done(self) -> bool:
        return self.position == len(self.pieces)

    @property
    def tracks(self) -> list[Visit]:
        ended = [visit for _, outcome in self._done for visit in outcome.ended]
        return ended + self._done[-1][1].unfinished

    @property
    def faults(self) -> dict[Path, list[str]]:
        found: defaultdict[Path, list[str]] = defaultdict(list)
        for piece, (_, outcome) in zip(self.pieces, self._done, strict=True):
            found[piece.recording.found.path] += outcome.faults
        return found

    def advance(self) -> None:
        """Take in the results that are there, as far as the next piece could go on from them."""
        begun = self.position
        while not self.is_done and (outcome := self._state.get(key := self.key(self.position))):
            self._done.append((key, outcome))
        while not self.is_done and (busy := self._busy_key()) and not self._state.carried(busy):
            self._done.pop()
        for index in range(max(begun - 1, 0), self.position - 1):
            self._state.drop_carried(self._done[index][0])
            self._state.drop_carried(self._key(index, None))

    def key(self, index: int) -> str:
        return self._key(index, self._busy_key() if index == self.position else None)

    def job(self, index: int, settings: Settings) -> Callable[[], object]:
        busy_key = self._busy_key() if index == self.position else None
        carried = self._state.carried(busy_key) if busy_key else None
        before = self.pieces[index - 1] if index else None
        return partial(watch, settings, self.pieces[index], before, carried)

    def crashed(self, index: int) -> Outcome:
        """The tracks that went into the piece end where it began."""
        goes_on = 0 < index == self.position
        return Outcome(self._done[-1][1].unfinished if goes_on else [], faults=[CRASHED])

    def _busy_key(self) -> str | None:
        return self._done[-1][0] if self._done and self._done[-1][1].is_busy else None

    def _key(self, index: int, busy_key: str | None) -> str:
        read = self.pieces[max(index - 1, 0) : index + 1]
        spans = [(piece.recording.found, piece.start, piece.stop, piece.offset_s) for piece in read]
        # A piece that is tried again after a fault may end otherwise.
        return digest(self._basis, spans, busy_key and (busy_key, self._done[-1][1].faults))


def work_through(
    sittings: list[Sitting], settings: Settings, state: State, workers: Workers
) -> Iterator[None]:
    """Yields once for each piece that is settled."""
    waiting = deque(sorted(sittings, key=lambda sitting: -len(sitting.pieces)))
    active: list[Sitting] = []
    started: dict[str, tuple[Sitting, int]] = {}
    while waiting or active:
        while waiting and len(active) < workers.count:
            active.append(waiting.popleft())
        for sitting in active:
            begun = sitting.position
            sitting.advance()
            yield from [None] * (sitting.position - begun)
        if any(sitting.is_done for sitting in active):
            active = [sitting for sitting in active if not sitting.is_done]
            continue
        for ahead in range(LOOK_AHEAD * workers.count):
            for sitting in active:
                if workers.is_full or (index := sitting.position + ahead) >= len(sitting.pieces):
                    continue
                key = sitting.key(index)
                if key not in started and not (ahead and state.get(key)):
                    started[key] = sitting, index
                    workers.start(key, sitting.job(index, settings))
        key, result = workers.finish()
        sitting, index = started.pop(key)
        outcome, carried = result or (sitting.crashed(index), None)
        state.put(key, outcome, carried, retry=bool(outcome.faults))
