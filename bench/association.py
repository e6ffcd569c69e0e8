"""Our association beside the `trackers` package's: same detections, same process, one thread."""

from __future__ import annotations

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy reads it when it is imported

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat
from typing import Any

import cv2
import numpy as np
import supervision
import trackers

from common import DATA, print_table
from heattrail import Engine, InputError
from heattrail.arrays import Array
from heattrail.association import with_hindsight
from heattrail.detection import Detection
from heattrail.detection.choice import open_detector
from heattrail.evaluation.multi import MultiScores, Paths, combine, score_tracks
from heattrail.matching import box_array
from heattrail_drivers.labels.mot import read_detections
from heattrail_tools.evaluation.multi.sequences import MultiSequence, find_multi_sequences

Detections = list[Sequence[Detection] | None]  # for each frame; None where nothing looked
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
    sequence: MultiSequence,
    found: Detections,
    watch: Stopwatch,
    *,
    rule: str = "default",
    seeing: bool = True,
    hindsight: bool = False,
) -> Rows:
    engine = Engine(association=rule)
    if seeing and sequence.pictures:
        frames = sequence.pictures()
        steps = (watch.time(engine.step, frame, found[frame.index]) for frame in frames)
    else:
        unseen = partial(watch.time, engine.step_unseen)
        steps = (unseen(index, index / sequence.fps, each) for index, each in enumerate(found))
    for step in with_hindsight(steps) if hindsight else steps:
        yield [(track.frame, track.id, *track.box) for track in step.tracks]


def peer(
    sequence: MultiSequence,
    found: Detections,
    watch: Stopwatch,
    *,
    kind: Callable[..., Any],
    seeing: bool = False,
) -> Rows:
    """It runs at the rate of the looks. Between two, its boxes are put on straight lines."""
    tracker = kind(frame_rate=sequence.fps * np.mean([each is not None for each in found]))
    frames = sequence.pictures() if seeing and sequence.pictures else repeat(None)
    then, before = 0, dict[int, Array]()
    for index, (each, frame) in enumerate(zip(found, frames, strict=False)):
        if each is None:
            yield []
            continue
        corners = box_array(detection.box for detection in each)
        corners[:, 2:] += corners[:, :2]
        scores = np.array([detection.score for detection in each], np.float64)
        given = [supervision.Detections(corners, confidence=scores)]
        if frame is not None:
            grey = frame.pixels
            given.append(grey if frame.is_color else cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
        boxes = {
            track_id: np.array([left, top, right - left, bottom - top])
            for (left, top, right, bottom), *_, track_id, _ in watch.time(tracker.update, *given)
            if track_id >= 0  # −1 is a detection that no track has taken
        }
        yield [(index, key, *box) for key, box in boxes.items()] + [
            (n, key, *(before[key] + (n - then) / (index - then) * (boxes[key] - before[key])))
            for key in boxes.keys() & before.keys()
            for n in range(then + 1, index)
        ]
        then, before = index, boxes


Method = Callable[[MultiSequence, Detections, Stopwatch], Rows]

OURS: dict[str, Method] = {"Ours, recorded": partial(ours, hindsight=True), "Ours, live": ours}
ON_PUBLIC_DETECTIONS: dict[str, Method] = OURS | {
    "Ours, live, boxes only": partial(ours, seeing=False),
    "Published rule": partial(ours, rule="published"),
    "SORT": partial(peer, kind=trackers.SORTTracker),
    "ByteTrack": partial(peer, kind=trackers.ByteTrackTracker),
    "OC-SORT": partial(peer, kind=trackers.OCSORTTracker),
    "BoT-SORT": partial(peer, kind=partial(trackers.BoTSORTTracker, enable_cmc=False)),
}
# The peers' own thresholds are for networks that score higher, so they also get ours.
LOWER = {"track_activation_threshold": 0.45, "high_conf_det_threshold": 0.35}
ON_OUR_DETECTIONS: dict[str, Method] = OURS | {
    "ByteTrack": ON_PUBLIC_DETECTIONS["ByteTrack"],
    "ByteTrack, lower thresholds": partial(peer, kind=partial(trackers.ByteTrackTracker, **LOWER)),
    "BoT-SORT": ON_PUBLIC_DETECTIONS["BoT-SORT"],
    "BoT-SORT, lower thresholds, camera motion": partial(
        peer, kind=partial(trackers.BoTSORTTracker, enable_cmc=True, **LOWER), seeing=True
    ),
}


def detections_of(sequence: MultiSequence, detector: str | None) -> Detections:
    if detector and sequence.pictures:
        return list(map(open_detector(detector, threads=1).detect, sequence.pictures()))
    if detector or sequence.detections_file is None or sequence.frames is None:
        needed = "pictures" if detector else "det/det.txt, and a seqLength in seqinfo.ini"
        raise InputError(f"{sequence.name} needs {needed}.")
    found = read_detections(sequence.detections_file, sequence.frames)
    return [found.get(index, []) for index in range(sequence.frames)]


def race(
    sequence: MultiSequence, found: Detections, methods: dict[str, Method]
) -> dict[str, tuple[Paths, float]]:
    """Each method's tracks, and the seconds that they took."""
    watches = {name: Stopwatch() for name in methods}
    runs = {name: method(sequence, found, watches[name]) for name, method in methods.items()}
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in methods}
    for _ in range(0, len(found), TURN_FRAMES):
        for name, run in runs.items():
            rows[name] += (row for frame in islice(run, TURN_FRAMES) for row in frame)
    return {name: (Paths.of_rows(rows[name]), watches[name].total_s) for name in methods}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=[str(DATA / "multi")], metavar="FOLDER")
    parser.add_argument("--detector", help="run this on the pictures, in place of det/det.txt")
    arguments = parser.parse_args()
    sequences = find_multi_sequences(arguments.folders)
    methods = ON_OUR_DETECTIONS if arguments.detector else ON_PUBLIC_DETECTIONS

    cv2.setNumThreads(1)
    scores: dict[tuple[str, str], MultiScores] = {}
    costs_s: dict[tuple[str, str], float] = {}
    sets = defaultdict(list)
    for sequence in sequences:
        print(sequence.name, file=sys.stderr)
        sets["Mean" if arguments.detector else sequence.name.partition("-")[0]].append(sequence)
        found = detections_of(sequence, arguments.detector)
        for name, (paths, cost_s) in race(sequence, found, methods).items():
            scores[sequence.name, name] = score_tracks(sequence.truth, paths)
            costs_s[sequence.name, name] = cost_s

    def accuracy(group: list[MultiSequence], name: str) -> str:
        each = [scores[sequence.name, name] for sequence in group]
        each = each if arguments.detector else [combine(each)]  # as MOTChallenge does
        hota, idf1 = 100 * np.mean([(one.hota, one.idf1) for one in each], axis=0)
        return f"{hota:.1f} / {idf1:.1f}"

    def cost(group: list[MultiSequence], name: str) -> str:
        own_s, peer_s = (sum(costs_s[s.name, n] for s in group) for n in (name, "ByteTrack"))
        return f"{1000 * own_s / sum(s.frames or 0 for s in group):.2f} ({own_s / peer_s:.2f}×)"

    rows = {sequence.name: [sequence] for sequence in sequences}
    rows |= {name: group for name, group in sets.items() if group[1:]}
    for title, cell in (("HOTA / IDF1", accuracy), ("ms a frame (of ByteTrack's)", cost)):
        print_table(
            [title, *methods],
            ([row, *(cell(group, name) for name in methods)] for row, group in rows.items()),
        )


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
