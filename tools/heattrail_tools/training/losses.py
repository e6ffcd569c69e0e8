"""How wrong the network's two stages are about a batch of crops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_area, box_iou, generalized_box_iou_loss, nms

from heattrail_tools.training.crops import Example
from heattrail_tools.training.network import STRIDES_PX, Network

CELLS_PER_TARGET = 8
SCORE_POWER, IOU_POWER = 0.5, 4.0  # which cells answer for a target, as in TOOD
BOX_WEIGHT, REVIEW_WEIGHT = 2.5, 0.5
REVIEWED, CANDIDATES, REVIEW_NMS_IOU = 20, 150, 0.7  # in each crop
HALF_RIGHT_IOU, IOU_RAMP = 0.55, 0.5  # the second stage's wanted score rises with the overlap
LEAST_REFINED_IOU = 0.45


@dataclass(frozen=True, slots=True)
class _Truth:
    corners: Tensor  # (n, 4)
    classes: Tensor  # (n, classes), one-hot
    ignored: Tensor  # (m, 4): neither targets nor background
    complete: Tensor  # (classes): 1 where every instance is labelled


def loss_of(network: Network, batch: Sequence[Example], classes: Sequence[str]) -> Tensor:
    device = network.verdict.weight.device
    pictures = torch.stack([torch.from_numpy(each.picture) for each in batch]).to(device)
    truths = [_truth(each, classes, device) for each in batch]
    centres, corners, logits, features = network.propose(pictures)
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        scores = logits.sigmoid()
        wanted = [_for_cells(centres, corners[n], scores[n], t) for n, t in enumerate(truths)]
        proposals = [_proposals(corners[n], scores[n], t) for n, t in enumerate(truths)]
        wanted_later = list(map(_for_proposals, proposals, truths))
        indexed = [torch.cat([p.new_full((len(p), 1), n), p], 1) for n, p in enumerate(proposals)]
    first = _stage_loss(corners.flatten(0, 1), logits.flatten(0, 1), wanted)
    second = _stage_loss(*network.review(features, torch.cat(indexed)), wanted_later)
    return first + REVIEW_WEIGHT * second


# For each cell or proposal: its corners, its scores, and how much each of those scores counts.
_Wanted = tuple[Tensor, Tensor, Tensor]


def _stage_loss(corners: Tensor, logits: Tensor, wanted: Sequence[_Wanted]) -> Tensor:
    boxes, scores, counted = (torch.cat(part) for part in zip(*wanted, strict=True))
    quality = scores.sum(dim=1)
    hit = quality > 0
    misplaced = generalized_box_iou_loss(corners[hit], boxes[hit]) * quality[hit]
    misnamed = binary_cross_entropy_with_logits(logits, scores, counted, reduction="sum")
    return (misnamed + BOX_WEIGHT * misplaced.sum()) / quality.sum().clamp(min=len(wanted))


def _for_cells(centres: Tensor, corners: Tensor, scores: Tensor, truth: _Truth) -> _Wanted:
    """A target goes to the cells inside it that already name it and box it best."""
    counted = truth.complete * ~_inside(centres, truth.ignored).any(dim=0)[:, None]
    if not len(truth.corners):
        return corners, torch.zeros_like(scores), counted
    inside = _inside(centres, truth.corners)
    ious = box_iou(truth.corners, corners)
    merit = (truth.classes @ scores.T) ** SCORE_POWER * ious**IOU_POWER * inside
    merit *= merit >= merit.topk(CELLS_PER_TARGET).values[:, -1:]
    merit /= merit.amax(dim=1, keepdim=True) + 1e-12
    best_iou = (ious * (merit > 0)).amax(dim=1, keepdim=True)
    owner = (ious * (merit > 0)).max(dim=0).indices
    quality = (merit * best_iou).gather(0, owner[None])[0]
    counted[quality > 0] = 1
    return truth.corners[owner], truth.classes[owner] * quality[:, None], counted


def _proposals(corners: Tensor, scores: Tensor, truth: _Truth) -> Tensor:
    """The first stage's own, and each target a little out of place."""
    best, chosen = scores.amax(dim=1).topk(CANDIDATES)
    own = corners[chosen[nms(corners[chosen], best, REVIEW_NMS_IOU)[:REVIEWED]]]
    sides = (truth.corners[:, 2:] - truth.corners[:, :2]).repeat(1, 2)
    shaken = truth.corners + 0.1 * sides * torch.randn_like(sides).clamp(-3, 3)
    return torch.cat([own, shaken[:REVIEWED]])


def _for_proposals(proposals: Tensor, truth: _Truth) -> _Wanted:
    centres = (proposals[:, :2] + proposals[:, 2:]) / 2
    counted = truth.complete * ~_inside(centres, truth.ignored).any(dim=0)[:, None]
    if not len(truth.corners):
        return proposals, torch.zeros_like(counted), counted
    iou, owner = box_iou(truth.corners, proposals).max(dim=0)
    quality = (0.5 + (iou - HALF_RIGHT_IOU) / IOU_RAMP).clamp(0, 1) * (iou >= LEAST_REFINED_IOU)
    counted[quality > 0] = 1
    return truth.corners[owner], truth.classes[owner] * quality[:, None], counted


def _inside(points: Tensor, corners: Tensor) -> Tensor:
    """(boxes, points). A box thinner than a cell is widened, so that it holds some."""
    middles = (corners[:, :2] + corners[:, 2:]) / 2
    reach = ((corners[:, 2:] - corners[:, :2]) / 2).clamp(min=0.75 * STRIDES_PX[0])
    across, down = ((points[:, n] - middles[:, n, None]).abs() < reach[:, n, None] for n in (0, 1))
    return across & down


def _truth(example: Example, classes: Sequence[str], device: torch.device) -> _Truth:
    rows = [each.box.xyxy for each in example.labels]
    corners = torch.tensor(rows, dtype=torch.float32, device=device).reshape(-1, 4)
    named = [[each.label == name for name in classes] for each in example.labels]
    one_hot = corners.new_tensor(named).reshape(-1, len(classes))
    target = corners.new_tensor([not each.crowd for each in example.labels], dtype=torch.bool)
    target &= box_area(corners) > 0
    complete = corners.new_tensor([name not in example.unlabelled for name in classes])
    return _Truth(corners[target], one_hot[target], corners[~target], complete)
