"""A Faster R-CNN that is small enough to train and run on a CPU."""

from __future__ import annotations

import logging

import numpy as np
import torchvision
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign

from heattrail import InputError
from heattrail.detection.network import hub
from heattrail_tools.training.faster_rcnn import FasterRcnn, read_weights
from heattrail_tools.training.plan import Plan

log = logging.getLogger(__name__)

IMAGENET = "timm/{}.a1_in1k"
NO_WEIGHTS = "none"
STAGES = ("layer1", "layer2", "layer3")  # the fourth is too coarse for distant people
PYRAMID_CHANNELS, POOLED_PX, HEAD_WIDTH = 64, 7, 256
ANCHOR_MARGIN, ASPECT_SPREAD = 1.25, 1.6  # beyond what was labelled


def build_network(backbone: str, weights: str | None, classes: int, plan: Plan) -> FasterRcnn:
    """`weights` is a file or hub name, or `none`. Without it the backbone starts from ImageNet."""
    # Each block starts as the identity, so a deep ResNet works on the weights of a shallower one.
    resnet = torchvision.models.get_model(backbone, zero_init_residual=True)
    if weights is None or weights.lower() != NO_WEIGHTS:
        _load_weights(resnet, backbone, weights)
    channels = [resnet.fc.in_features // share for share in (8, 4, 2)]
    pyramid = BackboneWithFPN(resnet, {s: s for s in STAGES}, channels, PYRAMID_CHANNELS)
    pyramid.fpn.extra_blocks = None
    small, large = plan.target_px
    sizes = np.geomspace(small / ANCHOR_MARGIN, large * ANCHOR_MARGIN, 2 * len(STAGES))
    aspects = tuple(plan.aspect * ASPECT_SPREAD**power for power in (-1, 0, 1))
    anchors = AnchorGenerator(sizes.reshape(-1, 2).tolist(), [aspects] * len(STAGES))
    model = FasterRCNN(
        pyramid,
        rpn_anchor_generator=anchors,
        box_roi_pool=MultiScaleRoIAlign(list(STAGES), POOLED_PX, sampling_ratio=1),
        box_head=TwoMLPHead(PYRAMID_CHANNELS * POOLED_PX**2, HEAD_WIDTH),
        box_predictor=FastRCNNPredictor(HEAD_WIDTH, classes + 1),
        # A crop holds few targets, so it needs far fewer samples than a COCO picture.
        rpn_batch_size_per_image=64,
        rpn_pre_nms_top_n_train=150,
        rpn_post_nms_top_n_train=100,
        box_batch_size_per_image=32,
        box_positive_fraction=0.4,
        rpn_pre_nms_top_n_test=4 * plan.proposals,
        rpn_post_nms_top_n_test=plan.proposals,
        box_detections_per_img=plan.proposals,
        box_nms_thresh=0.45,
    )
    return FasterRcnn(model)


def _load_weights(resnet: nn.Module, backbone: str, name: str | None) -> None:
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
