"""The steps of gradient descent."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from heattrail import InputError
from heattrail_tools.training.crops import Example
from heattrail_tools.training.losses import loss_of
from heattrail_tools.training.network import Network

WEIGHT_DECAY, MOST_GRADIENT = 0.05, 10.0
WARM_UP_SHARE, MOST_WARM_UP_STEPS = 0.05, 200  # new heads give wild gradients at first


def choose_device(name: str | None) -> torch.device:
    name = (name or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch has no device {name!r} here. Try cpu or cuda.") from None
    return torch.device(name)


class Fitting:
    """`rates` are the learning rates of the part that is `pretrained`, and of the rest."""

    def __init__(
        self,
        network: Network,
        pretrained: torch.nn.Module,
        classes: Sequence[str],
        steps: int,
        rates: tuple[float, float],
        device: torch.device,
    ) -> None:
        self._network = network.to(device, memory_format=torch.channels_last).train()
        self._classes, self._steps, self._rates, self._device = classes, steps, rates, device
        trunk = dict.fromkeys(pretrained.parameters())
        rest = [each for each in network.parameters() if each not in trunk]
        groups = [{"params": list(own)} for own in (trunk, rest)]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        # Three times as fast where the processor has it, and far slower where it is emulated.
        self._in_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def step(self, number: int, batch: Sequence[Example]) -> float:
        """Returns the loss. `number` counts from 0."""
        warm_up = min(WARM_UP_SHARE * self._steps, MOST_WARM_UP_STEPS)
        pace = min((number + 1) / warm_up, (1 + math.cos(math.pi * number / self._steps)) / 2)
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * pace
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16):
            loss = loss_of(self._network, batch, self._classes)
        if not math.isfinite(value := loss.item()):
            raise InputError("Training diverged. Check the labels and --weights, or change --seed.")
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), MOST_GRADIENT, foreach=True)
        self.optimiser.step()
        return float(value)
