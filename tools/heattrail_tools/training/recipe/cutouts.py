"""Bodies to paste into other scenes, since the real ones come from a dozen views."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from heattrail import Box
from heattrail.arrays import Array
from heattrail.evaluation.detection import LabelledBox
from heattrail_tools.training.crops import Example

LEAST_SIDE_PX = 22
FILLED = (0.25, 0.75)  # of its box by what moved: less is part of a body, and more has company
LEAST_OUTLINE_PX, LEAST_UPRIGHTNESS = 60, 1.4
MOST_HIDDEN, PLAIN_SHARE = 0.45, 0.45


@dataclass(frozen=True, slots=True)
class Cutout:
    grey: Array  # float32, relative to what was around it
    opacity: Array  # float32
    label: str | None  # None for clutter


def moving_bodies(examples: Iterable[Example]) -> list[Cutout]:
    """Those that stand alone before a fixed camera, outlined by what has changed."""
    cutouts = []
    for example in examples:
        height, width = example.picture.shape[:2]
        for each in example.labels:
            box = each.box
            if each.crowd or max(box.w, box.h) < LEAST_SIDE_PX:
                continue
            alone = sum(box.intersection(other.box).area > 0 for other in example.labels) == 1
            if not alone or box.grown(2, 2).share_inside(width, height) < 1:
                continue
            grey, change, _ = cv2.split(example.picture[box.region(width, height)].astype("f4"))
            opacity = (4 * change / max(float(np.percentile(change, 90)), 20) - 0.6).clip(0, 1)
            opacity = cv2.morphologyEx(opacity, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
            if FILLED[0] < opacity.mean() < FILLED[1]:
                cutouts.append(Cutout(grey - np.median(grey[opacity < 0.5]), opacity, each.label))
    return cutouts


def outlined_people(outlines: Iterable[tuple[Path, list[Array]]], label: str) -> list[Cutout]:
    """People from photographs. Their grey is only a texture, about a mean of 0."""
    cutouts = []
    for path, polygons in outlines:
        left, top, width, height = cv2.boundingRect(np.concatenate(polygons).astype(np.int32))
        if height >= max(LEAST_OUTLINE_PX, LEAST_UPRIGHTNESS * width):
            photograph = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.float32)
            opacity = np.zeros_like(photograph)
            cv2.fillPoly(opacity, [each.round().astype(np.int32) for each in polygons], 1.0)
            margin = height // 14  # as loose as thermal video is labelled
            region = Box(left, top, width, height).grown(margin, margin * 0.7)
            inside = region.region(*photograph.shape[::-1])
            grey = photograph[inside] - photograph[opacity > 0].mean()
            cutouts.append(Cutout(grey, opacity[inside], label))
    return cutouts


def warmed(person: Cutout, rng: Generator) -> Cutout:
    """As a thermal camera would show them: warm all over, patchy, and warmest at the head."""
    height, width = person.grey.shape
    warmth = rng.uniform(25, 130)
    clothes = cv2.resize(rng.normal(0.85, 0.22, (6, 3)).astype(np.float32), (width, height))
    clothes[: height // 7] = rng.uniform(1, 1.4)
    grey = warmth * (clothes + person.grey * rng.uniform(-1, 1) / 200)
    return Cutout(grey, person.opacity, person.label)


def clutter(rng: Generator) -> Cutout:
    """A warm thing with no shape or a plain one, so that being pasted or warm marks no target."""
    field = cv2.resize(rng.random((5, 5), np.float32), (40, 40), interpolation=cv2.INTER_CUBIC)
    window = np.hanning(40).astype(np.float32) ** 0.5
    opacity = (8 * (field * np.outer(window, window) - 0.35)).clip(0, 1)
    if rng.random() < PLAIN_SHARE:  # a lamp, a window or a pipe: from round to square
        reach = np.abs(np.linspace(-1.1, 1.1, 40, dtype=np.float32)) ** rng.uniform(2, 8)
        opacity = (4 * (1 - np.add.outer(reach, reach))).clip(0, 1)
        field = 0.7 + field * rng.uniform(0, 0.3)
    size = 40, int(40 * np.exp(rng.uniform(-1.2, 0.6)))
    return Cutout(cv2.resize(field, size) * rng.uniform(-60, 170), cv2.resize(opacity, size), None)


def paste(crop: Example, cutout: Cutout, side_px: float, rng: Generator) -> None:
    """Into all three planes, in place, unless it would hide a target. `side_px` is its longer."""
    scale = side_px / max(cutout.grey.shape)
    height, width = (max(2, round(scale * n)) for n in cutout.grey.shape)
    room = np.array(crop.picture.shape[1::-1]) - (width, height)
    if room.min() <= 0:
        return
    corner = rng.uniform(0, room)
    if crop.labels and cutout.label and rng.random() < 0.4:  # few pictures show groups
        beside = crop.labels[rng.integers(len(crop.labels))].box
        feet = beside.centre[0] + rng.uniform(-1, 1) * beside.w, beside.y + beside.h * 1.05
        corner = np.clip(np.subtract(feet, (width / 2, height)), 0, room)
    box = Box(int(corner[0]), int(corner[1]), width, height)
    most_hidden = MOST_HIDDEN if cutout.label else 0
    if any(box.intersection(each.box).area > most_hidden * each.box.area for each in crop.labels):
        return
    grey, opacity = (
        cv2.resize(each, (width, height), interpolation=cv2.INTER_AREA)[:, ::flip]
        for flip in [rng.choice([-1, 1])]
        for each in (cutout.grey, cutout.opacity)
    )
    under = crop.picture[box.region(*crop.picture.shape[1::-1])]
    behind = under[..., 0].astype(np.float32)
    body = (behind.mean() + grey * rng.uniform(0.6, 1.3)).clip(0, 255)
    change = (body - behind) * cv2.GaussianBlur(opacity, (3, 3), 0.6)
    if np.abs(change).mean() < 0.3 * behind.std() + 3:
        return  # nobody could see it there
    under[..., 0] = behind + change
    if crop.picture[::8, ::8, 1].any():
        earlier = np.roll(change, round(rng.uniform(-0.3, 0.3) * width), axis=1)
        under[..., 1] = np.maximum(under[..., 1], np.abs(change))
        under[..., 2] = np.maximum(under[..., 2], np.abs(change - earlier).clip(0, 255))
    if cutout.label:
        crop.labels.append(LabelledBox(box, cutout.label))
