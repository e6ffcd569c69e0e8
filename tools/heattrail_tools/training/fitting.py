"""The steps of gradient descent."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from heattrail import InputError
from heattrail.evaluation.detection import LabelledBox
from heattrail_tools.training.crops import Crops
from heattrail_tools.training.faster_rcnn import FasterRcnn
from heattrail_tools.training.onnx_file import to_planes

BATCH = 8  # enough for batch normalisation
LEARNING_RATE, WEIGHT_DECAY, MOST_GRADIENT = 1e-3, 0.05, 5.0
WARM_UP_SHARE = 0.05  # new heads give wild gradients at first


def choose_device(name: str | None) -> torch.device:
    name = (name or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch has no device {name!r} here. Try cpu or cuda.") from None
    return torch.device(name)


def fit(
    network: FasterRcnn, crops: Crops, classes: Sequence[str], steps: int, device: torch.device
) -> Iterator[float]:
    """Yields the loss of each step."""
    model = network.model.to(device, memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(
        model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _pace((step + 1) / steps))
    for _ in range(steps):
        batch = [crops.draw() for _ in range(BATCH)]
        pictures = [to_planes(torch.from_numpy(crop).to(device)) for crop, _ in batch]
        losses = model(pictures, [_target(own, classes, device) for _, own in batch])
        loss = torch.stack(list(losses.values())).sum()
        if not math.isfinite(value := loss.item()):
            raise InputError("Training diverged. Check the labels and --weights, or change --seed.")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), MOST_GRADIENT)
        optimiser.step()
        schedule.step()
        yield value


def _pace(done: float) -> float:
    return min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


def _target(
    labels: list[LabelledBox], classes: Sequence[str], device: torch.device
) -> dict[str, Tensor]:
    corners = [(b.x, b.y, b.x + b.w, b.y + b.h) for b in (each.box for each in labels)]
    numbers = [1 + classes.index(each.label) for each in labels]  # 0 is the background
    return {
        "boxes": torch.tensor(corners, dtype=torch.float32, device=device).reshape(-1, 4),
        "labels": torch.tensor(numbers, dtype=torch.int64, device=device),
    }
