"""A stream's detector: `warm` in the frame loop, a network beside it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heattrail import Engine, Frame, InputError, Step
from heattrail.association import Associator
from heattrail.detection import Detection, Detector
from heattrail.detection.choice import NETWORKS, association_for, open_detector
from heattrail_drivers.files.location import Location
from heattrail_service.worker.background import in_background
from heattrail_service.worker.history import History


@dataclass(frozen=True, slots=True)
class Loaded:
    detector: Detector | None
    is_slow: bool
    association: Associator


def load_detector(
    detector: str | None,
    model: str | None,
    association: str | None,
    models_folder: str,
    any_model: bool,
    **options: Any,
) -> Loaded:
    """Without `any_model`, only a file in the models folder will do."""
    file = model and _find_model(model, Path(models_folder), any_model)
    opened = open_detector(detector, file, threads=1, **options) if detector else None
    return Loaded(opened, detector in NETWORKS, association_for(detector, association))


def _find_model(name: str, folder: Path, any_model: bool) -> Path | str:
    with contextlib.suppress(InputError, OSError):
        if (path := Location(name, folder).resolve()).is_file():
            return path
    if any_model:
        return name
    raise InputError(
        f"There is no model {name!r}. Give the name of a file in the data folder's models/."
    )


class Detecting:
    """`post` has a function called on the frame loop's thread."""

    def __init__(
        self, engine: Engine, history: History, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self._engine, self._history, self._post = engine, history, post
        self._loaded = Loaded(None, False, Associator())
        self._is_busy = False
        self._asked: Frame | None = None  # the frame whose result is still wanted

    def switch(self, loaded: Loaded, current: Frame | None = None) -> None:
        if current is not None and loaded.detector is not None and not loaded.is_slow:
            loaded.detector.detect(current)  # raises if it cannot work on this source
        self._loaded = loaded
        self._engine.associate_by(loaded.association, "the detector was changed")
        self.forget()

    def forget(self) -> None:
        self._asked = None

    def step(self, frame: Frame) -> Step:
        detector = self._loaded.detector
        if detector is None:
            return self._engine.step(frame)
        if not self._loaded.is_slow:
            return self._engine.step(frame, detector.detect(frame))
        if not self._is_busy:
            self._is_busy, self._asked = True, frame
            result = in_background(detector.detect, frame)
            result.add_done_callback(lambda _: self._post(lambda: self._apply(result)))
        return self._engine.step(frame)

    def _apply(self, result: Future[list[Detection]]) -> None:
        self._is_busy = False
        if self._asked is not None:
            frames = [self._asked, *self._history.after(self._asked.index)]
            self._engine.apply_late(frames, result.result())
