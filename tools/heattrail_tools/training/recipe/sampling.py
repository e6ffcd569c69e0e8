"""Batches of crops from the collections."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from heattrail.arrays import Array
from heattrail_tools.training.crops import Example, cut
from heattrail_tools.training.recipe.collections import ANIMAL, PERSON, VEHICLE, Collection
from heattrail_tools.training.recipe.cutouts import Cutout, clutter, moving_bodies, paste, warmed
from heattrail_tools.training.weather import another_day

# A crop's side and a batch's length. Small crops are varied, and large ones hold large targets.
BATCHES = ((128, 24), (160, 16), (160, 16), (192, 12), (256, 7))
ON_TARGET_SHARE = 0.7
ZOOMS = (0.6, 1.8)
CLOSE_UP_SIDES_PX, CLOSE_UP_ZOOMS = (22.0, 240.0), (0.17, 1.5)
LEAST_PHOTOGRAPHED_PX = 15  # without its warmth, a smaller target cannot be made out
TILED_SHARE = 0.45  # of close-ups: four to a crop, since a shrunken one would not fill it
AS_RECORDED_SHARE = 0.15
WITHOUT_CHANGES_SHARE = 0.35  # so that appearance alone will do
INVERTED_PHOTOGRAPH_SHARE = 0.5  # a negative has the light wheels and underside of a thermal car
PASTED_SHARE, MOST_PASTED = 0.45, 3
PASTED_KINDS = {PERSON: 0.23, VEHICLE: 0.12, ANIMAL: 0.08, "photograph": 0.23, "clutter": 0.34}
PASTED_SIDES_PX = {PERSON: (14, 130), VEHICLE: (16, 70), ANIMAL: (10, 45), None: (12, 70)}


class Sampler:
    def __init__(self, collections: Sequence[Collection], photographed: Sequence[Cutout]) -> None:
        self._collections, self._photographed = collections, photographed
        shares = np.array([each.share for each in collections])
        self._shares = shares / shares.sum()
        # By class and then by collection, so that a long video does not crowd out the others.
        self._bodies: dict[str | None, list[list[Cutout]]] = defaultdict(list)
        for collection in collections:
            if collection.name == "simulated":
                continue
            bodies = moving_bodies(collection.examples[::2])
            for label in {each.label for each in bodies}:
                self._bodies[label].append([each for each in bodies if each.label == label])

    def batch(self, rng: Generator) -> list[Example]:
        side_px, count = BATCHES[rng.integers(len(BATCHES))]
        return [self._draw(side_px, rng) for _ in range(count)]

    def _draw(self, side_px: int, rng: Generator) -> Example:
        collection = self._collections[rng.choice(len(self._shares), p=self._shares)]
        if collection.is_close_up and rng.random() < TILED_SHARE:
            crop = _tiled([_cut(collection, side_px // 2, rng) for _ in range(4)])
        else:
            crop = _cut(collection, side_px, rng)
        if rng.random() < WITHOUT_CHANGES_SHARE:
            crop.picture[..., 1:] = 0
        elif collection.is_thermal and not crop.picture[..., 1].any() and rng.random() < 0.4:
            crop.picture[..., 1:] = 1  # a fixed camera, before which everything stands still
        if collection.is_thermal and rng.random() < PASTED_SHARE:
            for _ in range(rng.integers(MOST_PASTED) + 1):
                cutout = self._cutout(rng)
                paste(crop, cutout, _between(*PASTED_SIDES_PX[cutout.label], rng), rng)
        if collection.is_thermal and rng.random() < AS_RECORDED_SHARE:
            return crop
        grey, *changes = cv2.split(crop.picture)
        if collection.is_thermal:
            grey = another_day(grey, rng)
        else:
            grey = another_day(grey, rng, INVERTED_PHOTOGRAPH_SHARE)
        if changes[0].any():
            gain, noise = _between(0.4, 2, rng), 5 * rng.random() ** 2
            changes = [_noisy(each, gain, noise, rng) for each in changes]
        return replace(crop, picture=cv2.merge([grey, *changes]))

    def _cutout(self, rng: Generator) -> Cutout:
        label = rng.choice(list(PASTED_KINDS), p=list(PASTED_KINDS.values()))
        if label == "clutter":
            return clutter(rng)
        if label == "photograph":
            return warmed(self._photographed[int(rng.integers(len(self._photographed)))], rng)
        bodies = self._bodies[label][rng.integers(len(self._bodies[label]))]
        return bodies[int(rng.integers(len(bodies)))]


def _cut(collection: Collection, side_px: int, rng: Generator) -> Example:
    whole = collection.examples[int(rng.integers(len(collection.examples)))]
    targets = [each.box for each in whole.labels if not each.crowd]
    aim = targets[int(rng.integers(len(targets)))] if targets else None
    zoom = _between(*ZOOMS, rng)
    if collection.is_close_up:
        wanted_px = _between(CLOSE_UP_SIDES_PX[0], min(CLOSE_UP_SIDES_PX[1], side_px), rng)
        zoom = wanted_px / max(aim.w, aim.h) if aim else zoom / 2
        filling = 0.85 * side_px / max(whole.picture.shape)
        zoom = float(np.clip(max(zoom, filling), *CLOSE_UP_ZOOMS))
    elif aim:
        zoom = min(zoom, max(1.2 * side_px / max(aim.w, aim.h), ZOOMS[0]))
    on_target = collection.is_close_up or rng.random() < ON_TARGET_SHARE
    crop = cut(whole, aim if on_target else None, zoom, side_px, rng)
    if collection.is_thermal:
        return crop
    labels = [
        replace(each, crowd=each.crowd or max(each.box.w, each.box.h) < LEAST_PHOTOGRAPHED_PX)
        for each in crop.labels
    ]
    return replace(crop, labels=labels)


def _tiled(tiles: Sequence[Example]) -> Example:
    side_px = len(tiles[0].picture)
    labels = [
        replace(each, box=each.box.moved(n % 2 * side_px, n // 2 * side_px))
        for n, tile in enumerate(tiles)
        for each in tile.labels
    ]
    rows = [np.hstack([each.picture for each in pair]) for pair in (tiles[:2], tiles[2:])]
    return Example(np.vstack(rows), labels, tiles[0].unlabelled)


def _noisy(change: Array, gain: float, noise: float, rng: Generator) -> Array:
    return cv2.convertScaleAbs(
        change * np.float32(gain) + noise * rng.standard_normal(change.shape, "f4")
    )


def _between(least: float, most: float, rng: Generator) -> float:
    """Evenly on a logarithmic scale."""
    return math.exp(rng.uniform(math.log(least), math.log(most)))
