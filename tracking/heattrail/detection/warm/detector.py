"""The detector's steps, in order."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection import LEAST_SCORE, Detection
from heattrail.detection.warm import limits, shapes
from heattrail.detection.warm.alignment import Alignment
from heattrail.detection.warm.background import Background
from heattrail.detection.warm.evidence import Evidence, appearance
from heattrail.detection.warm.grid import Grid, Polygon
from heattrail.detection.warm.levels import Levels
from heattrail.detection.warm.patches import Patches
from heattrail.errors import InputError
from heattrail.frame import Frame

WARM_PART = 95  # the percentile that stands for a body's temperature: skin, and not one hot pixel
LEARN_EVERY_S = 0.29  # learning costs as much as detecting, and the background is slow
LIKELY = 0.3  # of the evidence for a track: its changes are not learned as the scene's wobble
YOUNG_S = 3.0  # until then it learns thrice as often, to forget those in the first picture
LONGEST_STEP_S = 1.0  # nothing was seen during a longer gap, so it teaches no more
BLUR_CELLS = 2  # how far a body's blur reaches beyond its cells
LEAST_CELLS, STRONG = 2, 1.5  # a part has so many cells at so many times the limit
MOST_PARTS = 500  # the strongest; bounds the time that a frame of rain can take
LEAST_AREA_PX = 8.0  # a body of 4 px has 12; a point's blur has up to 6
SPECK_WEIGHT = 0.2  # keeps anything smaller from starting a track
GHOSTLY = 0.3  # a part that is more so is left out


class WarmDetector:
    """Finds bodies that are warmer or colder than the background of one fixed camera.

    Sizes limit the longer side of a box, and temperatures the warmest part of a body. Nothing is
    seen inside the polygons of `ignore`. A `sensitivity` of 1 halves the contrast and the size
    that a body needs, and 0 doubles them.
    """

    labels: tuple[str, ...] = ()
    gives_blobs = True

    def __init__(
        self,
        *,
        sensitivity: float = 0.5,
        min_size_px: float | None = None,
        max_size_px: float | None = None,
        min_temp_c: float | None = None,
        max_temp_c: float | None = None,
        ignore: Iterable[Polygon] = (),
    ) -> None:
        self._strictness = limits.strictness(sensitivity)
        self._sizes_px = limits.size_range(min_size_px, max_size_px)
        self._temps_c = limits.temperature_range(min_temp_c, max_temp_c)
        self._needs_temperatures = min_temp_c is not None or max_temp_c is not None
        self._ignore = limits.polygons(ignore)
        corners = tuple(tuple((x, y) for x, y in polygon) for polygon in self._ignore)
        self.limits = limits.DetectorLimits(self._sizes_px, self._temps_c, corners)
        self._view: _View | None = None
        self._scenery: Array | None = None
        self._detections: list[Detection] = []

    @property
    def scenery(self) -> Array | None:
        """The empty scene as learned. A successor that is given it sees those who stand still."""
        return self._view.scenery if self._view else self._scenery

    @scenery.setter
    def scenery(self, cells: Array) -> None:
        self._scenery = cells

    def detect(self, frame: Frame) -> list[Detection]:
        """The first frame of a view only becomes its background, unless the camera gives one."""
        if self._needs_temperatures and frame.calibration is None:
            raise InputError(
                "min_temp_c and max_temp_c need temperatures, and this source gives none. "
                "Use a radiometric source, or remove them."
            )
        view = self._view
        if view is None or not view.continues_with(frame):
            grid, empty = Grid(frame), self._scenery
            if view is not None or (empty is not None and empty.shape != grid.shape):
                empty = None
            elif empty is None and frame.background is not None:
                empty = grid.picture(frame.background)
            view = self._view = _View(frame, grid, empty, self._ignore, self._strictness)
            self._detections = []
        if view.advance(frame):
            self._detections = []
            if found := view.search():
                bodies, scores = found
                sides_px = bodies.boxes[:, 2:].max(1) * view.grid.cell_px
                allowed = (sides_px >= self._sizes_px[0]) & (sides_px <= self._sizes_px[1])
                self._detections = [
                    Detection(view.grid.in_pixels(bodies.boxes[body]), float(scores[body]))
                    for body in np.flatnonzero(allowed & (scores >= LEAST_SCORE))
                    if not self._needs_temperatures
                    or self._is_warm_enough(frame, view.grid, bodies.cells[bodies.owners == body])
                ]
        return list(self._detections)

    def _is_warm_enough(self, frame: Frame, grid: Grid, cells: Array) -> bool:
        middles = slice(grid.cell_px // 2, None, grid.cell_px)
        pixels = frame.pixels[middles, middles][np.divmod(cells, grid.shape[1])][None]
        temps_c = Frame(pixels, calibration=frame.calibration).temperatures_c()
        temps_c = temps_c[np.isfinite(temps_c)]
        lowest_c, highest_c = self._temps_c
        return bool(
            temps_c.size and lowest_c <= float(np.percentile(temps_c, WARM_PART)) <= highest_c
        )


class _View:
    """All that is known of one scene. It outlasts gaps, and clocks that start again."""

    def __init__(
        self,
        frame: Frame,
        grid: Grid,
        empty: Array | None,
        ignore: list[Polygon],
        strictness: float,
    ) -> None:
        self.grid, self._strictness = grid, strictness
        self._watched = self.grid.outside(ignore)
        self._picture = grid.picture(frame.pixels) if empty is None else empty.copy()
        self._unseen: Array = np.isnan(self._picture)
        self._blank: Array | None = None  # no reading now; `_unseen` have never had one
        readings = self._picture[~self._unseen]
        self._picture[self._unseen] = np.median(readings) if readings.size else 0
        self._background = Background(self._picture, is_empty=empty is not None)
        levels = Levels(self._picture, frame.pixels.dtype, self.grid.cell_px)
        self._alignment = Alignment(self._background, levels)
        self._evidence = Evidence()
        self._held: Array = np.zeros(self.grid.shape, np.uint8)
        self._changed = self._held
        self._time_s = frame.time_s
        self._step_s = self._unlearned_s = self._strange_s = 0.0

    @property
    def scenery(self) -> Array | None:
        is_settled = self._background.age_s >= YOUNG_S and not self._strange_s
        return (
            np.where(self._unseen, np.float32("nan"), self._background.mean) if is_settled else None
        )

    def continues_with(self, frame: Frame) -> bool:
        usable = self._strange_s <= self._alignment.patience_s and not self._unseen.all()
        return usable and self.grid.fits(frame)

    def advance(self, frame: Frame) -> bool:
        """False for a frozen picture, which would teach that nothing ever varies."""
        picture = self.grid.picture(frame.pixels)
        if frame.pixels.dtype == np.float32:
            self._blank = np.isnan(picture)
            np.copyto(picture, self._picture, where=self._blank)
        if cv2.norm(picture, self._picture, cv2.NORM_INF) == 0:
            return False
        self._step_s = min(abs(frame.time_s - self._time_s), LONGEST_STEP_S)
        self._picture, self._time_s = picture, frame.time_s
        return True

    def search(self) -> tuple[Patches, Array] | None:
        """The bodies and their scores, or None in another view. Learns from the rest."""
        background, watched = self._background, self._watched
        change = self._alignment.compare(self._picture, self._held, self._changed, self._step_s)
        if change is None:
            self._strange_s += self._step_s
            return None
        self._strange_s = 0.0
        if self._blank is not None:
            background.absorb(np.flatnonzero(self._unseen & ~self._blank), change)
            self._unseen &= self._blank
            change[self._blank] = 0
        size, limit = np.abs(change), background.limit(self._alignment.noise, self._strictness)
        self._changed = shapes.changed_cells(size, limit) & watched
        bodies = self._bodies(change, size, limit)
        looks = appearance(bodies, change, limit, background)
        self._evidence = self._evidence.then(bodies.boxes, looks, self._step_s, change.shape[1])
        self._unlearned_s += self._step_s
        proof, weight = self._evidence.proof[: bodies.count], self._evidence.weight[: bodies.count]
        if self._unlearned_s >= LEARN_EVERY_S / (3 if background.age_s < YOUNG_S else 1):
            self._held = bodies.only(proof >= 1).mask(BLUR_CELLS)
            likely = bodies.only((weight >= LIKELY) & looks.is_solid).mask(BLUR_CELLS)
            free = ~(self._held | likely)
            background.learn(change, limit, self._changed, self._held, free, self._unlearned_s)
            self._unlearned_s = 0.0
        amounts = bodies.of(size)
        areas_px = bodies.total(amounts) / bodies.peak(amounts) * self.grid.cell_px**2
        is_speck = areas_px < LEAST_AREA_PX * self._strictness**2
        weight = weight * np.where(is_speck, SPECK_WEIGHT, 1)
        return bodies, 1 - 0.5**weight

    def _bodies(self, change: Array, size: Array, limit: Array) -> Patches:
        """From the patches that are strong enough, and are neither ghosts nor ground."""
        background, parts = self._background, shapes.connected(self._changed)
        strong = parts.total(parts.of(size) > STRONG * parts.of(limit))
        chosen = strong >= LEAST_CELLS
        chosen[np.argsort(-strong)[MOST_PARTS:]] = False
        parts = parts.only(chosen)
        if not parts.count:
            return parts
        is_ground = background.is_ground(parts, change, limit)
        is_ghost = background.ghostliness(parts, change, self._changed) > GHOSTLY
        if is_ground.any():
            background.absorb(parts.only(is_ground).cells, change)
        groups = shapes.joined(parts.only(~is_ground & ~is_ghost), size)
        bodies = shapes.parted(groups)
        if bodies is groups or background.age_s > YOUNG_S:
            return bodies
        # Someone who has just stepped out of their place in the first picture is parted from it.
        return bodies.only(background.ghostliness(bodies, change, self._changed) <= GHOSTLY)
