"""Where a sequence's tracks come from: the engine, or a result file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heattrail import Engine, InputError, Step, Track
from heattrail.association import with_hindsight
from heattrail.evaluation.multi import Paths
from heattrail_drivers.labels.mot import read_detections
from heattrail_tools.evaluation.detector import ChosenDetector
from heattrail_tools.evaluation.multi.sequences import MultiSequence


@dataclass(frozen=True, slots=True)
class Method:
    """Without a detector, a sequence's own det.txt is used."""

    detector: ChosenDetector | None = None
    association: str = "default"
    fill_gaps: bool = False
    min_score: float | None = None

    def check(self, sequence: MultiSequence) -> None:
        if self.detector and sequence.pictures is None:
            raise InputError(
                f"{sequence.name} has no pictures for a detector. Add img1/ or a video, "
                "or leave --detector out to use det/det.txt."
            )
        if not self.detector and sequence.detections_file is None:
            raise InputError(f"{sequence.name} has no det/det.txt. Give --detector or --results.")

    def track(self, sequence: MultiSequence, on_frame: Callable[[], None] = lambda: None) -> Paths:
        self.check(sequence)

        def tracks() -> Iterator[Track]:
            for step in with_hindsight(self._steps(sequence), fill_gaps=self.fill_gaps):
                yield from step.tracks
                on_frame()

        return Paths.of_tracks(tracks())

    def _steps(self, sequence: MultiSequence) -> Iterator[Step]:
        detector = self.detector.open() if self.detector else None
        engine = Engine(detector, association=self.association, min_score=self.min_score)
        if detector and sequence.pictures:
            return map(engine.step, sequence.pictures())
        assert sequence.detections_file is not None
        found = read_detections(sequence.detections_file, sequence.frames)
        if sequence.pictures:
            return (engine.step(frame, found.get(frame.index, [])) for frame in sequence.pictures())
        frames = sequence.frames or max(sequence.truth.paths.frames.max(), *found, 0) + 1
        return (engine.step_unseen(i, i / sequence.fps, found.get(i, [])) for i in range(frames))


def result_files(path: Path, sequences: Sequence[MultiSequence]) -> list[Path]:
    """`path` is one sequence's file, or a folder with NAME.txt for each."""
    if not path.is_dir():
        if sequences[1:]:
            raise InputError(f"--results {path} is no folder. Give one with NAME.txt for each.")
        return [path]
    folder = path / "data" if (path / "data").is_dir() else path  # as TrackEval keeps them
    return [folder / f"{Path(sequence.name).name}.txt" for sequence in sequences]
