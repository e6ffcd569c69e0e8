"""The detector's steps, in order."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from heattrail.arrays import Array
from heattrail.detection import LEAST_SCORE, Detection
from heattrail.detection.warm import limits
from heattrail.detection.warm.background import Background
from heattrail.detection.warm.bodies import Body, gather
from heattrail.detection.warm.ghosts import Vacancies
from heattrail.detection.warm.grid import Grid, Polygon
from heattrail.detection.warm.patches import Patch, Patches
from heattrail.errors import InputError
from heattrail.frame import Frame

WARM_PART = 95  # the percentile that stands for a body's temperature: skin, and not one hot pixel
BLUR_CELLS = 2  # how far a body's blur reaches beyond its patches


class WarmDetector:
    """Finds bodies that are warmer or colder than the background of one fixed camera.

    Sizes limit the longer side of a box, and temperatures the warmest part of a body. Nothing is
    seen inside the polygons of `ignore`.
    """

    labels: tuple[str, ...] = ()
    gives_blobs = True

    def __init__(
        self,
        *,
        min_size_px: float | None = None,
        max_size_px: float | None = None,
        min_temp_c: float | None = None,
        max_temp_c: float | None = None,
        ignore: Iterable[Polygon] = (),
    ) -> None:
        self._sizes_px = limits.size_range(min_size_px, max_size_px)
        self._temps_c = limits.temperature_range(min_temp_c, max_temp_c)
        self._needs_temperatures = min_temp_c is not None or max_temp_c is not None
        self._ignore = limits.polygons(ignore)
        self._view: _View | None = None
        self._detections: list[Detection] = []

    def detect(self, frame: Frame) -> list[Detection]:
        """The first frame, and the first of another size or type, only becomes the background."""
        if self._needs_temperatures and frame.calibration is None:
            raise InputError(
                "min_temp_c and max_temp_c need temperatures, and this source gives none. "
                "Use a radiometric source, or remove them."
            )
        view = self._view
        if view is None or not view.continues_with(frame):
            self._view, self._detections = _View(frame, self._ignore), []
        elif view.advance(frame):
            patches = view.search()
            self._detections = [
                Detection(view.grid.in_pixels(body.box), body.score)
                for body in view.bodies
                if patches
                and body.score >= LEAST_SCORE
                and self._allows(frame, view.grid, body, patches)
            ]
        return list(self._detections)

    def _allows(self, frame: Frame, grid: Grid, body: Body, patches: Patches) -> bool:
        size_px = max(body.box.w, body.box.h) * grid.cell_px
        if not self._sizes_px[0] <= size_px <= self._sizes_px[1]:
            return False
        if not self._needs_temperatures:
            return True
        middles = slice(grid.cell_px // 2, None, grid.cell_px)
        own = np.divmod(patches.cells(body.patches), grid.shape[1])
        pixels = frame.pixels[middles, middles][own][None]
        temps_c = Frame(pixels, calibration=frame.calibration).temperatures_c()
        temps_c = temps_c[np.isfinite(temps_c)]
        lowest_c, highest_c = self._temps_c
        return bool(
            temps_c.size and lowest_c <= float(np.percentile(temps_c, WARM_PART)) <= highest_c
        )


class _View:
    """All that is known of one unbroken run of pictures."""

    def __init__(self, frame: Frame, ignore: list[Polygon]) -> None:
        self.grid = Grid(frame)
        self.bodies: list[Body] = []
        self._watched = self.grid.outside(ignore)
        self._time_s = frame.time_s
        self._vacancies = Vacancies(self._watched.size, frame.time_s)
        self._picture = self.grid.picture(frame)
        self._unseen = np.isnan(self._picture)
        self._blank: Array | None = None  # no reading now; `_unseen` have never had one
        readings = self._picture[~self._unseen]
        self._picture[self._unseen] = np.median(readings) if readings.size else 0
        self._background = Background(self._picture, frame.pixels.dtype, frame.time_s)

    def continues_with(self, frame: Frame) -> bool:
        in_order = frame.time_s >= self._time_s
        usable = not self._background.is_outdated(self._time_s) and not self._unseen.all()
        return in_order and usable and self.grid.fits(frame)

    def advance(self, frame: Frame) -> bool:
        """False for a frozen picture, which would teach that nothing ever varies."""
        picture = self.grid.picture(frame)
        if frame.pixels.dtype == np.float32:
            self._blank = np.isnan(picture)
            np.copyto(picture, self._picture, where=self._blank)
        if cv2.norm(picture, self._picture, cv2.NORM_INF) == 0:
            return False
        self._picture, self._time_s = picture, frame.time_s
        return True

    def search(self) -> Patches | None:
        """Find the bodies and learn from the rest. None if the picture is not of this view."""
        background, time_s, watched = self._background, self._time_s, self._watched
        if not (compared := background.compare(self._picture, time_s)):
            return None
        change, limit = compared
        if self._blank is not None:
            background.replace(np.flatnonzero(self._unseen & ~self._blank), change)
            self._unseen &= self._blank
            watched = watched * ~self._blank
        patches = Patches(change, limit, watched, background)
        ghosts = [p for p in patches.found if p.is_ghost and not self._is_covered(p)]
        solid = [p for p in patches.found if not p.is_ghost]
        self.bodies = gather(solid, self.bodies, time_s, self.grid.shape[1], background.is_young)
        held = [patch for body in self.bodies if body.proven for patch in body.patches]
        occupied = patches.around(patches.cells(held), BLUR_CELLS)
        vacated = self._vacancies.lasting(patches.cells(ghosts), time_s)
        if vacated.size:
            cleared = patches.around(vacated, BLUR_CELLS) > patches.around(patches.cells(solid), 1)
            background.replace(np.flatnonzero(cleared), change)
        background.learn(change, limit, occupied, time_s)
        return patches

    def _is_covered(self, patch: Patch) -> bool:
        """A cool coat in front of a lamp looks as if the lamp had left, but it will be back."""
        return any(
            body.proven and body.box.intersection(patch.box).area > 0.7 * patch.box.area
            for body in self.bodies
        )
