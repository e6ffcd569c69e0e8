"""The runs over a sequence with one labelled target, and playing them to several trackers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from heattrail.errors import InputError
from heattrail.evaluation.metrics import Answer, Scores, SeedHistogram, mean_scores, score_run
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.seeded import timed_from
from heattrail.trackers.base import MIN_SIDE_PX, Tracker

StartTracker = Callable[[Frame, Box], Tracker]
Clock = Callable[[], float]  # seconds

FPS = 30.0  # OTB and VOT state no rate
# Recordings decode forwards only, so a backward run reads a batch and reverses it. This many
# pixels are 218 frames at 640×480, or 200 MB in colour: enough to make the seeks cheap.
BATCH_PIXELS = 2**26


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    name: str
    width: int
    height: int
    boxes: Sequence[Box | None]  # one for each frame; None where the target cannot be seen
    read: Callable[[int, int], Iterable[Frame]]  # the frames from `start` up to, not with, `stop`
    partly_hidden: frozenset[int] = frozenset()  # frames that are scored, but never seeded on
    once: bool = False  # whether its labels ask for a single forward run
    fps: float | None = None  # where its folder states one

    def batches(self, indices: range) -> Iterator[list[Frame]]:
        """The frames at `indices`, which step by 1 or −1, a bounded number at a time."""
        size = max(BATCH_PIXELS // (self.width * self.height), 1)
        for offset in range(0, len(indices), size):
            part = indices[offset : offset + size]
            yield list(self.read(min(part), max(part) + 1))[:: indices.step]


@dataclass(frozen=True, slots=True)
class Run:
    seed: Box
    indices: range  # the seed's frame, then the others in the order of play


def plan_runs(sequence: LabelledSequence, *, once: bool = False) -> list[Run]:
    """Forward from 0 and n//3, and backward from n−1 and 2n//3; with `once`, only the first.

    One run is much a matter of luck, since a tracker that slips early fails all the rest.
    """
    n = len(sequence.boxes)
    spans = [range(n), range(n // 3, n), range(n - 1, -1, -1), range(2 * n // 3, -1, -1)]
    spans = spans[:1] if once or sequence.once else spans
    runs = [run for span in spans if n and (run := _seeded(sequence, span))]
    if not runs:
        raise InputError(
            f"{sequence.name} has nothing to score. It needs a label of at least "
            f"{MIN_SIDE_PX:g} px a side inside the picture, and one more label after it."
        )
    return runs


def _seeded(sequence: LabelledSequence, span: range) -> Run | None:
    """From the first frame that can seed a tracker, if a labelled one follows."""
    for place, index in enumerate(span):
        if (box := sequence.boxes[index]) is None or index in sequence.partly_hidden:
            continue
        inside = box.clipped(sequence.width, sequence.height)
        if min(inside.w, inside.h) >= MIN_SIDE_PX:
            scorable = any(sequence.boxes[later] for later in span[place + 1 :])
            return Run(inside, span[place:]) if scorable else None
    return None


@dataclass(frozen=True, slots=True)
class SequenceResult:
    name: str
    runs: list[Run]
    run_scores: dict[str, list[Scores]]  # for each tracker, in the order of `runs`

    def scores(self, tracker: str) -> Scores:
        return mean_scores(self.run_scores[tracker])


def evaluate(
    sequence: LabelledSequence,
    trackers: Mapping[str, StartTracker],
    clock: Clock,
    *,
    once: bool = False,
    fps: float = FPS,
    on_update: Callable[[], None] = lambda: None,
) -> SequenceResult:
    """Seed each tracker once a run and never reset it. Only its `update` is timed."""
    runs, fps = plan_runs(sequence, once=once), sequence.fps or fps
    try:
        played = [_play(sequence, run, trackers, clock, fps, on_update) for run in runs]
    except InputError as error:
        raise InputError(f"{sequence.name}: {error}") from None
    return SequenceResult(sequence.name, runs, {n: [p[n] for p in played] for n in trackers})


def _play(
    sequence: LabelledSequence,
    run: Run,
    starters: Mapping[str, StartTracker],
    clock: Clock,
    fps: float,
    on_update: Callable[[], None],
) -> dict[str, Scores]:
    (first,) = sequence.read(run.indices[0], run.indices[0] + 1)
    first = replace(first, index=0, time_s=0.0)
    trackers = {name: start(first, run.seed) for name, start in starters.items()}
    seed = SeedHistogram(first, run.seed)
    answers: dict[str, list[Answer]] = {name: [] for name in trackers}
    played = 1
    for batch in sequence.batches(run.indices[1:]):
        # Trackers take turns by the batch: by the frame, each would run on another's cold cache.
        for name, tracker in trackers.items():
            for step, frame in enumerate(batch, played):
                # Time grows backward too, and is rounded as an engine rounds it.
                frame = timed_from(0.0, replace(frame, index=step, time_s=step / fps))
                started_s = clock()
                estimate = tracker.update(frame)
                cost_s = clock() - started_s
                truth = sequence.boxes[run.indices[step]]
                similarity = seed.similarity(frame, estimate.box)
                answers[name].append(Answer(estimate, truth, similarity, cost_s))
                on_update()
        played += len(batch)
        batch.clear()  # before the next is read
    return {name: score_run(given) for name, given in answers.items()}
