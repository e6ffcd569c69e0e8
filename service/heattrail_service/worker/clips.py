"""Codes pictures as H.264, and packs coded pictures as an MP4."""

from __future__ import annotations

import io
from collections.abc import Sequence
from fractions import Fraction

import av
import cv2

from heattrail.arrays import Array
from heattrail_service.protocol import CodedPicture

TICK_S = Fraction(1, 1000)
LAST_PICTURE_S = 0.1  # any other lasts until the next
KEY_FRAME_S = 1.0  # a clip can start only on a key frame
MAX_WIDTH_PX = 1280
# Without B-frames or look-ahead, each picture gives its packet at once and costs least.
X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28", "forced-idr": "1"}


class ClipEncoder:
    """It keeps what it has coded, so that overlapping clips share one encoding."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._coded: list[CodedPicture] = []
        self._key_s = 0.0

    def add(self, time_s: float, picture: Array) -> list[CodedPicture]:
        """Takes a BGR picture that is later than the last, and returns what it has become."""
        picture = _fitted(picture)
        if self._codec is None:
            self._codec = codec = av.CodecContext.create("libx264", "w")
            codec.height, codec.width = picture.shape[:2]
            codec.pix_fmt, codec.thread_count, codec.options = "yuv420p", 1, dict(X264)
            codec.time_base, codec.framerate = TICK_S, Fraction(15)
        planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).view("uint8")
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = round(time_s / TICK_S)
        if not self._coded or time_s - self._key_s >= KEY_FRAME_S:
            frame.pict_type, self._key_s = av.video.frame.PictureType.I, time_s
        coded = [CodedPicture(time_s, p.is_keyframe, bytes(p)) for p in self._codec.encode(frame)]
        self._coded += coded
        return coded

    def since(self, time_s: float) -> list[CodedPicture]:
        """From the last key frame at or before this time."""
        keys = [n for n, c in enumerate(self._coded) if c.is_key and c.time_s <= time_s]
        return self._coded[max(keys, default=0) :]

    def forget_before(self, time_s: float) -> None:
        self._coded = self.since(time_s)


def mp4(pictures: Sequence[CodedPicture]) -> bytes:
    """The first is a key frame."""
    # Read back as a bare stream, so that the muxer learns the size and parameter sets.
    file = io.BytesIO()
    with (
        av.open(io.BytesIO(pictures[0].data), format="h264") as bare,
        av.open(file, "w", format="mp4") as packed,
    ):
        stream, ticks = packed.add_stream_from_template(bare.streams.video[0]), -1
        for picture in pictures:
            packet = av.Packet(picture.data)
            ticks = max(round((picture.time_s - pictures[0].time_s) / TICK_S), ticks + 1)
            packet.stream, packet.time_base = stream, TICK_S
            packet.pts = packet.dts = ticks
            packet.duration = round(LAST_PICTURE_S / TICK_S)
            packet.is_keyframe = picture.is_key
            packed.mux(packet)
    return file.getvalue()


def _fitted(picture: Array) -> Array:
    """With even sides, as H.264 needs."""
    height, width = picture.shape[:2]
    shrink = min(MAX_WIDTH_PX / max(width, height), 1)
    size = (max(round(width * shrink / 2), 1) * 2, max(round(height * shrink / 2), 1) * 2)
    return picture if size == (width, height) else cv2.resize(picture, size)
