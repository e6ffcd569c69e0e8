"""Our trackers beside OpenCV's CSRT: same frames, same process, one thread."""

from __future__ import annotations

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy reads it when it is imported

import argparse
import sys
import time

import cv2

from common import DATA, print_table
from heattrail import InputError
from heattrail.evaluation import Scores, evaluate
from heattrail.trackers import TRACKERS
from heattrail_tools.evaluation.report import overall
from heattrail_tools.evaluation.sequences import find_sequences
from heattrail_tools.evaluation.specs import parse_tracker

THERMAL = ("vottir_", "ptbtir_", "rgbt234_")


def iou(scores: dict[str, Scores], name: str) -> str:
    return f"{scores[name].iou:.3f}"


def off_target(scores: dict[str, Scores], name: str) -> str:
    return f"{scores[name].tracking_off_target:.1%}"


def doubting(scores: dict[str, Scores], name: str) -> str:
    return f"{scores[name].doubting_on_target:.1%}"


def cost(scores: dict[str, Scores], name: str) -> str:
    frame_ms = scores[name].frame_ms
    compared = "csrt" in scores and name != "csrt"
    return f"{frame_ms:.2f}" + (f" ({scores['csrt'].frame_ms / frame_ms:.1f}×)" if compared else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trackers", nargs="*", default=["csrt", *TRACKERS], metavar="TRACKER")
    parser.add_argument("--once", action="store_true", help="one forward run, not four")
    parser.add_argument("--only", action="append", metavar="SEQUENCE", help="such as otb_car4")
    parser.add_argument("--camel", action="store_true", help="the 40 CAMEL targets instead")
    arguments = parser.parse_args()

    cv2.setNumThreads(1)
    trackers = {spec: parse_tracker(spec) for spec in arguments.trackers}
    folder = DATA / ("thermal" if arguments.camel else "single")
    sequences, _ = find_sequences([str(folder / name) for name in arguments.only or [""]])
    results = []
    for sequence in sequences:
        print(sequence.name, file=sys.stderr)
        results.append(evaluate(sequence, trackers, time.process_time, once=arguments.once))

    rows = {result.name: overall([result]) for result in results}
    if thermal := [result for result in results if result.name.startswith(THERMAL)]:
        rows[f"Mean of {len(thermal)} thermal"] = overall(thermal)
    rows["Mean"] = overall(results)
    for title, cell in (
        ("IoU", iou),
        ("`tracking` at IoU 0", off_target),
        ("Not `tracking` at IoU ≥ 0.5", doubting),
        ("ms a frame", cost),
    ):
        print_table(
            [title, *trackers],
            ([row, *(cell(scores, name) for name in trackers)] for row, scores in rows.items()),
        )


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
