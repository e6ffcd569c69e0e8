"""All that is known of one stream. The same frames and seeds always give the same result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from heattrail.arrays import Array
from heattrail.association import Associator
from heattrail.blindness import BlindWatcher
from heattrail.checkpoint import Checkpoint
from heattrail.detection import Detection, Detector
from heattrail.detection.choice import open_detector
from heattrail.detection.warm.limits import DetectorLimits
from heattrail.detections import Detections
from heattrail.errors import InputError
from heattrail.frame import Frame, Moment
from heattrail.geometry import Box
from heattrail.ground import Ground, GroundMeter, ground_from_fields
from heattrail.ground.meter import UNKNOWN
from heattrail.rules import Rule, RuleEvent, RuleInputs, rule_from_fields
from heattrail.rules.book import Rulebook
from heattrail.seeded import SeededTarget
from heattrail.shutter import Shutter
from heattrail.step import Step
from heattrail.target_temperature import TargetTemperature, Thermometer
from heattrail.trackers import DEFAULT_TRACKER
from heattrail.tracks import Estimate, State, Track, TrackEvent

Detect = Callable[[Frame], Sequence[Detection] | None]

NO_FRAME = "No frame has come yet."
BLIND = "The lens is covered or fogged."
FROZEN = "The source repeats one picture."


@dataclass(slots=True)
class _Seeded:
    target: SeededTarget
    track: Track
    lost_since_s: float | None = None


class Engine:
    """Frames in; tracks and events out.

    `detector` is a name, which `detector_options` set up, or an object with `detect(frame)`, or
    any such callable. `fps` gives times to frames that have none; `fps_is_assumed` says that the
    frames' times are a guess. `lost_timeout_s` ends a seeded track that stays lost.
    """

    def __init__(
        self,
        detector: str | Detector | Detect | None = None,
        *,
        rules: Iterable[Rule | Mapping[str, Any]] = (),
        ground: Ground | Mapping[str, Any] | None = None,
        association: str | Associator | None = None,
        min_score: float | None = None,
        fps: float | None = None,
        fps_is_assumed: bool = False,
        first_track_id: int = 1,
        lost_timeout_s: float | None = None,
        checkpoint: Checkpoint | None = None,
        **detector_options: Any,
    ) -> None:
        if isinstance(detector, str):
            detector = open_detector(detector, **detector_options)
        elif detector_options:
            raise InputError(
                f"Engine has no option {', '.join(detector_options)}. A detector's options go "
                'with its name, as in Engine(detector="warm", min_size_px=10).'
            )
        checkpoint = checkpoint or Checkpoint()
        self._clock, self._fps_is_assumed = _Clock(fps), fps_is_assumed
        self._next_id = max([first_track_id, *(visit.track.id + 1 for visit in checkpoint.visits)])
        self._lost_timeout_s = lost_timeout_s
        self._seeded: dict[int, _Seeded] = {}
        self._events: list[TrackEvent] = []
        self._rule_events: list[RuleEvent] = list(checkpoint.crossings)
        self._rulebook = Rulebook(self._rule_events.append)
        self._shutter = Shutter()
        self._lens = BlindWatcher(blind=checkpoint.blind, usual=checkpoint.detail_before_blind)
        self._moment = Moment()
        self._frame: Frame | None = None
        self._detections: Detections | None = None
        self._outage: str | None = NO_FRAME
        self._meter = GroundMeter(fps_is_assumed=fps_is_assumed)
        self._associator = Associator()
        self._associator.connect(self.take_id, self._announce, self._measured)
        self.set_detector(detector, association, min_score)
        self.set_ground(ground)
        self.set_rules(rules)
        self._rulebook.resume(checkpoint.alarms_on, checkpoint.visits)

    @property
    def tracks(self) -> tuple[Track, ...]:
        detected = [track for track in self._detected_tracks() if track.state is not State.LOST]
        return tuple(sorted([*self._seeded_tracks(), *detected], key=lambda track: track.id))

    @property
    def associator(self) -> Associator:
        """For its `counts`, and whether it `is_idle`."""
        return self._associator

    @property
    def fps_is_assumed(self) -> bool:
        return self._fps_is_assumed

    @fps_is_assumed.setter
    def fps_is_assumed(self, is_assumed: bool) -> None:
        self._fps_is_assumed = self._meter.fps_is_assumed = is_assumed
        self._rulebook.adapt(self.inputs)

    @property
    def inputs(self) -> RuleInputs:
        """What rules have to work on, as far as the frames so far have shown."""
        frame, labels = self._frame, getattr(self.detector, "labels", None)
        seeded = {track.label for track in self._seeded_tracks() if track.label}
        limits = None if self._seeded else getattr(self.detector, "limits", None)
        return RuleInputs(
            size=(frame.width, frame.height) if frame else None,
            radiometric=frame.calibration is not None if frame else None,
            highest_c=frame.highest_c if frame else None,
            fps_is_assumed=self._fps_is_assumed,
            labels=None if labels is None else (*labels, *sorted(seeded)),
            has_tracks=self._has_detections or bool(self._seeded),
            has_ground=self._meter.ground is not None,
            detector_limits=limits if isinstance(limits, DetectorLimits) else None,
        )

    def step(self, frame: Frame | Array, detections: Sequence[Detection] | None = None) -> Step:
        """Move every track on to this frame. Given `detections`, the detector is not asked."""
        frame = self._clock.timed(frame)
        self._shutter.step(frame)
        if self._shutter.is_closed:  # boxes in a picture that stands would halt their tracks
            detections = None
        elif detections is None and self._detect is not None:
            detections = self._detect(frame)
        self._begin(frame, frame.moment, detections)
        self._lens.step(frame)
        for seeded in list(self._seeded.values()):
            self._follow(seeded, frame)
        tracks = self._associate()
        if self._has_detections:
            boxes = {track.id: track.box for track in tracks}
            self.thermometer.learn(frame, boxes, (one.box for one in self._detections or ()))
        self._rulebook.measure(frame, self._shutter, shows_scene=self._shows_scene)
        return self.report()

    def step_unseen(self, index: int, time_s: float, detections: Sequence[Detection]) -> Step:
        """A step for detections that come without their picture."""
        self._begin(None, Moment(index, time_s), detections)
        self._associate()
        return self.report()

    def report(self) -> Step:
        """The tracks as they stand, and the events since the last step or report."""
        events: tuple[TrackEvent | RuleEvent, ...] = (*self._events, *self._rule_events)
        self._events.clear()
        self._rule_events.clear()
        blind, frozen = self._lens.is_blind, self._shutter.is_frozen
        trouble = self._outage or (BLIND if blind else FROZEN if frozen else None)
        rules = self._rulebook.states(trouble)
        picture = blind, frozen, self._shutter.is_repeat
        return Step(self.tracks, events, self._moment, rules, self._detections, *picture)

    def set_detector(
        self,
        detector: Detector | Detect | None,
        association: str | Associator | None = None,
        min_score: float | None = None,
        *,
        late: bool = False,
    ) -> None:
        """Ends the detected tracks. With `late`, the caller runs it and calls `apply_late`."""
        detect: Any = getattr(detector, "detect", detector)
        if detector is not None and not callable(detect):
            raise InputError(
                f'{detector!r} is no detector. Give a name such as "thermal", or a function that '
                "takes a frame and returns heattrail.Detections."
            )
        if not isinstance(association, Associator):
            blobs = getattr(detector, "gives_blobs", False)
            association = Associator(association or "default", blobs=blobs, min_score=min_score)
        elif min_score is not None:
            raise InputError("Give min_score to the Associator, or give the association by name.")
        self._associator.clear("the detector was changed")
        self._associator, self.thermometer = association, Thermometer()  # for detected tracks
        association.connect(self.take_id, self._announce, self._measured)
        self.detector, self._has_detections = detector, detector is not None
        self._detect: Detect | None = None if late else detect
        self._rulebook.adapt(self.inputs)

    def apply_late(self, frames: Sequence[Frame], detections: Sequence[Detection] | None) -> None:
        """Take detections made on the first of `frames`, the last of which was just stepped.

        They show from the next step on.
        """
        if detections is not None:
            self._has_detections = True
            self._associator.apply_late(frames, Detections.checked(detections))

    def set_rules(self, rules: Iterable[Rule | Mapping[str, Any]]) -> None:
        """Unchanged rules keep their state; the others end their visits and alarms.

        A rule that does not suit the source or the detector gets a `problem`, and raises nothing.
        """
        self._rulebook.replace(_as_rules(rules))
        self._lens.look_again()  # a new rule must not take a cover for the scene

    def set_ground(self, ground: Ground | Mapping[str, Any] | None) -> None:
        """Tracks go on, and have their metres from the next step."""
        if not isinstance(ground, Ground | Mapping | None):
            raise InputError(
                f"{ground!r} is no ground. Give a heattrail.Ground, or a dict with the fields of a "
                "[ground] table."
            )
        ground = ground_from_fields(ground) if isinstance(ground, Mapping) else ground
        if ground != self._meter.ground:
            self._meter = GroundMeter(ground, fps_is_assumed=self._fps_is_assumed)
            self._rulebook.adapt(self.inputs)

    def seed(
        self,
        frames: Frame | Array | Sequence[Frame] | Iterator[Frame],
        box: Box,
        tracker: str | None = None,
        *,
        label: str | None = None,
        track_id: int | None = None,
        on_passed: Callable[[Track], None] | None = None,
        **options: Any,
    ) -> Track:
        """Start on the current frame, or on the first of several and catch up to the last.

        `track_id` is for callers that keep IDs below `first_track_id` for their own use.
        `on_passed` gets the track as of each frame but the last.
        """
        given: Iterable[Any] = frames if isinstance(frames, Sequence | Iterator) else [frames]
        later = map(self._clock.current, given)
        newest, track_id = next(later), track_id or self._next_id
        target = SeededTarget(tracker or DEFAULT_TRACKER, newest, box, **options)
        for frame in later:
            if on_passed is not None:
                self._moment = newest.moment
                on_passed(self._track(track_id, label, target.estimate, target.temperature))
            target.update(newest := frame)
        self._frame, self._moment = newest, newest.moment
        track = self._track(track_id, label, target.estimate, target.temperature)
        self._next_id = max(self._next_id, track.id + 1)
        seeded = self._seeded[track.id] = _Seeded(target, track)
        self._announce(TrackEvent("track.started", track))
        self._announce_loss(seeded, newest.time_s)
        self._associator.yield_to(track)
        self._rulebook.adapt(self.inputs)
        return track

    def take_id(self) -> int:
        """One that no track of this engine has had, or will be given."""
        self._next_id += 1
        return self._next_id - 1

    def end(self, track_id: int, reason: str) -> bool:
        """False if there is no such track."""
        seeded = self._seeded.pop(track_id, None)
        if seeded is None:
            return self._associator.delete(track_id, reason)
        self._announce(TrackEvent("track.ended", seeded.track, reason))
        self._rulebook.adapt(self.inputs)
        return True

    def end_all(self, reason: str) -> None:
        """End every track and every visit to a zone."""
        self._end_tracks(reason)
        self._rulebook.end_visits(reason)

    def conclude_rules(self) -> None:
        """At the end of a source, count the crossings and entries that awaited more frames."""
        self._rulebook.conclude()

    def interrupt(self, reason: str) -> Step:
        """The frames have stopped, and may come back. Tracks end, and pending crossings go out.

        Alarms stay on, and those who are inside a zone are not counted again if found there.
        """
        self._rulebook.interrupt()
        self._end_tracks(reason)
        self._clock.restart()
        self.thermometer = Thermometer()  # its scene will be of another time
        self._outage = f"No frames are coming: {reason}."
        return self.report()

    def close(self, reason: str = "the source ended") -> Step:
        """End every track and visit, and report the events that this brings.

        Alarms stay on, since nothing has been seen to cool. Another step may follow.
        """
        self.end_all(reason)
        return self.interrupt(reason)

    def checkpoint(self) -> Checkpoint:
        """For an engine that takes this one's place. It follows on from the last report."""
        blind = self._lens.is_blind
        return Checkpoint(
            blind=blind,
            alarms_on=tuple(state.name for state in self._rulebook.states() if state.alarm_on),
            visits=self._rulebook.visits,
            crossings=self._rulebook.pending_crossings,
            detail_before_blind=self._lens.usual if blind else None,
        )

    @property
    def _shows_scene(self) -> bool:
        return self._lens.sees and not self._shutter.is_frozen

    def _begin(
        self, frame: Frame | None, moment: Moment, detections: Sequence[Detection] | None
    ) -> None:
        self._detections = None if detections is None else Detections.checked(detections)
        self._frame, self._moment, self._outage = frame, moment, None
        self._has_detections |= detections is not None
        self._rulebook.adapt(self.inputs)

    def _associate(self) -> list[Track]:
        time_s = self._moment.time_s
        frame = self._frame
        if frame is not None and self._shutter.is_closed:  # few sources flag it themselves
            frame = replace(frame, in_ffc=True)
        self._associator.step(time_s, self._detections, frame, self._seeded_tracks())
        tracks = self._seeded_tracks() + self._associator.tracks
        self._rulebook.step(tracks, time_s, shows_scene=self._shows_scene)
        return tracks

    def _end_tracks(self, reason: str) -> None:
        for track_id in list(self._seeded):
            self.end(track_id, reason)
        self._associator.clear(reason)

    def _announce(self, event: TrackEvent) -> None:
        self._events.append(event)
        if event.reason is not None:
            self._meter.forget(event.track.id)
            self._rulebook.forget(event.track, event.reason)
        elif event.path:
            self._rulebook.begin(event)

    def _seeded_tracks(self) -> list[Track]:
        return [seeded.track for seeded in self._seeded.values()]

    def _detected_tracks(self) -> list[Track]:
        detections, indices = self._detections, self._associator.detection_indices
        return [
            track.seen_in(detections[index], index)
            if detections and (index := indices.get(track.id)) is not None
            else track
            for track in self._associator.tracks
        ]

    def _follow(self, seeded: _Seeded, frame: Frame) -> None:
        target, track = seeded.target, seeded.track
        target.update(frame)
        seeded.track = self._track(track.id, track.label, target.estimate, target.temperature)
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
        reading = self.thermometer.read(frame, track_id, estimate.box) if frame else None
        return self._track(track_id, label, estimate, reading)

    def _track(
        self,
        track_id: int,
        label: str | None,
        estimate: Estimate,
        reading: TargetTemperature | None,
    ) -> Track:
        is_seen = estimate.state is State.TRACKING
        x_m, y_m, speed_m_s, height_m = (
            self._meter.measure(track_id, self._moment, estimate.box) if is_seen else UNKNOWN
        )
        mean_c, max_c, hot_px, saturated = reading[:4] if reading else (None, None, None, False)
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
            hot_px=hot_px,
            saturated=saturated,
            x_m=x_m,
            y_m=y_m,
            speed_m_s=speed_m_s,
            height_m=height_m,
        )


