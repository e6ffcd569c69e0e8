"""Compressed video, decoded by PyAV. FFmpeg sees the frames' bytes, and no URL or password."""

from __future__ import annotations

import math
import time
from collections import deque
from typing import cast

import av
from av.video.reformatter import VideoReformatter

from heattrail import InputError
from heattrail.arrays import Array
from heattrail_drivers.live.camera import Camera, CameraDown, CameraFacts, Grab
from heattrail_drivers.live.rtsp.messages import Garbled
from heattrail_drivers.live.rtsp.payloads import CODINGS
from heattrail_drivers.live.rtsp.rtp import RtpFrame
from heattrail_drivers.live.rtsp.sdp import Format
from heattrail_drivers.live.rtsp.session import RtspSession

_MAX_PIXELS = 4096 * 4096  # twice 4K video
_MAX_FRAME_BYTES = 16 << 20  # a key frame of 4K video takes 1 or 2 MiB
_MAX_PREFIX_BYTES = 64 << 10  # parameter sets take a few dozen
_TICKS_PER_S = 90_000
_NOTE = "Ordinary video holds no temperatures. For a FLIR camera's counts, use flir://."


class VideoCamera(Camera):
    """After a loss, frames are dropped up to the next key frame, since they would be smeared."""

    def __init__(self, session: RtspSession, form: Format, transport: str) -> None:
        self._session, self._coding = session, CODINGS[form.encoding]
        self._check_size(*form.size or (0, 0))
        self.facts = CameraFacts(fps=form.fps, note=_NOTE)
        try:
            self._decoder = _decoder(self._coding.decoder, self._coding.setup(form.settings))
        except av.FFmpegError:  # the stream repeats what the description has wrong
            self._decoder = _decoder(self._coding.decoder, b"")
        self._reformatter = VideoReformatter()
        self._clock_s: float | None = None  # of the last unit
        self._prefix = b""  # parameter sets that came without a picture
        self._is_grey: bool | None = None  # known from the first frame on
        self._is_sound = False
        self._ready = deque[Grab]()
        session.play(form, transport, _MAX_FRAME_BYTES)

    def grab(self, timeout_s: float) -> Grab | None:
        deadline_s = time.monotonic() + timeout_s
        while not self._ready and (unit := self._session.next_unit(deadline_s)):
            self._take(unit)
            if time.monotonic() >= deadline_s:
                break
        return self._ready.popleft() if self._ready else None

    def close(self) -> None:
        self._session.close()

    def _take(self, unit: RtpFrame) -> None:
        is_later_part = bool(unit.payloads) and self._coding.is_later_part(unit.payloads[0])
        if is_later_part and not unit.lost_before and unit.clock_s == self._clock_s:
            self._session.ignore_markers()
        self._clock_s = unit.clock_s
        if unit.lost_before:  # this one may still be a whole key frame
            self._await_key_frame()
        try:
            if unit.broken or (unit.lost_before and is_later_part):
                raise Garbled("a packet is missing")
            data, has_picture = self._coding.join(unit.payloads)
            if not has_picture:
                self._prefix = (self._prefix + data)[-_MAX_PREFIX_BYTES:]
                return
            self._decode(data, unit.clock_s)
        except (Garbled, av.FFmpegError):
            self._check_size(self._decoder.width, self._decoder.height)
            self._await_key_frame()
        # The wait for the first key frame is no loss.
        self.incomplete_frames += not self._is_sound and self._is_grey is not None

    def _await_key_frame(self) -> None:
        self._is_sound = False
        self._decoder.flush_buffers()

    def _decode(self, data: bytes, clock_s: float) -> None:
        packet = av.Packet(self._prefix + data)
        packet.pts, self._prefix = round(clock_s * _TICKS_PER_S), b""
        for frame in self._decoder.decode(packet):
            self._is_sound = (self._is_sound or frame.key_frame) and not frame.is_corrupt
            if self._is_sound:
                stated_s = None if frame.pts is None else frame.pts / _TICKS_PER_S
                self._ready.append(Grab(self._pixels(frame), stated_s))

    def _pixels(self, frame: av.VideoFrame) -> Array:
        """Only a pixel format without colour promises grey: a grey scene may gain colour."""
        is_grey = frame.format.name.startswith("gray")
        if self._is_grey is None:
            self._is_grey = is_grey
        elif self._is_grey and not is_grey:
            raise CameraDown(f"{self._session.name} changed from grey to colour. Open it again.")
        form = "gray" if self._is_grey else "bgr24"
        # The decoder predicts later frames from its own buffer.
        return self._reformatter.reformat(frame, format=form, threads=1).to_ndarray().copy()

    def _check_size(self, *size: int) -> None:
        if math.prod(size) > _MAX_PIXELS:
            raise InputError(
                f"{self._session.name} sends {size[0]}×{size[1]} pixels, and the limit is "
                f"{_MAX_PIXELS:,}. Choose a smaller stream on the camera."
            ) from None


def _decoder(name: str, setup: bytes) -> av.VideoCodecContext:
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    decoder.options = {"max_pixels": str(_MAX_PIXELS), "err_detect": "explode"}
    decoder.thread_count = 1  # each further thread holds a frame back
    decoder.extradata = setup or None
    decoder.open()
    return decoder
