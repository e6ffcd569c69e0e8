"""Which alarms an operator has seen."""

from __future__ import annotations

import contextlib
from bisect import bisect
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from heattrail_service.events.query import LARGEST, EventQuery
from heattrail_service.events.report import StoreUnreadable
from heattrail_service.events.saved import Saved
from heattrail_service.events.store import Store
from heattrail_service.formats.messages import Json

IdRange = tuple[int, int]  # of events, with both ends


class Acknowledged:
    """As ranges that only waiting alarms keep apart, so they stay few however many were seen."""

    def __init__(self, store: Store) -> None:
        self._log, notes = store.log, store.log.notes
        self._saved = Saved(notes, "", list[IdRange])
        in_format_1 = [(0, Saved(notes, "", int).get("acknowledged_id") or 0)]
        self.ranges = self._saved.get("acknowledged") or in_format_1

    def __contains__(self, event_id: int) -> bool:
        return event_id <= self.ranges[bisect(self.ranges, (event_id, LARGEST)) - 1][1]

    async def add(self, ranges: Iterable[IdRange]) -> None:
        self._join(ranges)
        with contextlib.suppress(StoreUnreadable):
            for after, before in self._gaps()[:-1]:
                gap = EventQuery(after=after, before=before, alarm=True, limit=1)
                if not await self._log.events(gap):
                    self._join([(after, before)])

    async def waiting(self, query: EventQuery) -> list[Json]:
        found: list[Json] = []
        if query.alarm is False:
            return found
        for after, before in self._gaps()[:: -1 if query.newest_first else 1]:
            after, before = max(after, query.after), min(before, query.before)
            if after < before and (limit := query.limit - len(found)):
                gap = replace(query, after=after, before=before, alarm=True, limit=limit)
                found += await self._log.events(gap)
        return found

    def _gaps(self) -> list[IdRange]:
        """Without their ends."""
        ranges = [*self.ranges, (LARGEST, LARGEST)]
        return [(after, before) for (_, after), (before, _) in pairwise(ranges)]

    def _join(self, ranges: Iterable[IdRange]) -> None:
        joined: list[IdRange] = []
        for first, last in sorted([*self.ranges, *ranges]):
            if joined and first <= joined[-1][1] + 1:
                joined[-1] = joined[-1][0], max(last, joined[-1][1])
            else:
                joined.append((first, last))
        self.ranges = joined
        self._saved.set("acknowledged", joined)
