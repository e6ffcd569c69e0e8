"""The overlay as an H.264 file that browsers and players open."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import OutputContainer

from heattrail import Frame, InputError, Step
from heattrail.overlay import Overlay
from heattrail_drivers import SourceInfo

SUFFIXES = (".mp4", ".mov", ".mkv")
TICK_S = Fraction(1, 90_000)
MAX_GAP_S = 60  # a longer pause, as between stills, is cut to this


class OverlayVideo:
    def __init__(self, container: OutputContainer, info: SourceInfo) -> None:
        self._container, self._overlay = container, Overlay()
        self._stream = container.add_stream(
            "libx264",
            rate=Fraction(max(info.fps, 1 / MAX_GAP_S)).limit_denominator(1001),
            options={"crf": "20", "preset": "veryfast"},
        )
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = TICK_S
        aspect = Fraction(info.pixel_aspect).limit_denominator(1000)
        self._stream.codec_context.sample_aspect_ratio = aspect
        self._last_time_s: float | None = None
        self._ticks = 0

    def add(self, frame: Frame | None, step: Step) -> None:
        assert frame is not None
        self._overlay.observe(step.tracks)
        picture = self._overlay.marked(frame, step.tracks, rules=step.rules)
        height, width = picture.shape[:2]
        picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._last_time_s is None:
            self._stream.height, self._stream.width = picture.shape[:2]
        else:
            self._ticks += max(round(min(frame.time_s - self._last_time_s, MAX_GAP_S) / TICK_S), 1)
        self._last_time_s = frame.time_s
        coded = av.VideoFrame.from_ndarray(picture.view("uint8"), format="bgr24")
        coded.pts, coded.time_base = self._ticks, TICK_S
        self._container.mux(self._stream.encode(coded))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


@contextlib.contextmanager
def overlay_video(path: Path, info: SourceInfo) -> Iterator[OverlayVideo]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--video needs a name that ends in {', '.join(SUFFIXES)}.")
    options = {} if path.suffix.lower() == ".mkv" else {"movflags": "+faststart"}
    with av.open(str(path), "w", container_options=options) as container:
        video = OverlayVideo(container, info)
        yield video
        video.finish()
