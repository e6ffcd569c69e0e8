"""What each rule has counted: since it was made or reset, and in a period."""

from __future__ import annotations

import sqlite3
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise, product

from heattrail_service.events.query import EventKind, EventQuery, count_events, read_kinds, time_ms
from heattrail_service.events.schema import TALLY_MS
from heattrail_service.events.store import Store
from heattrail_service.formats.messages import Json
from heattrail_service.formats.rules import RuleSpec

Counts = dict[str, int]  # by the words below

COUNTED = {
    "line": {"right": "line.crossed", "left": "line.crossed"},
    "zone": {"entered": "zone.entered", "left": "zone.left", "dwell": "zone.dwell"},
    "temperature": {"alarm": "temperature.alarm", "clear": "temperature.clear"},
}
_OPPOSITE = {"right": "left", "left": "right"}


@dataclass(frozen=True, slots=True)
class _Life:
    """A name's events bear its epoch, which rises when its rule is deleted or its line reversed."""

    rule: RuleSpec | None  # None while there is none of that name
    first_epoch: int
    epoch: int
    since: datetime | None = None  # when it was made or reset, if that is known
    at_reset: Counts = field(default_factory=dict)


class RuleCounts:
    def __init__(self, store: Store) -> None:
        self._log, self._saved = store.log, store.saved("rule_life", _Life)
        self._lives = dict(self._saved.items())

    def epoch(self, stream: str, name: str) -> int:
        life = self._lives.get(f"{stream}/{name}")
        return life.epoch if life else 0

    def follow(self, stream: str, rules: Iterable[RuleSpec]) -> None:
        """Call it with a stream's rules as soon as no event of its former ones can come."""
        by_name = {rule.name: rule for rule in rules}
        # A name that has events and no life is from store format 1.
        counted = {
            k.rule: k.epoch
            for k in sorted(self._log.totals, key=lambda k: k.epoch)
            if k.stream == stream
        }
        known = [key.partition("/")[2] for key in self._lives if key.startswith(f"{stream}/")]
        for name in {*by_name, *counted, *known} - {""}:
            rule, life = by_name.get(name), self._lives.get(f"{stream}/{name}")
            if life is None and name in counted:
                epoch = counted[name] + (rule is None)
                life = _Life(rule, epoch, epoch)
            life = _followed(life or _Life(None, 0, 0), rule)
            self._set(f"{stream}/{name}", life if rule or name in counted else None)

    def running(self, stream: str, rule: RuleSpec) -> tuple[Counts, datetime | None]:
        """With the time from which they count, if it is known."""
        life = self._life(stream, rule)
        totals = _in_words(stream, life, self._log.totals)
        return {w: max(n - life.at_reset.get(w, 0), 0) for w, n in totals.items()}, life.since

    def reset(self, stream: str, rule: RuleSpec) -> None:
        life = self._life(stream, rule)
        totals = _in_words(stream, life, self._log.totals)
        self._set(f"{stream}/{rule.name}", replace(life, at_reset=totals, since=datetime.now(UTC)))

    async def in_period(
        self, stream: str, rule: RuleSpec, edges_ms: Sequence[int]
    ) -> tuple[list[Counts], int]:
        """Between each edge and the next. Also says how many events may be left out,
        since their exact times are no longer known."""
        life = self._life(stream, rule)
        query = EventQuery(
            stream=stream, rule=rule.name, since_ms=edges_ms[0], until_ms=edges_ms[-1]
        )
        kinds, unstored = set(_words(stream, life)), self._log.unstored(query)
        bins, missing = await self._log.read(
            lambda database: _count_bins(database, query, kinds, edges_ms, unstored)
        )
        return [_in_words(stream, life, counts) for counts in bins], missing

    def _life(self, stream: str, rule: RuleSpec) -> _Life:
        """The worker may not have taken up this rule yet."""
        return _followed(self._lives.get(f"{stream}/{rule.name}") or _Life(None, 0, 0), rule)

    def _set(self, key: str, life: _Life | None) -> None:
        self._saved.set(key, life)
        if life is None:
            self._lives.pop(key, None)
        else:
            self._lives[key] = life


