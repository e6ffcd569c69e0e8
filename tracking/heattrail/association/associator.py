"""The detected tracks of one stream."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heattrail.association.carrying import Carrier
from heattrail.association.linking import MAX_DETECTIONS, STARTING_SCORE, Linker
from heattrail.association.roster import Roster
from heattrail.detection import Detection
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.tracks import Estimate, State, Track, TrackEvent


@dataclass(slots=True)
class DetectionCounts:
    """What became of the detections so far."""

    total: int = 0
    too_weak: int = 0  # joined no track, and scored too low to start one
    over_limit: int = 0  # left out of a frame that had more than MAX_DETECTIONS


class Associator:
    """Gives detections IDs that last.

    `blobs` is for detectors that cannot tell apart bodies that touch. `min_score` is the lowest
    score that can start a track.
    """

    def __init__(
        self, rule: str = "default", *, blobs: bool = False, min_score: float | None = None
    ) -> None:
        self.min_score = STARTING_SCORE if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {min_score}. Give a score from 0 to 1.")
        self.counts = DetectionCounts()
        self.detection_indices: dict[int, int] = {}  # by track ID, into the last step's detections
        self._linker = Linker(rule, blobs=blobs, min_score=self.min_score)

    def connect(
        self,
        next_id: Callable[[], int],
        announce: Callable[[TrackEvent], None],
        measure: Callable[[int, str | None, Estimate], Track],
    ) -> None:
        """Start afresh in an engine. `measure` makes a track of an ID, a label and an estimate."""
        self._roster, self._measure = Roster(next_id, announce), measure
        self._carrier: Carrier | None = None
        self._linker.reset()

    @property
    def tracks(self) -> list[Track]:
        """All that have an ID, the lost ones too."""
        return self._roster.tracks

    @property
    def is_idle(self) -> bool:
        """Whether nothing is followed or remembered, not even a target that has no ID yet."""
        return not self._linker.targets

    def step(
        self,
        time_s: float,
        detections: Sequence[Detection] | None,
        frame: Frame | None = None,
        seeded: Sequence[Track] = (),
    ) -> None:
        """`detections` is None if no detector looked. What `seeded` follow is not listed again."""
        self.detection_indices = {}
        if detections is not None:
            self._count(detections)
            sightings = self._linker.update(time_s, detections, frame)
        elif self._carrier is not None and frame is not None:
            self._carrier.step(frame)
            sightings = self._carrier.sightings(frame)
        else:
            return
        self._roster.update(sightings, seeded, time_s, self._measure)
        for track in self.tracks if detections else ():
            if track.state is State.TRACKING and detections:
                overlaps = [track.box.iou(detection.box) for detection in detections]
                self.detection_indices[track.id] = overlaps.index(max(overlaps))

    def apply_late(self, frames: Sequence[Frame], detections: Sequence[Detection]) -> None:
        """Take detections made on the first of `frames`, the last of which was just stepped."""
        self._count(detections)
        self._carrier = self._carrier or Carrier(self._linker)
        self._carrier.apply(frames, detections)

    def yield_to(self, seeded: Track) -> None:
        """A new seed takes over the detected track that it was drawn on."""
        self._roster.yield_to(seeded)

    def delete(self, track_id: int, reason: str) -> bool:
        """False if there is no such track. Its target stays unlisted until it has gone."""
        return self._roster.delete(track_id, reason)

    def clear(self, reason: str) -> None:
        """End every track, and forget its target."""
        self._roster.clear(reason)
        self._carrier = None
        self._linker.reset()

    def _count(self, detections: Sequence[Detection]) -> None:
        self.counts.total += len(detections)
        self.counts.too_weak += sum(detection.score < self.min_score for detection in detections)
        self.counts.over_limit += max(len(detections) - MAX_DETECTIONS, 0)
