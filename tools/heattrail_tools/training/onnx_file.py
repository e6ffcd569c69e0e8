"""Writing a PyTorch detector as a model file."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from heattrail.detection.network.card import INPUT, METADATA_KEY, OUTPUTS, ModelCard

OPSET = 17
TRACED_SHAPE = (160, 224, 3)  # any will do, since the graph takes all sizes


def to_planes(picture: Tensor) -> Tensor:
    """From uint8 BGR (height, width, 3) to RGB (3, height, width) from 0 to 1."""
    return picture.permute(2, 0, 1).float()[[2, 1, 0]] / 255


def write_model(detector: nn.Module, card: ModelCard, path: Path) -> None:
    """`detector` takes and gives what a card describes."""
    seeded = torch.Generator().manual_seed(0)
    example = torch.randint(256, TRACED_SHAPE, dtype=torch.uint8, generator=seeded)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            detector.cpu().eval(),
            (example,),
            graph,
            input_names=[INPUT],
            output_names=list(OUTPUTS),
            dynamic_axes={INPUT: {0: "height", 1: "width"}} | {n: {0: "found"} for n in OUTPUTS},
            opset_version=OPSET,
            dynamo=False,  # the newer exporter cannot follow a varying number of proposals
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    path.write_bytes(model.SerializeToString())