def _in_words(stream: str, life: _Life, by_kind: Counter[EventKind]) -> Counts:
    counts: Counts = {}
    for kind, word in _words(stream, life).items():
        counts[word] = counts.get(word, 0) + by_kind[kind]
    return counts


def _followed(life: _Life, rule: RuleSpec | None) -> _Life:
    if life.rule is None:
        return replace(life, rule=rule, since=datetime.now(UTC) if rule else None)
    if rule is None or rule.kind != life.rule.kind:
        return _followed(_Life(None, life.epoch + 1, life.epoch + 1), rule)
    if rule.points != life.rule.points and rule.reverses(life.rule):
        at_reset = {_OPPOSITE[way]: count for way, count in life.at_reset.items()}
        return replace(life, rule=rule, epoch=life.epoch + 1, at_reset=at_reset)
    return replace(life, rule=rule)


def _words(stream: str, life: _Life) -> dict[EventKind, str]:
    """What each kind counts as. A crossing keeps its way on the picture when its line turns."""
    assert life.rule is not None
    rule, words = life.rule, {}
    epochs = range(life.first_epoch, life.epoch + 1)
    for (word, event_type), epoch, alarm in product(
        COUNTED[rule.kind].items(), epochs, (False, True)
    ):
        direction = ""
        if rule.kind == "line":
            direction = _OPPOSITE[word] if (life.epoch - epoch) % 2 else word
        words[EventKind(stream, event_type, rule.name, direction, alarm, epoch)] = word
    return words


def _count_bins(
    database: sqlite3.Connection,
    query: EventQuery,
    kinds: set[EventKind],
    edges_ms: Sequence[int],
    unstored: list[Json],
) -> tuple[list[Counter[EventKind]], int]:
    """From the tallies, but for a quarter of an hour that an edge cuts: that needs its events."""

    def tallied(first_quarter: int, end_quarter: int) -> Counter[EventKind]:
        rows = database.execute(
            f"SELECT kind, sum(count) FROM tallies WHERE kind IN ({keys}) "
            "AND quarter >= ? AND quarter < ? GROUP BY kind",
            (first_quarter, end_quarter),
        )
        return Counter({by_key[key]: count for key, count in rows})

    def stored(since_ms: int, until_ms: int) -> Counter[EventKind]:
        counts = count_events(database, replace(query, since_ms=since_ms, until_ms=until_ms))
        return Counter({kind: count for kind, count in counts.items() if kind in kinds})

    with database:
        database.execute("BEGIN")  # so that all the reads see the same events
        by_key = {key: kind for key, (kind, _) in read_kinds(database).items() if kind in kinds}
        keys = ",".join(map(str, by_key))
        bins, missing = [], 0
        for since_ms, until_ms in pairwise(edges_ms):
            counts = tallied(-(-since_ms // TALLY_MS), until_ms // TALLY_MS)
            for cut in {ms // TALLY_MS for ms in (since_ms, until_ms) if ms % TALLY_MS}:
                start_ms, end_ms = cut * TALLY_MS, (cut + 1) * TALLY_MS
                counts += stored(max(since_ms, start_ms), min(until_ms, end_ms))
                missing += (tallied(cut, cut + 1) - stored(start_ms, end_ms)).total()
            bins.append(counts)
        (untallied,) = database.execute(
            "SELECT total(total - (SELECT total(count) FROM tallies WHERE kind = kinds.id)) "
            f"FROM kinds WHERE id IN ({keys}) AND untallied_until_ms >= ?",
            (edges_ms[0],),
        ).fetchone()
        (newest_id,) = database.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
    for event in unstored:
        if event["event_id"] > newest_id:
            bins[bisect(edges_ms, time_ms(event)) - 1][EventKind.of(event)] += 1
    return bins, missing + max(round(untallied), 0)
