"""One piece of work: detecting and following bodies through a stretch of a recording."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from heattrail import Box, Engine, Frame, InputError, State, TrackEvent
from heattrail.detection import Detector
from heattrail.detection.choice import open_detector
from heattrail.frame import Moment
from heattrail_tools.survey.faults import Faults, legible, noting_faults
from heattrail_tools.survey.opening import emptied
from heattrail_tools.survey.recordings import SurveySettings
from heattrail_tools.survey.sittings import Piece
from heattrail_tools.survey.visits import Mark, Visit

LEAD_IN_S = 15.0  # for `warm` to learn how far the plants sway
LEAD_IN_EVERY_S = 0.2, 1.0  # it learns no faster, and no more from a longer wait
STIR_EVERY_S = 0.2  # a faint body is sure only once it has been seen to travel
OPENING_S, OPENING_FRAMES = 120.0, 16  # searched for the ground behind what is there at first
SAME_TIME_S = 1e-6
LEARNING_DETECTORS = ("warm", "thermal")  # they keep a background
RECENT_FRAMES = 600  # more than a target takes to be confirmed

_networks: dict[str, Detector] = {}  # loaded once in each worker


@dataclass(slots=True)
class Outcome:
    ended: list[Visit] = field(default_factory=list)
    unfinished: list[Visit] = field(default_factory=list)
    is_busy: bool = False  # something is in view at the end, so the next piece cannot start afresh
    faults: list[str] = field(default_factory=list)


class PieceTracker:
    """Call it with one piece after another. `before` is the piece before the first."""

    def __init__(self, settings: SurveySettings, before: Piece | None) -> None:
        self._settings, self._before = settings, before
        self._engine: Engine | None = None  # made in the process that does the work
        self._visits: dict[int, Visit] = {}
        self._recent: deque[tuple[Piece, Moment]] = deque(maxlen=RECENT_FRAMES)
        self._stirs = False

    def __call__(self, piece: Piece) -> Outcome:
        engine = self._engine = self._engine or self._start(piece)
        outcome = Outcome()
        with noting_faults() as faults:
            for frame in self._frames(piece, lambda: self._every_s(engine), faults):
                outcome.ended += self._see(engine, frame, piece)
        outcome.faults = [fault for fault in faults if fault not in piece.recording.faults]
        outcome.unfinished = [visit for visit in self._visits.values() if visit.is_whole]
        outcome.is_busy = not engine.associator.is_idle
        return outcome

    def _start(self, piece: Piece) -> Engine:
        detector = _detector(self._settings)
        if self._settings.detector in LEARNING_DETECTORS:
            with noting_faults() as faults:  # these frames' faults are told with their own piece
                for frame in self._lead_in(piece, faults):
                    detector.detect(frame)
        return Engine(detector, min_score=self._settings.min_score)

    def _every_s(self, engine: Engine) -> float:
        """Only an empty view is skimmed: a body that leaps between frames cannot be followed."""
        every_s = (self._settings.every_s or 0.0) if engine.associator.is_idle else 0.0
        return min(every_s, STIR_EVERY_S) if self._stirs else every_s

    def _see(self, engine: Engine, frame: Frame, piece: Piece) -> list[Visit]:
        """Returns the tracks that have now ended."""
        step, ended = engine.step(frame), []
        self._recent.append((piece, step.moment))
        if step.detections is not None:
            self._stirs = bool(step.detections)
        for event in step.events:
            if isinstance(event, TrackEvent) and event.type == "track.started":
                self._visits[event.track.id] = self._begin(event, frame)
            elif isinstance(event, TrackEvent) and event.type == "track.ended":
                ended.append(self._visits.pop(event.track.id))
        for track in step.tracks:
            if track.state is State.TRACKING:
                visit = self._visits[track.id]
                visit.reach(self._mark(frame.time_s, track.box), track.velocity_px_s)
                visit.look_at(frame, track)
                older = (other for key, other in self._visits.items() if key < track.id)
                visit.is_whole = visit.is_whole or not any(map(visit.may_be_limb_of, older))
        return [visit for visit in ended if visit.is_whole]

    def _begin(self, started: TrackEvent, frame: Frame) -> Visit:
        """From first sight, before the target was confirmed."""
        sightings = started.path or [(frame.time_s, started.track.box)]
        first, *later = (self._mark(*sighting) for sighting in sightings)
        visit = Visit(first, first, None, frame.width, first.box.centre)
        for mark in later:
            visit.reach(mark, started.track.velocity_px_s)
        return visit

    def _mark(self, time_s: float, box: Box) -> Mark:
        earlier = (seen for seen in reversed(self._recent) if seen[1].time_s < time_s + SAME_TIME_S)
        piece, moment = next(earlier, self._recent[0])
        file, time_s = legible(str(piece.recording.found.path)), moment.time_s
        return Mark(file, time_s - piece.offset_s, time_s, moment.recorded_at, box)

    def _lead_in(self, piece: Piece, faults: Faults) -> Iterator[Frame]:
        """The empty frames that end the piece before, to learn the background from."""
        if (before := self._before) is None:
            return self._opening(piece, faults)
        stop = before.stop or before.recording.frames
        start = max(stop - math.ceil(LEAD_IN_S * before.recording.fps), 0)
        least_s, most_s = LEAD_IN_EVERY_S
        every_s = min(max(self._settings.every_s or 0, least_s), most_s)
        return self._frames(replace(before, start=start), lambda: every_s, faults)

    def _opening(self, piece: Piece, faults: Faults) -> Iterator[Frame]:
        """A sitting has no frames before it, so an empty one is made if an animal is in view."""
        recording = piece.recording
        span_s = min(recording.duration_s, OPENING_S)
        # From the second frame, whose noise differs from that of the first.
        stretch = replace(piece, start=1, stop=math.ceil(span_s * recording.fps))
        frames = self._frames(stretch, lambda: span_s / OPENING_FRAMES, faults)
        samples = list(itertools.islice(frames, OPENING_FRAMES + 1))
        if samples and (empty := emptied(samples[0], samples[1:])):
            background = empty.pixels if empty.background is None else empty.background
            yield replace(empty, time_s=-empty.time_s, background=background)

    def _frames(
        self, piece: Piece, every_s: Callable[[], float], faults: Faults
    ) -> Iterator[Frame]:
        """On the sitting's time: the first in each period of `every_s`, less the damaged ones."""
        last_s = None
        with piece.recording.open(self._settings) as source:
            for shot in source.shots(piece.start):
                if piece.stop is not None and shot.index >= piece.stop:
                    return
                time_s = shot.time_s + piece.offset_s
                if (period_s := every_s()) and last_s is not None:
                    then, now = ((t + SAME_TIME_S) // period_s for t in (last_s, time_s))
                    if then == now:
                        continue
                try:
                    frame = shot.decode()
                except InputError as error:
                    faults.note(str(error))
                else:
                    last_s = time_s
                    yield replace(frame, time_s=time_s)


def _detector(settings: SurveySettings) -> Detector:
    """One that has seen nothing."""
    if settings.detector == "warm":
        return open_detector("warm", **settings.detector_options)
    if (key := repr(settings)) not in _networks:
        _networks[key] = open_detector(settings.detector, threads=1, **settings.detector_options)
    if reset := getattr(_networks[key], "reset", None):
        reset()
    return _networks[key]
