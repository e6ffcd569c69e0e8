"""Which kind of model an ONNX file holds, and how our own kinds are run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heattrail.arrays import Array
from heattrail.detection.network import zoo
from heattrail.detection.network.card import INPUT, METADATA_KEY, OUTPUTS, ModelCard
from heattrail.detection.network.detector import Answer, Model
from heattrail.detection.network.picture import as_bgr, resized
from heattrail.detection.network.session import Session
from heattrail.detection.network.thermal_model import ThermalModel
from heattrail.detection.network.yolo import YoloModel


def recognise(session: Session) -> Model:
    inputs = [(each.name, each.type, len(each.shape)) for each in session.inputs]
    outputs = tuple(each.name for each in session.outputs)
    if METADATA_KEY in session.metadata:
        card = ModelCard.from_json(session.metadata[METADATA_KEY], str(session.path))
        if inputs != [(INPUT, "tensor(uint8)", 3)] or outputs != OUTPUTS:
            raise session.refusal("does not fit its own description")
        network = _Network(session, INPUT)
        return ThermalModel(network, card) if card.sees_change else _ColourModel(network, card)
    if "names" in session.metadata:
        return YoloModel(session)
    if inputs == [(zoo.INPUT, "tensor(float)", 3)] and len(outputs) == len(OUTPUTS):
        return _ColourModel(_Network(session, zoo.INPUT), zoo.CARD)
    raise session.refusal("is an ONNX file that names no classes")


class _Network:
    """A graph that gives boxes, labels and scores."""

    def __init__(self, session: Session, input_name: str) -> None:
        self._session, self._is_zoo = session, input_name == zoo.INPUT

    def __call__(self, picture: Array) -> Answer:
        boxes, labels, scores = self._session.run(
            zoo.to_input(picture) if self._is_zoo else picture
        )
        if not boxes.size == 4 * labels.size == 4 * scores.size:
            raise self._session.refusal("gives different numbers of boxes, labels and scores")
        return (
            boxes.reshape(-1, 4) / np.tile(picture.shape[1::-1], 2),
            labels.ravel(),
            scores.ravel(),
        )


class _ColourModel:
    def __init__(self, network: _Network, card: ModelCard) -> None:
        self._network, self._area_px = network, card.area_px
        self.classes: Sequence[str | None] = card.classes

    def find(self, picture: Array) -> Answer:
        return self._network(as_bgr(resized(picture, self._area_px)))
