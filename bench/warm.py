"""The warm detector beside OpenCV's MOG2 with ByteTrack: same frames, same process, one thread."""

from __future__ import annotations

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy reads it when it is imported

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import trackers
from association import TURN_FRAMES, Stopwatch, peer

from common import DATA, print_table
from heattrail import Box, Engine, Frame, Step
from heattrail.arrays import Array
from heattrail.association import with_hindsight
from heattrail.detection import Detection
from heattrail.detection.warm import WarmDetector
from heattrail.evaluation.multi import Paths, score_tracks
from heattrail_drivers import open_source
from heattrail_tools.evaluation.multi.sequences import MultiSequence, find_multi_sequences

FIXED_AND_UNCUT = [DATA / f"thermal/camel_{n:02}" for n in (1, 3, 5, 6, 9, 14, 15, 19)]
COST_FRAMES, COST_SIZE = 270, (640, 480)
COST_CLIPS: dict[str, str | Path] = {
    "sim://crossing": "sim://crossing",
    "vottir_birds": DATA / "single/vottir_birds",
    "camel_03, enlarged": DATA / "thermal/camel_03/video.mp4",
    "camel_09, enlarged": DATA / "thermal/camel_09/video.mp4",
}
LEAST_BLOB_PX = 40


def grey(frame: Frame) -> Array:
    return cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY) if frame.is_color else frame.pixels


def blobs(mask: Array) -> list[Detection]:
    """The usual way from MOG2's mask to boxes: an opening, a closing and connected components."""
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    found = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    return [Detection(Box(x, y, w, h), 0.9) for x, y, w, h, area in found if area >= LEAST_BLOB_PX]


def hotas(sequence: MultiSequence) -> list[float]:
    assert sequence.pictures
    engine, mog2 = Engine("warm"), cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    steps, theirs = [], []
    for frame in sequence.pictures():
        steps.append(engine.step(frame))
        theirs.append(blobs(mog2.apply(grey(frame))))

    def paths(each: Iterator[Step]) -> Paths:
        return Paths.of_tracks(track for step in each for track in step.tracks)

    rows = peer(sequence, [*theirs], Stopwatch(), kind=trackers.ByteTrackTracker)
    peers = Paths.of_rows(itertools.chain.from_iterable(rows))
    results = paths(with_hindsight(iter(steps))), paths(iter(steps)), peers
    return [100 * score_tracks(sequence.truth, result).hota for result in results]


def cost_row(name: str, address: str | Path) -> list[str]:
    """MOG2 gets 8-bit grey for nothing, and gives only a mask: no boxes."""
    with open_source(address) as source:
        frames = [
            replace(frame, pixels=cv2.resize(grey(frame), COST_SIZE))
            for frame in itertools.islice(source, COST_FRAMES)
        ]
    detector, mog2 = WarmDetector(), cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    low, high = float(frames[0].pixels.min()), float(frames[0].pixels.max())
    ours, theirs = Stopwatch(), Stopwatch()
    for start in range(0, len(frames), TURN_FRAMES):
        for frame in (turn := frames[start : start + TURN_FRAMES]):
            ours.time(detector.detect, frame)
        for frame in turn:
            stretched = ((frame.pixels - low) * (255 / (high - low))).clip(0, 255)
            theirs.time(mog2.apply, stretched.astype(np.uint8))
    costs_ms = [1000 * watch.total_s / len(frames) for watch in (ours, theirs)]
    return [name, *(f"{figure:.2f}" for figure in (*costs_ms, ours.total_s / theirs.total_s))]


def wind_row(seed: int, minutes: float) -> list[object]:
    engine, frames, tracks = Engine("warm"), round(minutes * 60 * 30), 0
    for frame in open_source(f"sim://windy?seed={seed}&frames={frames}"):
        tracks += sum(event.type == "track.started" for event in engine.step(frame).events)
    return [seed, frames, tracks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=[str(f) for f in FIXED_AND_UNCUT])
    parser.add_argument("--wind-minutes", type=float, default=10, help="0 leaves the wind out")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    scores = {each.name: hotas(each) for each in find_multi_sequences(arguments.folders)}
    scores["Mean"] = np.mean(list(scores.values()), axis=0).tolist()
    print_table(
        ["HOTA", "warm, recorded", "warm, live", "MOG2 with ByteTrack"],
        ([Path(name).name, *(f"{hota:.1f}" for hota in row)] for name, row in scores.items()),
    )
    print_table(
        ["At 640×480", "warm, ms", "MOG2, ms", "Ratio"],
        itertools.starmap(cost_row, COST_CLIPS.items()),
    )
    if arguments.wind_minutes:
        row = wind_row(arguments.seed, arguments.wind_minutes)
        print_table(["Seed of sim://windy", "Frames", "Tracks"], [row])


if __name__ == "__main__":
    main()