class _Clock:
    """Gives times to bare arrays, and to frames whose `time_s` stays at 0."""

    def __init__(self, fps: float | None) -> None:
        if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
            raise InputError(f"fps is {fps!r}. Give frames a second, such as fps=30.")
        self._fps = fps
        self._index = -1  # of the current frame
        self._is_at_zero = False  # the frame of the last step stated the time 0

    def timed(self, frame: Frame | Array) -> Frame:
        """The frame that follows the current one."""
        is_bare = not isinstance(frame, Frame)
        frame = _as_frame(frame)
        was_at_zero, self._is_at_zero = self._is_at_zero, frame.time_s == 0
        if self._is_at_zero and (is_bare or was_at_zero or self._fps):
            frame = self._numbered(frame, frame.index or self._index + 1)
        self._index = frame.index
        return frame

    def restart(self) -> None:
        self._is_at_zero = False

    def current(self, frame: Frame | Array) -> Frame:
        """The frame that was just stepped, or the very first."""
        frame = _as_frame(frame)
        if frame.time_s == 0 and self._fps:
            frame = self._numbered(frame, frame.index or max(self._index, 0))
        self._index = frame.index
        return frame

    def _numbered(self, frame: Frame, index: int) -> Frame:
        if self._fps is None:
            raise InputError(
                "These frames have no times, which speeds and rules need. Give Engine(fps=30), or "
                "each frame its own, as in heattrail.Frame(pixels, time_s=index / 30)."
            )
        return replace(frame, index=index, time_s=index / self._fps)


def _as_frame(given: Frame | Array) -> Frame:
    if not isinstance(given, Frame):
        return Frame(Frame(given).pixels.copy())  # a capture loop may fill the same array again
    if not (isinstance(given.time_s, Real) and math.isfinite(given.time_s)):
        raise InputError(f"time_s is {given.time_s!r}. Give the frame's time in seconds.")
    return given


def _as_rules(given: Iterable[Rule | Mapping[str, Any]]) -> list[Rule]:
    rules = [given] if isinstance(given, Rule | Mapping) else list(given)
    for rule in rules:
        if not isinstance(rule, Rule | Mapping):
            raise InputError(
                f'{rule!r} is no rule. Give heattrail.rules.Line("gate", [[320, 480], [320, 0]]), '
                "or a dict with the fields of a [[rules]] table."
            )
    return [rule if isinstance(rule, Rule) else rule_from_fields(rule) for rule in rules]
