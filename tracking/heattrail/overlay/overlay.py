"""One stream's overlay, which remembers trails and contrast from frame to frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import cv2

from heattrail import Frame, RuleState, State, Track
from heattrail.arrays import Array
from heattrail.overlay.drawing import draw_scale, draw_track
from heattrail.overlay.labels import Labels
from heattrail.overlay.palette import DEFAULT_PALETTE, SteadyContrast, colours, has_colour
from heattrail.overlay.rules import draw_rule

TRAIL_POINTS = 90
# Labels would cover a smaller picture, so it is enlarged by a whole factor to about 640 px.
MIN_MARKED_WIDTH_PX = 240


class Overlay:
    def __init__(self) -> None:
        self._contrast = SteadyContrast()
        self._trails: dict[int, deque[tuple[float, float]]] = {}

    def observe(self, tracks: Sequence[Track]) -> None:
        """Cheap enough for every frame, watched or not."""
        self._trails = {t.id: self._trails.get(t.id, deque(maxlen=TRAIL_POINTS)) for t in tracks}
        for track in tracks:
            if track.state is State.TRACKING:
                self._trails[track.id].append(track.box.centre)

    def plain(self, frame: Frame, palette: str = DEFAULT_PALETTE) -> Array:
        """A new BGR picture of the sensor's size. A colour picture keeps its colours."""
        grey = frame.pixels
        if frame.is_raw:
            self._contrast.follow(frame)
            grey = self._contrast.to_grey(frame)
        elif palette == DEFAULT_PALETTE or has_colour(frame):
            # An 8-bit picture is as likely to be daylight as heat, so it stays grey by default.
            return grey.copy() if frame.is_color else cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
        return cv2.applyColorMap(grey, colours(palette))

    def marked(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        palette: str = DEFAULT_PALETTE,
        rules: Sequence[RuleState] = (),
        *,
        plain: Array | None = None,
    ) -> Array:
        """`plain` is what that method gave for this frame, if it was called. It is not changed."""
        picture, scale = self.plain(frame, palette) if plain is None else plain.copy(), 1
        if frame.width < MIN_MARKED_WIDTH_PX:
            scale = math.ceil(640 / max(frame.width, frame.height))
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        labels = Labels(picture)
        if frame.calibration is not None:
            draw_scale(picture, labels, colours(palette), self._contrast.low, self._contrast.high)
        for state in rules:
            draw_rule(picture, labels, state, scale)
        for track in tracks:
            draw_track(picture, labels, track, self._trails.get(track.id, ()), scale)
        labels.draw()
        return picture
