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
from heattrail.detection.network.card import ModelCard
from heattrail.detection.network.session import open_detector
from heattrail_drivers.labels.coco import PictureSet
from heattrail_tools.training.crops import Crops, read_frame
from heattrail_tools.training.fitting import choose_device, fit
from heattrail_tools.training.network import build_network
from heattrail_tools.training.onnx_file import write_model
from heattrail_tools.training.plan import plan_training
from heattrail_tools.training.validation import Score, hold_out, validate

log = logging.getLogger(__name__)

REPORTS = 10  # lines of progress, for a log that shows no bar


@dataclass(frozen=True, slots=True)
class Settings:
    backbone: str
    weights: str | None
    steps: int | None
    device: str | None
    seed: int


class Training:
    """Whatever can be wrong with the input shows when this is made, before the long part."""

    def __init__(self, labels: PictureSet, other: PictureSet | None, settings: Settings) -> None:
        self._device = choose_device(settings.device)
        if other and (unknown := [name for name in other.classes if name not in labels.classes]):
            raise InputError(
                f"The validation labels have the class {unknown[0]!r}, and the training labels "
                "do not. Give both the same names."
            )
        kept, self._held = (labels.pictures, other.pictures) if other else hold_out(labels.pictures)
        for each in (*kept, *self._held):
            read_frame(each)
        plan = plan_training(kept)
        self.steps = settings.steps or plan.steps
        self._classes = labels.classes
        self._card = ModelCard((None, *labels.classes), plan.area_px)
        self._crops = Crops(kept, plan, np.random.default_rng(settings.seed))
        torch.manual_seed(settings.seed)
        self._network = build_network(settings.backbone, settings.weights, len(self._classes), plan)
        log.info("Training on %d pictures, on %s.", len(kept), self._device)

    def run(self, path: Path, on_step: Callable[[], None]) -> Score:
        """The score is that of the file, run as the detectors run it."""
        losses = []
        fitting = fit(self._network, self._crops, self._classes, self.steps, self._device)
        for step, loss in enumerate(fitting, 1):
            losses.append(loss)
            on_step()
            if len(losses) >= self.steps / REPORTS:
                log.info("Step %d of %d: loss %.3f.", step, self.steps, statistics.fmean(losses))
                losses.clear()
        write_model(self._network, self._card, path)
        return validate(open_detector(path, self._classes, torch.get_num_threads()), self._held)
