"""JPEGs of a stream's current frame. Each view is drawn and encoded once, and only on demand."""

from __future__ import annotations

from collections.abc import Callable

import cv2

from heattrail import Frame, Step
from heattrail.arrays import Array
from heattrail.overlay import DEFAULT_PALETTE, Overlay
from heattrail.overlay.drawing import mark_stale
from heattrail_service.messages import Json

JPEG_QUALITY = 85
_USUAL_VIEWS = [{"overlay": marks, "palette": DEFAULT_PALETTE} for marks in (True, False)]


def to_jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class Pictures:
    def __init__(self, send: Callable[..., None]) -> None:
        self._send, self._overlay = send, Overlay()
        self._watched: list[Json] = []
        self._jpegs: dict[tuple[bool, str], bytes] = {}
        self._frame: Frame
        self._step: Step
        self._is_stale = False

    def show(self, frame: Frame, step: Step) -> None:
        self._frame, self._step = frame, step
        self._overlay.observe(step.tracks)
        self._jpegs.clear()
        self._send_views(self._watched)

    def watch(self, views: list[Json]) -> None:
        self._watched = views
        self._send_views(views)

    def leave_stale(self) -> None:
        """Give the front something to show while there is no worker."""
        self._is_stale = True
        self._jpegs.clear()
        self._send_views(_USUAL_VIEWS + self._watched)

    def picture(self, overlay: bool, palette: str) -> tuple[Json, bytes]:
        if (overlay, palette) not in self._jpegs:
            if not overlay:
                picture = self._overlay.plain(self._frame, palette)
            elif self._is_stale:
                picture = mark_stale(self._overlay.marked(self._frame, (), palette))
            else:
                picture = self._overlay.marked(
                    self._frame, self._step.tracks, palette, self._step.rules
                )
            self._jpegs[overlay, palette] = to_jpeg(picture)
        return {"frame": self._frame.index, "stale": self._is_stale}, self._jpegs[overlay, palette]

    def _send_views(self, views: list[Json]) -> None:
        for view in views:
            about, jpeg = self.picture(**view)
            self._send({"op": "picture", "view": view, "about": about}, jpeg)
