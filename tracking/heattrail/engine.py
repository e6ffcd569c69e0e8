"""All the tracks of one stream. The same frames and seeds always give the same result."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from heattrail.association import Associator
from heattrail.detection import Detection
from heattrail.frame import Frame, Moment
from heattrail.geometry import Box
from heattrail.rules import Rule, RuleEvent
from heattrail.rules.book import Rulebook
from heattrail.step import Step
from heattrail.target_temperature import target_temperatures_c
from heattrail.trackers import DEFAULT_TRACKER, start_tracker
from heattrail.trackers.base import Tracker, seed_box
from heattrail.tracks import Estimate, State, Track, TrackEvent


@dataclass(slots=True)
class _Seeded:
    tracker: Tracker
    track: Track
    lost_since_s: float | None = None


class Engine:
    """`lost_timeout_s` ends a track that stays lost; with None the search goes on for ever."""

    def __init__(
        self,
        *,
        first_track_id: int = 1,
        lost_timeout_s: float | None = None,
        association: Associator | None = None,
        rules: Iterable[Rule] = (),
    ) -> None:
        self._next_id = first_track_id
        self._lost_timeout_s = lost_timeout_s
        self._seeded: dict[int, _Seeded] = {}
        self._events: list[TrackEvent] = []
        self._rule_events: list[RuleEvent] = []
        self._rulebook = Rulebook(self._rule_events.append)
        self._associator = association or Associator()
        self._associator.connect(self._take_id, self._announce, self._measured)
        self._moment = Moment()
        self._frame: Frame | None = None
        self.set_rules(rules)

    @property
    def tracks(self) -> tuple[Track, ...]:
        detected = [track for track in self._associator.tracks if track.state is not State.LOST]
        return tuple(sorted([*self._seeded_tracks(), *detected], key=lambda track: track.id))

    def step(self, frame: Frame, detections: Sequence[Detection] | None = None) -> Step:
        """Move every track on to this frame. `detections` is None if no detector looked at it."""
        self._frame, self._moment = frame, frame.moment
        for seeded in list(self._seeded.values()):
            self._follow(seeded, frame)
        self._associator.step(frame.time_s, detections, frame, self._seeded_tracks())
        return self._judged()

    def step_unseen(self, index: int, time_s: float, detections: Sequence[Detection]) -> Step:
        """A step for detections that come without their picture."""
        self._frame, self._moment = None, Moment(index, time_s)
        self._associator.step(time_s, detections, None, self._seeded_tracks())
        return self._judged()

    def apply_late(self, frames: Sequence[Frame], detections: Sequence[Detection]) -> None:
        """Take detections made on the first of `frames`, the last of which was just stepped.

        They show from the next step on.
        """
        self._associator.apply_late(frames, detections)

    def associate_by(self, association: Associator, reason: str) -> None:
        """End the detected tracks, and start afresh."""
        self._associator.clear(reason)
        self._associator = association
        association.connect(self._take_id, self._announce, self._measured)

    def set_rules(self, rules: Iterable[Rule], alarms_on: Collection[str] = ()) -> None:
        """Unchanged rules keep their state; the others end their visits and alarms.

        `alarms_on` names temperature rules whose alarm an earlier engine has announced.
        """
        self._rulebook.replace(rules, alarms_on)

    def conclude_rules(self) -> None:
        """At the end of a source, count the crossings and entries that awaited more frames."""
        self._rulebook.conclude()

    def report(self) -> Step:
        """The tracks as they stand, and the events since the last step or report."""
        events: tuple[TrackEvent | RuleEvent, ...] = (*self._events, *self._rule_events)
        self._events.clear()
        self._rule_events.clear()
        return Step(self.tracks, events, self._moment, self._rulebook.states)

    def seed(
        self,
        frames: Sequence[Frame],
        box: Box,
        tracker: str | None = None,
        *,
        label: str | None = None,
        track_id: int | None = None,
        **options: Any,
    ) -> Track:
        """Start on the first of `frames`, and catch up to the last, which is the current one.

        `track_id` is for callers that keep IDs below `first_track_id` for their own use.
        """
        first, newest = frames[0], frames[-1]
        follower = start_tracker(tracker or DEFAULT_TRACKER, first, box, **options)
        estimate = Estimate(seed_box(box, first.width, first.height), State.TRACKING, 1.0)
        for frame in frames[1:]:
            estimate = follower.update(frame)
        self._frame, self._moment = newest, newest.moment
        track = self._measured(track_id or self._next_id, label, estimate)
        self._next_id = max(self._next_id, track.id + 1)
        seeded = self._seeded[track.id] = _Seeded(follower, track)
        self._announce(TrackEvent("track.started", track))
        self._announce_loss(seeded, newest.time_s)
        self._associator.yield_to(track)
        return track

    def end(self, track_id: int, reason: str) -> bool:
        """False if there is no such track."""
        seeded = self._seeded.pop(track_id, None)
        if seeded is None:
            return self._associator.delete(track_id, reason)
        self._announce(TrackEvent("track.ended", seeded.track, reason))
        return True

    def end_all(self, reason: str) -> None:
        for track_id in list(self._seeded):
            self.end(track_id, reason)
        self.associate_by(self._associator, reason)

    def _judged(self) -> Step:
        tracks = self._seeded_tracks() + self._associator.tracks
        self._rulebook.step(tracks, self._moment.time_s, self._frame)
        return self.report()

    def _announce(self, event: TrackEvent) -> None:
        self._events.append(event)
        if event.reason is not None:
            self._rulebook.forget(event.track, event.reason)

    def _seeded_tracks(self) -> list[Track]:
        return [seeded.track for seeded in self._seeded.values()]

    def _take_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _follow(self, seeded: _Seeded, frame: Frame) -> None:
        estimate = seeded.tracker.update(frame)
        seeded.track = self._measured(seeded.track.id, seeded.track.label, estimate)
        self._announce_loss(seeded, frame.time_s)
        if seeded.lost_since_s is None or self._lost_timeout_s is None:
            return
        if frame.time_s - seeded.lost_since_s >= self._lost_timeout_s:
            self.end(seeded.track.id, f"lost for {self._lost_timeout_s:g} s")

    def _announce_loss(self, seeded: _Seeded, time_s: float) -> None:
        if seeded.track.state is State.LOST and seeded.lost_since_s is None:
            seeded.lost_since_s = time_s
            self._announce(TrackEvent("track.lost", seeded.track))
        elif seeded.track.state is State.TRACKING and seeded.lost_since_s is not None:
            seeded.lost_since_s = None
            self._announce(TrackEvent("track.found", seeded.track))

    def _measured(self, track_id: int, label: str | None, estimate: Estimate) -> Track:
        frame = self._frame if estimate.state is State.TRACKING else None
        mean_c, max_c = (frame and target_temperatures_c(frame, estimate.box)) or (None, None)
        return Track(
            id=track_id,
            frame=self._moment.index,
            state=estimate.state,
            box=estimate.box,
            velocity_px_s=estimate.velocity_px_s,
            score=estimate.score,
            temp_mean_c=mean_c,
            temp_max_c=max_c,
            label=label,
        )
