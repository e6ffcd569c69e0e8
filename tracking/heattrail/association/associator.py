"""The detected tracks of one stream."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heattrail.association.appearance import Appearance, Histograms
from heattrail.association.linking import Linker
from heattrail.association.pairing import LikelihoodPairing, PublishedPairing
from heattrail.association.track_ids import TrackIds
from heattrail.detection import Detection
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.tracks import Estimate, Track, TrackEvent

RULES = ("default", "published")
MIN_SCORE = 0.5
MAX_DETECTIONS = 1000  # in a frame; those with the highest scores are kept
LEAST_SIDE_PX = 0.01


@dataclass(slots=True)
class DetectionCounts:
    """What became of the detections so far."""

    total: int = 0
    too_weak: int = 0  # joined no track, and scored too low to start one
    best_too_weak: float = 0.0  # the highest score among those
    over_limit: int = 0  # left out of a frame that had more than MAX_DETECTIONS


class Associator:
    """Gives detections IDs that last.

    `blobs` is for detectors that cannot tell apart bodies that touch. `min_score` is the lowest
    score that can start a track. `appearance` replaces the histograms that tell targets apart.
    """

    def __init__(
        self,
        rule: str = "default",
        *,
        blobs: bool = False,
        min_score: float | None = None,
        appearance: Appearance | None = None,
    ) -> None:
        if rule not in RULES:
            raise InputError(f"There is no association {rule!r}. Choose {' or '.join(RULES)}.")
        if min_score is None:
            min_score = MIN_SCORE
        if not 0 <= min_score <= 1:
            raise InputError(f"min_score is {min_score}. Give a score from 0 to 1.")
        self.min_score, self.counts = min_score, DetectionCounts()
        self.detection_indices: dict[int, int] = {}  # by track ID, into the last step's detections
        self._is_published, self._blobs, self._appearance = rule == "published", blobs, appearance
        self._linker = self._new_linker()

    def connect(
        self,
        next_id: Callable[[], int],
        announce: Callable[[TrackEvent], None],
        measure: Callable[[int, str | None, Estimate], Track],
    ) -> None:
        """Start afresh in an engine. `measure` makes a track of an ID, a label and an estimate."""
        self._ids, self._linker = TrackIds(next_id, announce, measure), self._new_linker()

    @property
    def tracks(self) -> list[Track]:
        """All that have an ID, the lost ones too."""
        return self._ids.tracks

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
        self._linker.advance(float(time_s), frame, is_look=detections is not None)
        if detections is not None:
            self._linker.look(found := self._usable(detections), frame)
            self._count_weak(found)
        self._ids.update(self._linker.estimates(), seeded, time_s)
        self.detection_indices = self._ids.detection_indices if detections else {}

    def apply_late(self, frames: Sequence[Frame], detections: Sequence[Detection]) -> None:
        """Take detections made on the first of `frames`, the last of which was just stepped."""
        self._linker.look_back(found := self._usable(detections), frames)
        self._count_weak(found)

    def yield_to(self, seeded: Track) -> None:
        """A new seed takes over the detected track that it was drawn on."""
        self._ids.yield_to(seeded)

    def delete(self, track_id: int, reason: str) -> bool:
        """False if there is no such track. Its target stays unlisted until it has gone."""
        return self._ids.delete(track_id, reason)

    def clear(self, reason: str) -> None:
        """End every track, and forget its target."""
        self._ids.clear(reason)
        self._linker = self._new_linker()

    def _new_linker(self) -> Linker:
        return Linker(
            PublishedPairing() if self._is_published else LikelihoodPairing(),
            self._appearance or Histograms(plain=self._is_published),
            blobs=self._blobs,
            min_score=self.min_score,
        )

    def _usable(self, detections: Sequence[Detection]) -> dict[int, Detection]:
        """By their indices, and in plain floats, which are faster than NumPy's."""
        usable = [
            (index, Detection(Box(*map(float, one.box)), float(one.score), one.label))
            for index, one in enumerate(detections)
            if min(one.box.w, one.box.h) > LEAST_SIDE_PX
        ]
        self.counts.total += len(detections)
        if len(usable) > MAX_DETECTIONS:
            self.counts.over_limit += len(usable) - MAX_DETECTIONS
            usable = sorted(usable, key=lambda pair: -pair[1].score)[:MAX_DETECTIONS]
        return dict(usable)

    def _count_weak(self, found: dict[int, Detection]) -> None:
        used = {target.detection_index for target in self._linker.targets}
        for index, detection in found.items():
            if detection.score < self.min_score and index not in used:
                self.counts.too_weak += 1
                self.counts.best_too_weak = max(self.counts.best_too_weak, detection.score)
