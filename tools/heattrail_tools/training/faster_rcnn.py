"""torchvision's Faster R-CNN, and PyTorch's weight files."""

from __future__ import annotations

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FrozenBatchNorm2d

from heattrail import InputError
from heattrail.detection import LEAST_SCORE
from heattrail.detection.network.hub import summary
from heattrail_tools.training.onnx_file import to_planes

COCO_WEIGHTS = {
    "fasterrcnn_resnet50_fpn": detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1,
    "fasterrcnn_resnet50_fpn_v2": detection.FasterRCNN_ResNet50_FPN_V2_Weights.COCO_V1,
}
COCO_LABELS = tuple(detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"])
# By the number of convolutions in the third stage, which tells the depths apart.
RESNETS = {4: "resnet18", 12: "resnet34", 18: "resnet50", 69: "resnet101", 108: "resnet152"}
WRAPPING_KEYS = ("model", "state_dict", "model_state_dict")  # as training scripts save them
PROPOSALS = 300  # as in the paper; torchvision's 1,000 cost more than the backbone at our sizes
CLASS_SCORES = "roi_heads.box_predictor.cls_score.weight"


class FasterRcnn(nn.Module):
    """Gives torchvision's model the interface of a card."""

    def __init__(self, model: detection.FasterRCNN) -> None:
        super().__init__()
        self.model = model
        model.transform.resize = lambda image, target=None: (image, target)  # the card sets sizes
        model.roi_heads.score_thresh = LEAST_SCORE

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (found,) = self.model([to_planes(picture)])
        return found["boxes"], found["labels"], found["scores"]


def read_weights(path: Path) -> dict[str, Tensor]:
    """Tensors alone: code that is pickled in the file is never run."""
    try:
        if path.suffix.lower() == ".safetensors":
            content = load_file(path)
        else:
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # each format and each kind of damage has its own
        raise InputError(
            f"{path} is damaged, or holds more than weights, which is not safe to load. "
            "Save it with torch.save(model.state_dict(), FILE)."
        ) from None
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no named weights. Save the model's state_dict().")
    content = next((content[k] for k in WRAPPING_KEYS if isinstance(content.get(k), dict)), content)
    return {
        str(name).removeprefix("module.").removeprefix("model."): value
        for name, value in content.items()
        if isinstance(value, Tensor)
    }


def download_coco_weights(name: str) -> dict[str, Tensor]:
    source = COCO_WEIGHTS[name]
    try:
        return dict(source.get_state_dict(check_hash=True, weights_only=True))
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot download {source.url} ({summary(error)}). Check the connection, or "
            "download it elsewhere and export that file."
        ) from None


def from_weights(weights: dict[str, Tensor], source: str) -> FasterRcnn:
    """The ResNet and pyramid, with torchvision's default anchors, that these weights fit."""
    third_stage = sum(n.startswith("backbone.body.layer3.") and ".conv" in n for n in weights)
    try:
        options = {"num_classes": len(weights[CLASS_SCORES]), "rpn_post_nms_top_n_test": PROPOSALS}
        if "roi_heads.box_head.0.0.weight" in weights:
            model = detection.fasterrcnn_resnet50_fpn_v2(**options)
        else:
            backbone = resnet_fpn_backbone(backbone_name=RESNETS[third_stage], weights=None)
            model = detection.FasterRCNN(backbone, **options)
        model.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise InputError(
            f"{source} does not fit torchvision's Faster R-CNN with a ResNet pyramid. "
            "Give the weights of such a model, or use `heattrail model train`."
        ) from None
    if source == "fasterrcnn_resnet50_fpn":  # trained so; torchvision's own loader does the same
        for module in model.modules():
            if isinstance(module, FrozenBatchNorm2d):
                module.eps = 0.0
    return FasterRcnn(model)
