"""Hindsight for recordings: where a target went while it was unseen."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from heattrail.association.linking import MEMORY_S
from heattrail.geometry import Box
from heattrail.step import Step
from heattrail.tracks import State, Track


def fill_gaps(steps: Iterable[Step]) -> Iterator[Step]:
    """Put a track that is seen again on a straight line through its gap, as `coasting`.

    Each step comes out once it is older than the longest gap, so memory does not grow.
    """
    held: deque[tuple[Step, dict[int, Track]]] = deque()
    last_seen: dict[int, tuple[float, Track]] = {}
    for step in steps:
        now_s = step.moment.time_s
        for track in step.tracks:
            if track.state is State.TRACKING:
                if track.id in last_seen:
                    _bridge(held, *last_seen[track.id], now_s, track)
                last_seen[track.id] = now_s, track
        held.append((step, {track.id: track for track in step.tracks}))
        while now_s - held[0][0].moment.time_s > MEMORY_S:
            yield _released(*held.popleft())
        last_seen = {key: seen for key, seen in last_seen.items() if now_s - seen[0] <= MEMORY_S}
    yield from (_released(*entry) for entry in held)


def _bridge(
    held: deque[tuple[Step, dict[int, Track]]],
    before_s: float,
    before: Track,
    after_s: float,
    after: Track,
) -> None:
    for step, tracks in reversed(held):
        if step.moment.time_s <= before_s:
            return
        gap_s = after_s - before_s
        share = (step.moment.time_s - before_s) / gap_s
        (x, y), (end_x, end_y) = before.box.centre, after.box.centre
        tracks[after.id] = replace(
            after,
            frame=step.moment.index,
            state=State.COASTING,
            box=Box(*(a + share * (b - a) for a, b in zip(before.box, after.box, strict=True))),
            velocity_px_s=((end_x - x) / gap_s, (end_y - y) / gap_s),
            score=min(before.score, after.score) / 2,
            temp_mean_c=None,
            temp_max_c=None,
        )


def _released(step: Step, tracks: dict[int, Track]) -> Step:
    return replace(step, tracks=tuple(tracks[key] for key in sorted(tracks)))
