"""Our association beside the `trackers` package's: same detections, same process, one thread."""

from __future__ import annotations

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy reads it when it is imported

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import cv2
import numpy as np
import supervision
import trackers

from common import DATA, print_table
from heattrail import Engine, InputError, State
from heattrail.detection import Detection
from heattrail.detection.choice import association_for
from heattrail.evaluation.multi import MultiScores, Paths, combine, score_tracks
from heattrail.matching import box_array
from heattrail_drivers.labels.mot import read_detections
from heattrail_tools.evaluation.multi.sequences import MultiSequence, find_multi_sequences

Detections = list[list[Detection]]  # for each frame
Rows = Iterator[list[tuple[float, ...]]]  # for each frame: frame, ID, x, y, w, h

# Taking turns spreads other load evenly; by the frame, each would run on another's cold cache.
TURN_FRAMES = 40


class Stopwatch:
    """Adds up processor time, so that decoding, converting and scoring count for no one."""

    def __init__(self) -> None:
        self.total_s = 0.0

    def time(self, step: Callable[..., Any], *arguments: Any) -> Any:
        started_s = time.thread_time()
        result = step(*arguments)
        self.total_s += time.thread_time() - started_s
        return result


def ours(
    sequence: MultiSequence, found: Detections, watch: Stopwatch, *, rule: str, seeing: bool
) -> Rows:
    engine = Engine(association=association_for(None, rule))
    if seeing and sequence.pictures:
        frames = sequence.pictures()
        steps = (watch.time(engine.step, frame, found[frame.index]) for frame in frames)
    else:
        unseen = partial(watch.time, engine.step_unseen)
        steps = (unseen(index, index / sequence.fps, each) for index, each in enumerate(found))
    for step in steps:
        yield [(t.frame, t.id, *t.box) for t in step.tracks if t.state is not State.LOST]


def peer(
    sequence: MultiSequence, found: Detections, watch: Stopwatch, *, kind: Callable[..., Any]
) -> Rows:
    """With default settings, and the sequence's frame rate."""
    tracker = kind(frame_rate=sequence.fps)
    for index, each in enumerate(found):
        corners = box_array(detection.box for detection in each)
        corners[:, 2:] += corners[:, :2]
        scores = np.array([detection.score for detection in each], np.float64)
        tracked = watch.time(tracker.update, supervision.Detections(corners, confidence=scores))
        yield [
            (index, track_id, left, top, right - left, bottom - top)
            for (left, top, right, bottom), *_, track_id, _ in tracked
            if track_id >= 0  # −1 is a detection that no track has taken
        ]


METHODS: dict[str, Callable[[MultiSequence, Detections, Stopwatch], Rows]] = {
    "Ours": partial(ours, rule="default", seeing=True),
    "Ours, boxes only": partial(ours, rule="default", seeing=False),
    "Published rule": partial(ours, rule="published", seeing=True),
    "SORT": partial(peer, kind=trackers.SORTTracker),
    "ByteTrack": partial(peer, kind=trackers.ByteTrackTracker),
    "OC-SORT": partial(peer, kind=trackers.OCSORTTracker),
    "BoT-SORT": partial(peer, kind=partial(trackers.BoTSORTTracker, enable_cmc=False)),
    "C-BIoU": partial(peer, kind=trackers.CBIoUTracker),
}


def detections_of(sequence: MultiSequence) -> Detections:
    if sequence.detections_file is None or sequence.frames is None:
        raise InputError(f"{sequence.name} needs det/det.txt, and a seqLength in seqinfo.ini.")
    found = read_detections(sequence.detections_file, sequence.frames)
    return [found.get(index, []) for index in range(sequence.frames)]


def race(sequence: MultiSequence) -> dict[str, tuple[Paths, float]]:
    """Each method's tracks, and the seconds that they took."""
    found = detections_of(sequence)
    watches = {name: Stopwatch() for name in METHODS}
    runs = {name: method(sequence, found, watches[name]) for name, method in METHODS.items()}
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in METHODS}
    for _ in range(0, len(found), TURN_FRAMES):
        for name, run in runs.items():
            rows[name] += (row for frame in islice(run, TURN_FRAMES) for row in frame)
    return {name: (Paths.of_rows(rows[name]), watches[name].total_s) for name in METHODS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=[str(DATA / "multi")], metavar="FOLDER")
    sequences = find_multi_sequences(parser.parse_args().folders)

    cv2.setNumThreads(1)
    scores: dict[tuple[str, str], MultiScores] = {}
    costs_s: dict[tuple[str, str], float] = {}
    sets = defaultdict(list)
    for sequence in sequences:
        print(sequence.name, file=sys.stderr)
        sets[sequence.name.partition("-")[0]].append(sequence)
        for name, (paths, cost_s) in race(sequence).items():
            scores[sequence.name, name] = score_tracks(sequence.truth, paths)
            costs_s[sequence.name, name] = cost_s

    def accuracy(group: list[MultiSequence], name: str) -> str:
        together = combine([scores[sequence.name, name] for sequence in group])
        return f"{100 * together.hota:.1f} / {100 * together.idf1:.1f}"

    def cost(group: list[MultiSequence], name: str) -> str:
        own_s, peer_s = (sum(costs_s[s.name, n] for s in group) for n in (name, "ByteTrack"))
        return f"{1000 * own_s / sum(s.frames or 0 for s in group):.2f} ({own_s / peer_s:.2f}×)"

    rows = {sequence.name: [sequence] for sequence in sequences}
    rows |= {f"{name}, combined": group for name, group in sets.items() if group[1:]}
    for title, cell in (("HOTA / IDF1", accuracy), ("ms a frame (of ByteTrack's)", cost)):
        print_table(
            [title, *METHODS],
            ([row, *(cell(group, name) for name in METHODS)] for row, group in rows.items()),
        )


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
