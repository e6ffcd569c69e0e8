"""A Faster R-CNN that is small enough to train and run on a CPU.

As in the paper, one stage proposes boxes and a second looks at each again. The proposals come
from a feature pyramid without anchors, so nothing depends on the sizes in the labels.
"""

from __future__ import annotations

import math
from collections import OrderedDict

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.ops import nms, roi_align

STRIDES_PX = (4, 8, 16)
WIDTHS = (48, 96, 128)  # channels at each of those strides
PADDED_TO_PX = 32
POOLED_LEVEL, POOLED_CELLS, HIDDEN = 1, 5, 256
FIRST_SCORE = 0.01  # of an untrained network; 0.5 would swamp the first steps with background
SHIFT_UNIT = 0.1  # the second stage moves a side by tenths of the box
CANDIDATES, LEAST_PROPOSALS, MOST_PROPOSALS = 3000, 8, 300
LEAST_PROPOSAL_SCORE, PROPOSAL_IOU, FINAL_IOU = 0.03, 0.65, 0.55
IMAGENET_MEAN, IMAGENET_STD = 114.0, 58.0  # in grey levels
CHANGE_UNIT_GREY = 8.0


class Pyramid(nn.Module):
    """A ResNet with only the first block of its last stage, and a path from coarse to fine."""

    def __init__(self, resnet: torchvision.models.ResNet) -> None:
        super().__init__()
        self.conv1, self.bn1, self.pool = resnet.conv1, resnet.bn1, resnet.maxpool
        self.stages = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4[0]])
        channels = [resnet.fc.in_features // share for share in (8, 4, 2, 1)]
        coarser = (*WIDTHS[1:], channels[-1])
        self.across = nn.ModuleList(map(_layer, channels, WIDTHS, (1, 1, 1)))
        self.down = nn.ModuleList(map(_layer, coarser, WIDTHS, (1, 1, 1)))
        self.blend = nn.ModuleList(map(_layer, WIDTHS, WIDTHS, (3, 3, 3)))
        self.towers = nn.ModuleList(map(_layer, WIDTHS, WIDTHS, (3, 3, 3)))

    def forward(self, planes: Tensor) -> tuple[list[Tensor], Tensor]:
        """What the proposals are read from, finest first; and what the second stage pools."""
        features = [self.pool(self.bn1(self.conv1(planes)).relu())]
        for stage in self.stages:
            features.append(stage(features[-1]))
        levels = [features[-1]]
        for n in reversed(range(len(WIDTHS))):
            coarse = interpolate(self.down[n](levels[0]), scale_factor=2.0)
            levels.insert(0, self.blend[n](self.across[n](features[n + 1]) + coarse))
        return [tower(levels[n]) for n, tower in enumerate(self.towers)], levels[POOLED_LEVEL]


class Network(nn.Module):
    """`forward` is what a model card describes, with labels from 0. Training uses the parts.

    With `sees_change`, the picture's planes are those of `Changes` in place of BGR.
    """

    def __init__(self, resnet: torchvision.models.ResNet, classes: int, sees_change: bool) -> None:
        super().__init__()
        self.sees_change = sees_change
        self.pyramid = Pyramid(resnet)
        self.proposers = nn.ModuleList(nn.Conv2d(width, 4 + classes, 1) for width in WIDTHS)
        pooled = WIDTHS[POOLED_LEVEL] * POOLED_CELLS**2
        self.hidden = nn.Sequential(
            nn.Linear(pooled, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU()
        )
        self.verdict = nn.Linear(HIDDEN, 4 + classes)
        for last in (*self.proposers, self.verdict):
            nn.init.normal_(last.weight, std=0.01)
            nn.init.zeros_(last.bias[:4])
            nn.init.constant_(last.bias[4:], math.log(FIRST_SCORE))

    def propose(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For uint8 (b, h, w, 3): each cell's centre (n, 2), corners (b, n, 4) and logits
        (b, n, classes); and the features to pool."""
        towers, features = self.pyramid(self._normalised(pictures))
        centres, corners, logits = [], [], []
        for stride_px, proposer, tower in zip(STRIDES_PX, self.proposers, towers, strict=True):
            answer = proposer(tower).float().flatten(2).transpose(1, 2)
            rows, columns = (torch.arange(n, device=tower.device) + 0.5 for n in tower.shape[2:])
            y, x = torch.meshgrid(rows, columns, indexing="ij")
            centre = torch.stack([x, y], dim=-1).reshape(-1, 2) * stride_px
            reach = answer[..., :4].clamp(max=4).exp() * (2 * stride_px)
            centres.append(centre)
            corners.append(torch.cat([centre - reach[..., :2], centre + reach[..., 2:]], dim=-1))
            logits.append(answer[..., 4:])
        return torch.cat(centres), torch.cat(corners, dim=1), torch.cat(logits, dim=1), features

    def review(self, features: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor]:
        """Better corners and logits for proposals (n, 5): a picture's index, and corners."""
        scale = 1 / STRIDES_PX[POOLED_LEVEL]
        pooled = roi_align(features.float(), proposals, POOLED_CELLS, scale, 1, aligned=True)
        answer = self.verdict(self.hidden(pooled.flatten(1))).float()
        sides = (proposals[:, 3:] - proposals[:, 1:3]).repeat(1, 2)
        return proposals[:, 1:] + SHIFT_UNIT * answer[:, :4] * sides, answer[:, 4:]

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _, corners, logits, features = self.propose(picture[None])
        corners, logits = corners[0], logits[0]
        best = logits.max(dim=1).values.sigmoid()
        cells = torch._shape_as_tensor(best)[0]
        best, chosen = best.topk(cells.clamp(max=CANDIDATES))
        count = (best >= LEAST_PROPOSAL_SCORE).sum().clamp(min=LEAST_PROPOSALS)
        best, chosen = best[:count], chosen[:count]
        chosen = chosen[nms(corners[chosen], best, PROPOSAL_IOU)[:MOST_PROPOSALS]]
        proposals = corners[chosen]
        index = torch.zeros_like(proposals[:, :1])
        corners, second = self.review(features, torch.cat([index, proposals], dim=1))
        scores, labels = (logits[chosen].sigmoid() * second.sigmoid()).sqrt().max(dim=1)
        kept = nms(corners, scores, FINAL_IOU)
        return corners[kept], labels[kept], scores[kept]

    def fold_normalisation(self) -> None:
        """Merges each batch normalisation into its convolution, which keeps its name."""
        self.eval()
        for module in list(self.modules()):
            children = list(module.named_children())
            for (name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):  # noqa: RUF007
                if isinstance(norm, nn.BatchNorm2d):
                    setattr(module, name, fuse_conv_bn_eval(conv, norm))
                    setattr(module, norm_name, nn.Identity())

    def _normalised(self, pictures: Tensor) -> Tensor:
        planes = list(pictures.permute(3, 0, 1, 2).float().unbind())
        greys = 1 if self.sees_change else 3
        planes[:greys] = [(each - IMAGENET_MEAN) / IMAGENET_STD for each in planes[:greys]]
        planes[greys:] = [(each / CHANGE_UNIT_GREY + 1).log() for each in planes[greys:]]
        planes += planes[: self.pyramid.conv1.in_channels - 3]  # see `write_quantized`
        below, right = (
            (PADDED_TO_PX - n % PADDED_TO_PX) % PADDED_TO_PX for n in planes[0].shape[1:]
        )
        return nn.functional.pad(torch.stack(planes, dim=1), (0, right, 0, below))


def _layer(inputs: int, outputs: int, side: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs), relu=nn.ReLU()))
