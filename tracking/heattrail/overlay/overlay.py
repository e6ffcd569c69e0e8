"""One stream's overlay, which remembers trails and contrast from frame to frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import cv2

from heattrail import Frame, RuleState, State, Track
from heattrail.arrays import Array
from heattrail.overlay.drawing import draw_scale, draw_track
from heattrail.overlay.palette import DEFAULT_PALETTE, SteadyContrast, colours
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
        """A new BGR picture of the sensor's size. Colour frames keep their colours."""
        if frame.is_color:
            return frame.pixels.copy()
        if not frame.is_raw:
            # An 8-bit picture is as likely to be daylight as heat, so it stays grey by default.
            grey, palette = frame.pixels, "white-hot" if palette == DEFAULT_PALETTE else palette
        else:
            self._contrast.follow(frame)
            grey = self._contrast.to_grey(frame)
        return cv2.applyColorMap(grey, colours(palette))

    def marked(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        palette: str = DEFAULT_PALETTE,
        rules: Sequence[RuleState] = (),
    ) -> Array:
        picture, scale = self.plain(frame, palette), 1
        if frame.width < MIN_MARKED_WIDTH_PX:
            scale = math.ceil(640 / max(frame.width, frame.height))
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        for state in rules:
            draw_rule(picture, state, scale)
        if frame.calibration is not None:
            draw_scale(picture, colours(palette), self._contrast.low, self._contrast.high)
        for track in tracks:
            draw_track(picture, track, self._trails.get(track.id, ()), scale)
        return picture
