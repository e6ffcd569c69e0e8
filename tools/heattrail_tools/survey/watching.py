"""One piece of work: detecting and following bodies through a stretch of a recording."""

from __future__ import annotations

import copyreg
import itertools
import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from heattrail import Frame, InputError
from heattrail.detection import Detector
from heattrail.detection.choice import association_for, open_detector
from heattrail_drivers import open_source
from heattrail_tools.survey.faults import Faults, noting_faults
from heattrail_tools.survey.opening import emptied
from heattrail_tools.survey.settings import Settings
from heattrail_tools.survey.sittings import Piece
from heattrail_tools.survey.visits import Mark, Visit

LEAD_IN_S = 15.0  # for `warm` to learn how far the plants sway
LEAD_IN_EVERY_S = 0.2, 1.0  # it learns no faster, and no more from a longer wait
STIR_EVERY_S = 0.2  # a faint body is sure only once it has been seen to travel
OPENING_S, OPENING_FRAMES = 120.0, 16  # searched for the ground behind what is there at first
SAME_TIME_S = 1e-6

# An associator holds a counter, which Python 3.14 no longer pickles by itself.
copyreg.pickle(itertools.count, lambda counter: (itertools.count, (next(counter),)))

_networks: dict[str, Detector] = {}  # loaded once in each worker


@dataclass(slots=True)
class Outcome:
    ended: list[Visit] = field(default_factory=list)
    unfinished: list[Visit] = field(default_factory=list)
    is_busy: bool = False  # something is in view at the end, so the next piece cannot start afresh
    faults: list[str] = field(default_factory=list)


class _Watcher:
    """All that passes from one piece to the next."""

    def __init__(self, settings: Settings) -> None:
        self.associator = association_for(settings.detector)._linker
        self.warm = None
        if settings.detector == "warm":
            self.warm = open_detector("warm", **settings.detector_options)
        self._visits: dict[int, Visit] = {}  # from first sight, before a target is confirmed
        self._confirmed: set[int] = set()
        self._every_s, self._stirs = settings.every_s or 0.0, False

    def every_s(self) -> float:
        """Only an empty view is skimmed: a body that leaps between frames cannot be followed."""
        if self.associator.targets:
            return 0.0
        return min(self._every_s, STIR_EVERY_S) if self._stirs else self._every_s

    @property
    def unfinished(self) -> list[Visit]:
        return [self._visits[key] for key in sorted(self._confirmed)]

    def see(self, frame: Frame, piece: Piece, detector: Detector) -> list[Visit]:
        """Returns the tracks that have now ended."""
        file, time_s = str(piece.recording.found.path), frame.time_s
        detections = detector.detect(frame)
        self._stirs = bool(detections)
        self.associator.update(time_s, detections, frame)
        targets = {target.key: target for target in self.associator.targets}
        for key, target in targets.items():
            if target.confirmed:
                self._confirmed.add(key)
            if target.seen_s < time_s - SAME_TIME_S:
                continue
            box = target.box
            mark = Mark(file, time_s - piece.offset_s, time_s, frame.recorded_at, box)
            if key not in self._visits:
                self._visits[key] = Visit(mark, mark, target.label, frame.width, box.centre)
            self._visits[key].reach(mark, target.centre.velocity)
            if not target.misses:  # else it shares its blob with another
                self._visits[key].look_at(frame, box, target.score)
        ended = [self._visits[key] for key in sorted(self._confirmed - targets.keys())]
        self._confirmed &= targets.keys()
        self._visits = {key: visit for key, visit in self._visits.items() if key in targets}
        return ended


def watch(
    settings: Settings, piece: Piece, before: Piece | None, carried: bytes | None
) -> tuple[Outcome, bytes | None]:
    """Goes on from `carried`, or else starts afresh. Also returns what the next goes on from."""
    watcher: _Watcher = pickle.loads(carried) if carried else _Watcher(settings)
    detector, outcome = watcher.warm or _network(settings), Outcome()
    if watcher.warm and not carried:
        with noting_faults() as faults:  # these frames' faults are reported with their own piece
            every_s = settings.every_s or 0
            for frame in _lead_in(before, every_s, faults) if before else _opening(piece, faults):
                detector.detect(frame)
    with noting_faults() as faults:
        for frame in _frames(piece, watcher.every_s, faults):
            outcome.ended += watcher.see(frame, piece, detector)
    outcome.faults = [fault for fault in faults if fault not in piece.recording.faults]
    outcome.unfinished, outcome.is_busy = watcher.unfinished, bool(watcher.associator.targets)
    return outcome, pickle.dumps(watcher) if outcome.is_busy else None


def _network(settings: Settings) -> Detector:
    if (key := repr(settings)) not in _networks:
        _networks[key] = open_detector(settings.detector, threads=1, **settings.detector_options)
    return _networks[key]


def _lead_in(before: Piece, every_s: float, faults: Faults) -> Iterator[Frame]:
    """The empty frames that end the piece before, for `warm` to learn from."""
    stop = before.stop or before.recording.frames
    start = max(stop - math.ceil(LEAD_IN_S * before.recording.fps), 0)
    least_s, most_s = LEAD_IN_EVERY_S
    return _frames(replace(before, start=start), lambda: min(max(every_s, least_s), most_s), faults)


def _opening(piece: Piece, faults: Faults) -> list[Frame]:
    """A sitting has no frames before it, so an empty one is made if an animal is in its first."""
    recording = piece.recording
    span_s = min(recording.duration_s, OPENING_S)
    # From the second frame, whose noise differs from that of the first.
    stretch = replace(piece, start=1, stop=math.ceil(span_s * recording.fps))
    frames = _frames(stretch, lambda: span_s / OPENING_FRAMES, faults)
    samples = list(itertools.islice(frames, OPENING_FRAMES + 1))
    empty = emptied(samples[0], samples[1:]) if samples else None
    return [replace(empty, time_s=-empty.time_s)] if empty else []


def _frames(piece: Piece, every_s: Callable[[], float], faults: Faults) -> Iterator[Frame]:
    """On the sitting's time: the first in each period of `every_s`, less those that are damaged."""
    last_s = None
    with open_source(piece.recording.found.path, **piece.recording.options) as source:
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
