"""Model files with 8-bit weights, which run three times as fast; and reading those back."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from heattrail.arrays import Array
from heattrail.detection.network.card import INPUT, ModelCard
from heattrail_tools.training.network import Network
from heattrail_tools.training.onnx_file import write_model

QUANTIZED = ("/pyramid/", "/hidden/")  # the layers that give boxes and scores keep their precision


def write_quantized(
    network: Network, card: ModelCard, pictures: Iterable[Array], path: Path
) -> None:
    """`pictures` are typical inputs, which show the range of each layer."""
    network.fold_normalisation()
    # ONNX Runtime's quick convolution needs four planes. The fourth counts for nothing.
    first = network.pyramid.conv1
    first.weight = torch.nn.Parameter(torch.nn.functional.pad(first.weight, (0, 0, 0, 0, 0, 1)))
    first.in_channels += 1
    with tempfile.TemporaryDirectory() as folder:
        write_model(network, card, plain := Path(folder) / "plain.onnx")
        nodes = [each.name for each in onnx.load(plain).graph.node]
        logging.disable(logging.WARNING)  # it advises a step that this graph does not need
        try:
            quantization.quantize_static(
                plain,
                path,
                _Pictures(pictures),
                nodes_to_quantize=[name for name in nodes if name.startswith(QUANTIZED)],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # full 8-bit weights overflow on x86 processors without VNNI
            )
        finally:
            logging.disable(logging.NOTSET)


def read_quantized(path: Path) -> dict[str, torch.Tensor]:
    """The `state_dict` of a `Network` whose normalisation is folded."""
    stored = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    weights = dict(stored)
    for name, values in stored.items():
        if (own := name.removesuffix("_quantized")) != name:
            scale = stored.get(f"{own}_scale", stored.get(f"{name}_scale"))
            weights[own] = (values.T * scale).T.astype(np.float32)
    return {name: torch.tensor(values) for name, values in weights.items()}


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[Array]) -> None:
        self._feeds = ({INPUT: each} for each in pictures)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)
