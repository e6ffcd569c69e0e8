"""Gives detected targets their IDs and events, unless a seeded track follows them already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from heattrail.association.target import Target
from heattrail.geometry import Box
from heattrail.tracks import Estimate, State, Track, TrackEvent

SAME_SHARE = 0.6  # of the smaller box, so that a seeded head claims its whole body
# Passing in front of each other, or a moment's disagreement, takes less than this.
SETTLE_S = 1.0


@dataclass(slots=True)
class _Entry:
    track: Track | None = None  # None while it has no ID
    twin: int | None = None  # the seeded track that follows it
    steady_s: float = 0.0  # when it was last with its twin or, without one, clear of all seeds
    deleted: bool = False


class TrackIds:
    def __init__(
        self,
        next_id: Callable[[], int],
        announce: Callable[[TrackEvent], None],
        measure: Callable[[int, str | None, Estimate], Track],
    ) -> None:
        self._next_id, self._announce, self._measure = next_id, announce, measure
        self._entries: dict[Target, _Entry] = {}

    @property
    def tracks(self) -> list[Track]:
        """All that have an ID, the lost ones too."""
        return [entry.track for entry in self._entries.values() if entry.track is not None]

    @property
    def detection_indices(self) -> dict[int, int]:
        """By track ID, its place among the detections of the last look."""
        return {
            entry.track.id: target.detection_index
            for target, entry in self._entries.items()
            if entry.track is not None and target.detection_index is not None
        }

    def update(
        self, estimates: Mapping[Target, Estimate], seeded: Sequence[Track], time_s: float
    ) -> None:
        for target in [target for target in self._entries if target not in estimates]:
            self._end(self._entries.pop(target), "not seen again")
        for target, estimate in estimates.items():
            if (entry := self._entries.get(target)) is None:
                entry = self._entries[target] = _Entry(steady_s=time_s)
            if seeded or entry.twin is not None:
                self._find_twin(entry, estimate, seeded, time_s)
            else:
                entry.steady_s = time_s
            before, is_lost = entry.track, estimate.state is State.LOST
            if before is None:
                if estimate.state is State.TRACKING and entry.twin is None and not entry.deleted:
                    entry.track = self._measure(self._next_id(), target.label, estimate)
                    self._announce(
                        TrackEvent("track.started", entry.track, path=tuple(target.path))
                    )
            elif before.state is not State.LOST:
                entry.track = self._measure(before.id, target.label, estimate)
                if is_lost:
                    self._announce(TrackEvent("track.lost", entry.track))
            elif estimate.state is State.TRACKING:
                entry.track = self._measure(before.id, target.label, estimate)
                self._announce(TrackEvent("track.found", entry.track))

    def yield_to(self, seeded: Track) -> None:
        """A new seed takes over the detected track that it was drawn on."""
        beneath = [
            (entry.track.box.iou(seeded.box), entry)
            for entry in self._entries.values()
            if entry.track and entry.track.state is not State.LOST
            if _coincide(entry.track.box, seeded.box)
        ]
        if beneath:
            self._hand_over(max(beneath, key=lambda pair: pair[0])[1], seeded.id)

    def delete(self, track_id: int, reason: str) -> bool:
        """The target stays unlisted for as long as it is remembered."""
        for entry in self._entries.values():
            if entry.track is not None and entry.track.id == track_id:
                entry.deleted = True
                self._end(entry, reason)
                return True
        return False

    def clear(self, reason: str) -> None:
        for entry in self._entries.values():
            self._end(entry, reason)
        self._entries.clear()

    def _find_twin(
        self, entry: _Entry, estimate: Estimate, seeded: Sequence[Track], time_s: float
    ) -> None:
        near = [
            track.id
            for track in seeded
            if State.LOST not in (track.state, estimate.state)
            and _coincide(track.box, estimate.box)
        ]
        if entry.twin is not None:
            if entry.twin in near:
                entry.steady_s = time_s
            elif time_s - entry.steady_s > SETTLE_S:
                entry.twin = None
            return
        claimed = {other.twin for other in self._entries.values()}
        free = [track_id for track_id in near if track_id not in claimed]
        if free and (entry.track is None or time_s - entry.steady_s > SETTLE_S):
            self._hand_over(entry, free[0])
            entry.steady_s = time_s
        elif not free:
            entry.steady_s = time_s

    def _hand_over(self, entry: _Entry, seeded_id: int) -> None:
        entry.twin = seeded_id
        self._end(entry, f"taken over by track {seeded_id}")

    def _end(self, entry: _Entry, reason: str) -> None:
        if entry.track is not None:
            self._announce(TrackEvent("track.ended", entry.track, reason))
            entry.track = None


def _coincide(one: Box, other: Box) -> bool:
    return one.intersection(other).area > SAME_SHARE * min(one.area, other.area)
