"""DETR, from the transformers library."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from heattrail import InputError
from heattrail.detection.network.hub import summary
from heattrail_tools.training.onnx_file import to_planes

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Detr(nn.Module):
    def __init__(self, name: str | Path) -> None:
        """`name` is a hub name, or a folder that `save_pretrained` wrote."""
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.model, loading = transformers.DetrForObjectDetection.from_pretrained(
                name, attn_implementation="eager", weights_only=True, output_loading_info=True
            )
        except Exception as error:  # from the hub, the configuration or the weights
            raise InputError(
                f"Cannot load {name} as DETR ({summary(error)}). Check the name and the connection."
            ) from None
        if loading["missing_keys"]:
            raise InputError(
                f"{name} lacks weights that DETR needs. Give a DETR detector, such as "
                "facebook/detr-resnet-50."
            )
        names = self.model.config.id2label
        self.labels: Sequence[str] = [names[label] for label in range(len(names))]

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean, std = (torch.tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_STD))
        answer = self.model(((to_planes(picture) - mean) / std)[None])
        scores, labels = answer.logits[0].softmax(-1)[:, :-1].max(-1)  # the last is "no object"
        centres, sizes = answer.pred_boxes[0].split(2, dim=1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
        return corners * torch._shape_as_tensor(picture)[[1, 0, 1, 0]].float(), labels, scores
