"""Trackers named with their options, as in `meanshift:feature=brightness,kernel=gaussian`."""

from __future__ import annotations

import re

from heattrail import Box, Frame, InputError, start_tracker
from heattrail.evaluation import StartTracker
from heattrail.trackers import TRACKERS
from heattrail.trackers.base import Tracker
from heattrail_tools.evaluation.centroid import CentroidKalman
from heattrail_tools.evaluation.detector import ChosenDetector
from heattrail_tools.evaluation.peers import PEERS, peer
from heattrail_tools.evaluation.presets import CENTROID_KALMAN

_OPTION = re.compile(r"\s*([\w-]+)\s*=\s*([^\s=]+)\s*")


def parse_tracker(spec: str, detector: ChosenDetector | None = None) -> StartTracker:
    if spec == CENTROID_KALMAN:
        if detector is None:
            raise InputError(f"{spec} follows detections. Choose a detector with --detector.")
        return lambda frame, box: CentroidKalman(detector.open(every_frame=True), frame, box)
    name, _, listed = spec.partition(":")
    if name in PEERS:
        if listed:
            raise InputError(f"{name} runs with OpenCV's defaults. Remove its options.")
        return peer(name)
    if name not in TRACKERS:
        names = ", ".join([*TRACKERS, *PEERS, CENTROID_KALMAN])
        raise InputError(f"There is no tracker {name!r}. Choose from {names}.")
    options = _options(listed, spec)

    def start(frame: Frame, box: Box) -> Tracker:
        try:
            return start_tracker(name, frame, box, **options)
        except TypeError as error:  # only the tracker knows which options it takes
            if not options:
                raise
            raise InputError(
                f"{name} cannot take {listed!r}. Check the options' names and values."
            ) from error

    return start


def _options(listed: str, spec: str) -> dict[str, float | str]:
    options: dict[str, float | str] = {}
    for part in listed.split(",") if listed else ():
        match = _OPTION.fullmatch(part)
        if not match or (key := match[1].replace("-", "_")) in options:
            raise InputError(
                f"--tracker {spec!r} cannot be read. Give NAME:OPTION=VALUE,OPTION=VALUE, "
                "with each option once."
            )
        try:
            options[key] = float(match[2])
        except ValueError:
            options[key] = match[2]
    return options
