"""Scoring a finished model file on pictures that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heattrail import Frame, InputError
from heattrail.detection.network.detector import NetworkDetector
from heattrail.detection.network.picture import as_bgr, to_picture
from heattrail.evaluation.detection import average_precision
from heattrail_drivers.labels.coco import LabelledPicture
from heattrail_tools.training.crops import read_frame
from heattrail_tools.training.weather import another_day

ONE_IN, MOST_HELD_OUT = 8, 200  # labels are dear, and 200 pictures give a steady score
LEAST_ALTERED = 40  # a few pictures are altered several times each

Pictures = Sequence[LabelledPicture]


@dataclass(frozen=True, slots=True)
class Score:
    """Average precision at IoU 0.5."""

    pictures: int
    as_recorded: float
    altered: float  # with other contrast, haze, halos and noise


def hold_out(pictures: Pictures) -> tuple[Pictures, Pictures]:
    """Those to train on, and those to validate on, which are spread evenly through the set."""
    labelled = [n for n, each in enumerate(pictures) if any(not box.crowd for box in each.boxes)]
    if len(labelled) < 2:
        raise InputError("Only one picture has a box, so none is left to validate on. Label more.")
    step = min(max(ONE_IN, len(labelled) // MOST_HELD_OUT), len(labelled))
    held = set(labelled[step // 2 :: step])
    held |= set(sorted(set(range(len(pictures))) - set(labelled))[step // 2 :: step])
    kept = [each for n, each in enumerate(pictures) if n not in held]
    return kept, [pictures[n] for n in sorted(held)]


def validate(detector: NetworkDetector, pictures: Pictures) -> Score:
    rng = np.random.default_rng(0)
    as_recorded, altered = [], []
    for each in pictures:
        frame = read_frame(each)
        as_recorded.append((detector.detect(frame), each.boxes))
        for _ in range(max(1, LEAST_ALTERED // len(pictures))):
            picture = another_day(as_bgr(to_picture(frame)), rng)
            altered.append((detector.detect(Frame(picture)), each.boxes))
    return Score(len(pictures), average_precision(as_recorded), average_precision(altered))
