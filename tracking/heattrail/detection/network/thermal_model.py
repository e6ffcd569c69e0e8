"""The built-in network, and any other of model format 2."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from heattrail.arrays import Array
from heattrail.detection.network.card import ModelCard
from heattrail.detection.network.changes import still_planes
from heattrail.detection.network.detector import Answer
from heattrail.detection.network.picture import resized
from heattrail.detection.palettes import to_grey

LEAST_AREA_PX = 336 * 256  # a Lepton's animals would fall between the network's cells


class ThermalModel:
    def __init__(self, network: Callable[[Array], Answer], card: ModelCard) -> None:
        self._network, self._most_area_px = network, card.area_px
        self.classes: Sequence[str | None] = card.classes

    def find(self, picture: Array) -> Answer:
        """By appearance alone."""
        return self.find_in_planes(still_planes(to_grey(picture)))

    def find_in_planes(self, planes: Array) -> Answer:
        area_px = planes.shape[0] * planes.shape[1]
        return self._network(resized(planes, min(max(area_px, LEAST_AREA_PX), self._most_area_px)))
