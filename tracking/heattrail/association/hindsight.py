"""For recordings: what later frames tell about earlier ones."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from heattrail.association.linking import MEMORY_S
from heattrail.geometry import Box
from heattrail.step import Step
from heattrail.tracks import State, Track, TrackEvent

SHORT_GAP_S = 2.0
SMOOTHING_STEPS, SMOOTHING_S = 3, 0.3  # at most, before and after

_Held = deque[tuple[Step, dict[int, Track]]]
_Sighting = tuple[float, Track]


def with_hindsight(steps: Iterable[Step], *, fill_gaps: bool = False) -> Iterator[Step]:
    """The same steps and events, 2 s late (5 s with `fill_gaps`), with better detected tracks.

    A track begins where it was first seen, ends where it was last seen, is smoothed, and has the
    label that it has earned since. Through a gap no longer than the delay, it is `coasting` on a
    straight line.
    """
    longest_s = MEMORY_S if fill_gaps else SHORT_GAP_S
    held: _Held = deque()
    past: _Held = deque(maxlen=SMOOTHING_STEPS)
    last_seen: dict[int, _Sighting] = {}
    detected: set[int] = set()  # a seeded track's rows are its tracker's own
    for step in steps:
        now_s = step.moment.time_s
        events = [event for event in step.events if isinstance(event, TrackEvent)]
        for event in events:
            if event.path:
                path = [(time_s, replace(event.track, box=box)) for time_s, box in event.path]
                detected.add(event.track.id)
                last_seen[event.track.id] = now_s, event.track
                for before, after in pairwise([*path, (now_s, event.track)]):
                    _bridge(held, before, after, State.TRACKING)
            elif event.type == "track.lost" and event.track.id in detected:
                _withdraw(held, last_seen[event.track.id])
        for track in step.tracks:
            if track.state is State.TRACKING and (fill_gaps or track.id in detected):
                before = last_seen.get(track.id, (now_s, track))
                if held and now_s - longest_s <= before[0] < held[-1][0].moment.time_s:
                    _bridge(held, before, (now_s, track), State.COASTING)
                last_seen[track.id] = now_s, track
        held.append((step, {track.id: track for track in step.tracks}))
        while now_s - held[0][0].moment.time_s > longest_s:
            yield _release(past, held, last_seen, detected)
    while held:
        yield _release(past, held, last_seen, detected)


def _withdraw(held: _Held, last: _Sighting) -> None:
    """A prediction that came to nothing. A longer one was carried in a blob, and stands."""
    seen_s, track = last
    for step, tracks in held if held and held[0][0].moment.time_s <= seen_s else ():
        if step.moment.time_s > seen_s:
            tracks.pop(track.id, None)


def _bridge(held: _Held, start: _Sighting, end: _Sighting, state: State) -> None:
    (before_s, before), (after_s, after) = start, end
    (x, y), (end_x, end_y), gap_s = before.box.centre, after.box.centre, after_s - before_s
    for step, tracks in reversed(held):
        time_s = step.moment.time_s
        if time_s < before_s or (time_s == before_s and after.id in tracks):
            return
        if time_s < after_s:
            share = (time_s - before_s) / gap_s
            tracks[after.id] = Track(
                id=after.id,
                frame=step.moment.index,
                state=state,
                box=Box(*(a + share * (b - a) for a, b in zip(before.box, after.box, strict=True))),
                velocity_px_s=((end_x - x) / gap_s, (end_y - y) / gap_s),
                score=min(before.score, after.score) / (1 if state is State.TRACKING else 2),
                label=after.label,
            )


def _release(past: _Held, held: _Held, last_seen: dict[int, _Sighting], detected: set[int]) -> Step:
    step, tracks = held.popleft()
    around = [
        (before, after)
        for (earlier, before), (later, after) in zip(reversed(past), held, strict=False)
        if later.moment.time_s - earlier.moment.time_s <= 2 * SMOOTHING_S
    ]
    past.append((step, tracks))
    revised = []
    for key, track in sorted(tracks.items()):
        if key not in detected:
            revised.append(track)
            continue
        # As many before as after, so that steady motion is left where it is.
        near = [one[key].box for two in around if key in two[0] and key in two[1] for one in two]
        box = Box(*map(fmean, zip(track.box, *near, strict=True)))
        revised.append(replace(track, box=box, label=last_seen[key][1].label))
    for event in step.events:
        if isinstance(event, TrackEvent) and event.type == "track.ended":
            last_seen.pop(event.track.id, None)
            detected.discard(event.track.id)
    return replace(step, tracks=tuple(revised))
