"""JPEGs of a stream's current frame. Each view is drawn and encoded once, and only on demand."""

from __future__ import annotations

from collections.abc import Callable

import cv2

from heattrail import Frame, Step
from heattrail.arrays import Array
from heattrail.overlay import Overlay
from heattrail.overlay.drawing import mark_stale
from heattrail_service.protocol import Picture, View

JPEG_QUALITY = 85


def to_jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class PictureRenderer:
    def __init__(self, send: Callable[[Picture], None], watched: list[View]) -> None:
        self._send, self._watched, self._overlay = send, watched, Overlay()
        self._pictures: dict[View, Picture] = {}
        self._shown: tuple[Frame, Step, bool] | None = None

    def show(self, frame: Frame, step: Step, *, is_stale: bool) -> None:
        self._shown = frame, step, is_stale
        self._overlay.observe(step.tracks)
        self._pictures.clear()
        self.watch(self._watched)

    def watch(self, views: list[View]) -> None:
        self._watched = views
        for picture in filter(None, map(self.picture, views)):
            self._send(picture)

    def picture(self, view: View) -> Picture | None:
        if self._shown is not None and view not in self._pictures:
            frame, step, is_stale = self._shown
            if not view.overlay:
                drawn = self._overlay.plain(frame, view.palette)
            elif is_stale:
                drawn = mark_stale(self._overlay.marked(frame, (), view.palette))
            else:
                drawn = self._overlay.marked(frame, step.tracks, view.palette, step.rules)
            self._pictures[view] = Picture(view, frame.index, to_jpeg(drawn), is_stale)
        return self._pictures.get(view)
