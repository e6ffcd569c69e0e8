"""The weights that training starts from."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import torch
import torchvision
from torch import nn

from heattrail import InputError
from heattrail.detection.network import BUILT_IN, hub, open_model
from heattrail_tools.training.faster_rcnn import read_weights
from heattrail_tools.training.integers import read_quantized
from heattrail_tools.training.network import Network

log = logging.getLogger(__name__)

IMAGENET = "timm/{}.a1_in1k"
NO_WEIGHTS = "none"
BUILT_IN_BACKBONE = "resnet18"
LIKEST_CLASS = "animal"  # to a new class, since its shapes vary most
LUMA_OF_BGR = (0.114, 0.587, 0.299)
CHANGE_GAIN = 0.1  # the change planes start with a faint copy of the grey plane's filters


def from_built_in(backbone: str, classes: Sequence[str]) -> Network:
    """For BGR pictures. Each class starts as the built-in one of its name, if there is one."""
    if backbone != BUILT_IN_BACKBONE:
        raise InputError(
            f"The built-in weights are a {BUILT_IN_BACKBONE}. Leave out --backbone or --weights."
        )
    network = Network(torchvision.models.get_model(backbone), len(classes), sees_change=False)
    network.fold_normalisation()
    own, given = network.state_dict(), read_quantized(BUILT_IN)
    first = "pyramid.conv1.weight"
    given[first] = given[first][:, :1] * torch.tensor(LUMA_OF_BGR)[:, None, None]
    known = list(open_model(None, threads=1).classes)
    likest = [known.index(n if n in known else LIKEST_CLASS) for n in map(str.casefold, classes)]
    rows = [0, 1, 2, 3, *(4 + label for label in likest)]  # the sides of a box come first
    for key, values in own.items():
        values.copy_(given[key][rows] if key.startswith(("proposers.", "verdict.")) else given[key])
    return network


def from_resnet(
    backbone: str, weights: str | None, classes: int, sees_change: bool = False
) -> Network:
    """`weights` is a file or hub name, or `none`. Without it the backbone starts from ImageNet."""
    # Each block starts as the identity, so a deep ResNet works on the weights of a shallower one.
    resnet = torchvision.models.get_model(backbone, zero_init_residual=True)
    if weights is None or weights.lower() != NO_WEIGHTS:
        _load_resnet(resnet, backbone, weights)
    rgb = resnet.conv1.weight.data
    if sees_change:
        grey = rgb.sum(dim=1, keepdim=True)
        rgb.copy_(grey * torch.tensor([1, CHANGE_GAIN, CHANGE_GAIN])[:, None, None])
    else:
        rgb.copy_(rgb.flip(1))
    return Network(resnet, classes, sees_change)


def _load_resnet(resnet: nn.Module, backbone: str, name: str | None) -> None:
    remedy = "Or give --weights a file of ResNet weights, or `none` to start without."
    try:
        path = hub.find_file(name or IMAGENET.format(backbone), "model.safetensors", remedy)
    except InputError:
        if name or backbone != "resnet101":
            raise
        path = hub.find_file(IMAGENET.format("resnet50"), "model.safetensors", remedy)
        log.warning(
            "Cannot download %s. Starting from ResNet-50's weights.", IMAGENET.format(backbone)
        )
    own = resnet.state_dict()
    given = {key: value for key, value in read_weights(path).items() if not key.startswith("fc.")}
    if "conv1.weight" not in given or any(
        key not in own or own[key].shape != value.shape for key, value in given.items()
    ):
        raise InputError(f"{name or path} does not fit {backbone}. Give that ResNet's weights.")
    resnet.load_state_dict(given, strict=False)
