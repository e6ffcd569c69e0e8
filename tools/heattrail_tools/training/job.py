"""From labels to a scored model file."""

from __future__ import annotations

import logging
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from heattrail import InputError
from heattrail.detection.network import open_network
from heattrail.detection.network.card import ModelCard
from heattrail_drivers.labels.coco import PictureSet
from heattrail_tools.training.crops import Crops, read_frame
from heattrail_tools.training.fitting import Fitting, choose_device
from heattrail_tools.training.integers import write_quantized
from heattrail_tools.training.onnx_file import write_model
from heattrail_tools.training.plan import plan_training
from heattrail_tools.training.starting import BUILT_IN_BACKBONE, from_built_in, from_resnet
from heattrail_tools.training.validation import Score, hold_out, validate

log = logging.getLogger(__name__)

BUILT_IN_NAME = "thermal"
BATCH = 8  # enough for batch normalisation
RATES, BUILT_IN_RATES = (5e-4, 1e-3), (5e-5, 1e-3)  # what is already known must not be lost
RANGE_CROPS = 48
REPORTS = 10  # lines of progress, for a log that shows no bar


@dataclass(frozen=True, slots=True)
class TrainingOptions:
    backbone: str
    weights: str | None
    steps: int | None
    device: str | None
    seed: int


class Training:
    """Whatever can be wrong with the input shows when this is made, before the long part."""

    def __init__(
        self, labels: PictureSet, other: PictureSet | None, options: TrainingOptions
    ) -> None:
        self._device = choose_device(options.device)
        if other and (unknown := [name for name in other.classes if name not in labels.classes]):
            raise InputError(
                f"The validation labels have the class {unknown[0]!r}, and the training labels "
                "do not. Give both the same names."
            )
        kept, self._held = (labels.pictures, other.pictures) if other else hold_out(labels.pictures)
        for each in (*kept, *self._held):
            read_frame(each)
        plan = plan_training(kept)
        self.steps = options.steps or plan.steps
        self._classes = labels.classes
        self._card = ModelCard(labels.classes, plan.area_px)
        self._crops = Crops(kept, plan, np.random.default_rng(options.seed))
        torch.manual_seed(options.seed)
        default = BUILT_IN_NAME if options.backbone == BUILT_IN_BACKBONE else ""
        self._from_built_in = (options.weights or default).lower() == BUILT_IN_NAME
        if self._from_built_in:
            self._network = from_built_in(options.backbone, self._classes)
        else:
            self._network = from_resnet(options.backbone, options.weights, len(self._classes))
        log.info("Training on %d pictures, on %s.", len(kept), self._device)

    def run(self, path: Path, on_step: Callable[[], None]) -> Score:
        """The score is that of the file, run as the detectors run it."""
        losses = []
        pyramid = self._network.pyramid
        known, rates = (pyramid, BUILT_IN_RATES) if self._from_built_in else (pyramid.stages, RATES)
        fitting = Fitting(self._network, known, self._classes, self.steps, rates, self._device)
        for step in range(1, self.steps + 1):
            losses.append(fitting.step(step - 1, [self._crops.draw() for _ in range(BATCH)]))
            on_step()
            if len(losses) >= self.steps / REPORTS:
                log.info("Step %d of %d: loss %.3f.", step, self.steps, statistics.fmean(losses))
                losses.clear()
        if self._from_built_in:  # other ResNets are not known to survive rounding
            typical = (self._crops.draw().picture for _ in range(RANGE_CROPS))
            write_quantized(self._network, self._card, typical, path)
        else:
            write_model(self._network, self._card, path)
        detector = open_network(
            "onnx", path, classes=self._classes, threads=torch.get_num_threads()
        )
        return validate(detector, self._held)
