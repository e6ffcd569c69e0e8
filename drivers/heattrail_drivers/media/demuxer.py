"""One pass over a video file's packets, by an FFmpeg that can reach nothing but that file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import av

from heattrail import InputError
from heattrail_drivers.files.blob import Blob, Cursor
from heattrail_drivers.files.faults import check_size, damaged, decoding
from heattrail_drivers.media.truncation import is_cut_off
from heattrail_drivers.source import MAX_PIXELS

# Only formats that hold their own pictures: no playlist, script or session description. Should
# one still name another file, as MOV can, there is no protocol to open it with.
_CONFINED = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,dv,ivf,gif,dhav,"
    "yuv4mpegpipe,h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe",
    "protocol_whitelist": "none",
}
# In these, FFmpeg passes on the last packet of a cut-off file as if it were whole.
_UNMARKED_TAIL = ("mpegts", "mpeg", "asf", "gif")
_BOUNDED = {"max_pixels": str(MAX_PIXELS)}


class Demuxer:
    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self.cut_off = False  # known once the packets have run out
        self.container = self._open()
        try:
            self.stream = self._video_stream()
        except BaseException:
            self.close()
            raise

    def packets(self) -> Iterator[av.Packet[Any]]:
        """The whole packets, from the first key frame on."""
        held, form = None, self.container.format.name
        with decoding(self._blob.name, "the video"):
            for packet in self._demux():
                if held is not None:
                    yield held
                if held is not None or packet.is_keyframe:
                    held = packet
        self.cut_off |= is_cut_off(self._blob, form)
        if held is not None and (held.is_corrupt or (self.cut_off and form in _UNMARKED_TAIL)):
            self.cut_off = True
        elif held is not None:
            yield held

    def close(self) -> None:
        self.container.close()

    def _demux(self) -> Iterator[av.Packet[Any]]:
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except av.FFmpegError:
            if not is_cut_off(self._blob, self.container.format.name):
                raise

    def _open(self) -> av.container.InputContainer:
        name = self._blob.name
        try:
            return av.open(
                Cursor(self._blob),
                "r",
                options=_BOUNDED,
                container_options=_CONFINED,
                metadata_errors="replace",
            )
        except InputError:
            raise
        except Exception as error:
            if self._blob.read(4, 4) == b"ftyp":
                raise damaged(name, "the video's index is missing or unreadable") from error
            raise InputError(
                f"{name} is not a recording that can be read, or is damaged. Give a FLIR file, "
                "TIFF stack, picture or video; a playlist is not followed."
            ) from error

    def _video_stream(self) -> av.VideoStream:
        for stream in self.container.streams.video:
            is_cover = stream.disposition & av.stream.Disposition.attached_pic
            if stream.codec_context is not None and not is_cover:
                check_size(self._blob.name, stream.width or 1, stream.height or 1)
                stream.codec_context.options = dict(_BOUNDED)
                return stream
        raise InputError(f"{self._blob.name} holds no video that can be decoded. Check the file.")
