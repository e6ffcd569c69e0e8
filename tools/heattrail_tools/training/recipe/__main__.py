"""Trains the built-in weights, and writes WORK/thermal.onnx. Run it again to resume."""

from __future__ import annotations

import logging
import statistics
from pathlib import Path

import numpy as np
import torch
import typer

from heattrail.detection.network import BUILT_IN
from heattrail.detection.network.card import ModelCard
from heattrail_service.formats.files import replacing
from heattrail_tools.training.fitting import Fitting, choose_device
from heattrail_tools.training.integers import write_quantized
from heattrail_tools.training.recipe.collections import (
    CLASSES,
    MOST_AREA_PX,
    PERSON,
    collect,
    person_outlines,
)
from heattrail_tools.training.recipe.cutouts import outlined_people
from heattrail_tools.training.recipe.sampling import Sampler
from heattrail_tools.training.starting import from_resnet

log = logging.getLogger(__name__)

IMAGENET = "timm/resnet18.tv_in1k"
STEPS, RATES = 14_000, (2.5e-4, 1e-3)
CHECKPOINT_STEPS, RANGE_BATCHES = 250, 8


def main(data: Path, work: Path, steps: int = STEPS, device: str | None = None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    work.mkdir(parents=True, exist_ok=True)
    data = data.resolve()
    sampler = Sampler(collect(data, work), outlined_people(person_outlines(data), PERSON))
    torch.manual_seed(0)
    network = from_resnet("resnet18", IMAGENET, len(CLASSES), sees_change=True)
    fitting = Fitting(network, network.pyramid.stages, CLASSES, steps, RATES, choose_device(device))
    checkpoint, done = work / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(saved["network"])
        fitting.optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]
    while done < steps:
        numbers = range(done, done := min(done + CHECKPOINT_STEPS, steps))
        losses = [fitting.step(n, sampler.batch(np.random.default_rng(n))) for n in numbers]
        state = {"network": network.state_dict(), "optimiser": fitting.optimiser.state_dict()}
        with replacing(checkpoint) as draft:
            torch.save(state | {"steps": done}, draft)
        log.info("Step %d of %d: loss %.3f.", done, steps, statistics.fmean(losses))
    typical = (
        e.picture for n in range(RANGE_BATCHES) for e in sampler.batch(np.random.default_rng(n))
    )
    with replacing(work / BUILT_IN.name) as draft:
        write_quantized(network, ModelCard(CLASSES, MOST_AREA_PX, sees_change=True), typical, draft)


if __name__ == "__main__":
    typer.run(main)
