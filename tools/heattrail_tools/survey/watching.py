"""One piece of work: detecting and following bodies through a stretch of a recording."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from heattrail import Box, Engine, Frame, InputError, State, Track, TrackEvent
from heattrail.detection import Detector
from heattrail.detection.choice import open_detector
from heattrail.frame import Moment
from heattrail_tools.survey.faults import Faults, noting_faults
from heattrail_tools.survey.opening import emptied
from heattrail_tools.survey.recordings import SurveySettings
from heattrail_tools.survey.sittings import Piece
from heattrail_tools.survey.tracks import packed
from heattrail_tools.survey.views import View
from heattrail_tools.survey.visits import Sighting, Temperatures, Visit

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
    rows: dict[str, bytes] = field(default_factory=dict)  # for the cache, by their keys


class PieceTracker:
    """Call it with one piece after another. `before` is the piece before the first."""

    def __init__(self, settings: SurveySettings, before: Piece | None) -> None:
        self._settings, self._before = settings, before
        self._engine: Engine | None = None  # made in the process that does the work
        self._visits: dict[int, Visit] = {}
        self._rows: defaultdict[int, dict[Path, bytearray]] = defaultdict(dict)  # not yet handed in
        self._recent: deque[tuple[Piece, Moment]] = deque(maxlen=RECENT_FRAMES)
        self._stirs = False

    def __call__(self, piece: Piece) -> Outcome:
        engine = self._engine = self._engine or self._start(piece)
        outcome = Outcome()
        with noting_faults() as faults:
            for frame in self._frames(piece, lambda: self._every_s(engine), faults):
                self._see(engine, frame, piece, outcome)
        for track_id in self._visits:
            self._hand_in(track_id, outcome)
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

    def _see(self, engine: Engine, frame: Frame, piece: Piece, outcome: Outcome) -> None:
        step = engine.step(frame)
        self._recent.append((piece, step.moment))
        if step.detections is not None:
            self._stirs = bool(step.detections)
        for event in step.events:
            if isinstance(event, TrackEvent) and event.type == "track.started":
                self._begin(event, frame)
            elif isinstance(event, TrackEvent) and event.type == "track.ended":
                self._hand_in(event.track.id, outcome)
                if (visit := self._visits.pop(event.track.id)).is_whole:
                    outcome.ended.append(visit)
        for track in step.tracks:
            if track.state is State.TRACKING:
                visit, view = self._visits[track.id], View(frame, track.box)
                temperatures = _temperatures(engine, frame, track, view)
                self._reach(track, self._sighting(frame.time_s, track.box), temperatures)
                visit.look_at(track, view, temperatures)
                older = (other for key, other in self._visits.items() if key < track.id)
                visit.is_whole = visit.is_whole or not any(map(visit.may_be_limb_of, older))

    def _begin(self, started: TrackEvent, frame: Frame) -> None:
        """From first sight, before the target was confirmed."""
        path = started.path or [(frame.time_s, started.track.box)]
        self._visits[started.track.id] = Visit.begun(self._sighting(*path[0]), frame.width)
        for time_s, box in path:
            if time_s < frame.time_s - SAME_TIME_S:
                self._reach(started.track, self._sighting(time_s, box), Temperatures())

    def _reach(self, track: Track, seen: Sighting, temperatures: Temperatures) -> None:
        self._visits[track.id].reach(seen, track.velocity_px_s)
        self._rows[track.id].setdefault(seen.file, bytearray()).extend(packed(seen, temperatures))

    def _hand_in(self, track_id: int, outcome: Outcome) -> None:
        for file, rows in self._rows.pop(track_id, {}).items():
            outcome.rows[key := hashlib.sha256(rows).hexdigest()[:32]] = bytes(rows)
            self._visits[track_id].stretches.setdefault(file, []).append(key)

    def _sighting(self, time_s: float, box: Box) -> Sighting:
        earlier = (seen for seen in reversed(self._recent) if seen[1].time_s < time_s + SAME_TIME_S)
        piece, moment = next(earlier, self._recent[0])
        file, file_s = piece.recording.found.path, moment.time_s - piece.offset_s
        at = moment.recorded_at and moment.recorded_at + timedelta(seconds=piece.clock_lag_s)
        return Sighting(file, moment.index, file_s, moment.time_s, at, box)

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


def _temperatures(engine: Engine, frame: Frame, track: Track, view: View) -> Temperatures:
    if track.temp_mean_c is None or not (
        read := engine.thermometer.read(frame, track.id, track.box)
    ):
        return Temperatures(temp_background_c=view.background if frame.calibration else math.nan)
    median_c, p95_c = np.percentile(read.box_c[read.is_body], (50, 95)).tolist()
    return Temperatures(read.mean_c, read.max_c, median_c, p95_c, view.background)


def _detector(settings: SurveySettings) -> Detector:
    """One that has seen nothing."""
    if settings.detector == "warm":
        return open_detector("warm", **settings.detector_options)
    if (key := repr(settings)) not in _networks:
        _networks[key] = open_detector(settings.detector, threads=1, **settings.detector_options)
    if reset := getattr(_networks[key], "reset", None):
        reset()
    return _networks[key]
