"""A stream's detector: `warm` runs in the frame loop, and a network beside it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from heattrail import Engine, Frame, InputError
from heattrail.detection import Detection, Detector
from heattrail.detection.choice import NETWORKS, open_detector
from heattrail_drivers.files.location import Location
from heattrail_service.protocol import DetectorChoice
from heattrail_service.worker.background import in_background
from heattrail_service.worker.history import FrameHistory


@dataclass(frozen=True, slots=True)
class LoadedDetector:
    choice: DetectorChoice
    detector: Detector | None

    @property
    def is_network(self) -> bool:
        return self.choice.name in NETWORKS

    def attach(self, engine: Engine, *, late: bool) -> None:
        choice = self.choice
        engine.set_detector(self.detector, choice.association, choice.min_score, late=late)


def load_detector(choice: DetectorChoice) -> LoadedDetector:
    if choice.name is None:
        return LoadedDetector(choice, None)
    model = choice.model and _find_model(choice.model, choice)
    return LoadedDetector(choice, open_detector(choice.name, model, threads=1, **choice.options))


def _find_model(name: str, choice: DetectorChoice) -> Path | str:
    with contextlib.suppress(InputError, OSError):
        if (path := Location(name, Path(choice.models_folder)).resolve()).is_file():
            return path
    if choice.may_name_any_model:
        return name
    raise InputError(
        f"There is no model {name!r}. Give the name of a file in the data folder's models/."
    )


class DetectorRunner:
    """`post` has a function called on the frame loop's thread."""

    def __init__(
        self,
        engine: Engine,
        history: FrameHistory,
        post: Callable[[Callable[[], None]], None],
        runs: int,
    ) -> None:
        self._engine, self._history, self._post = engine, history, post
        self.runs = runs  # how many frames a detector has looked at
        self.error: str | None = None  # of the network's last run
        self._loaded: LoadedDetector
        self._running: Future[Sequence[Detection] | None] | None = None
        self._awaited: Frame | None = None  # the frame whose result is still wanted

    def switch(self, loaded: LoadedDetector) -> None:
        """The new one does not wait for a network that may never answer."""
        self._loaded, self.error, self._running = loaded, None, None
        loaded.attach(self._engine, late=loaded.is_network)
        self.forget()

    def forget(self) -> None:
        self._awaited = None

    def offer(self, frame: Frame) -> None:
        """A network takes the frame if it is free."""
        if (detector := self._loaded.detector) is None:
            return
        if not self._loaded.is_network:
            self.runs += 1
        elif self._running is None:
            result: Future[Sequence[Detection] | None]
            result = in_background(partial(detector.detect, frame), yields=True)
            self._running, self._awaited = result, frame
            result.add_done_callback(lambda _: self._post(partial(self._apply, result)))

    def wait(self, most_s: float) -> None:
        """Until a network has its result."""
        if self._running is not None and wait([self._running], most_s).done:
            self._apply(self._running)

    def _apply(self, result: Future[Sequence[Detection] | None]) -> None:
        if result is not self._running:
            return
        self._running = None
        if self._awaited is None:
            return
        try:
            detections = result.result()
        except InputError as error:
            self.error = str(error)
            return
        if detections is not None:
            self.runs, self.error = self.runs + 1, None
            frames = [self._awaited, *self._history.after(self._awaited.index)]
            self._engine.apply_late(frames, detections)
