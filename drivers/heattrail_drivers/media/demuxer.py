"""One pass over a video file's packets, by an FFmpeg that can reach nothing but that file."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import av

from heattrail import InputError
from heattrail_drivers.files.blob import Blob, Cursor
from heattrail_drivers.files.faults import check_size, damaged, decoding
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
_MAX_PARTS = 1_000_000
_HEAD_BYTES = 27 + 255  # the longest header is that of an Ogg page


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


def is_cut_off(blob: Blob, format_name: str) -> bool:
    """Whether a file ends before its own structure does. FFmpeg just stops, and does not say."""
    if format_name == "mpegts":
        return all(blob.size % packet_bytes for packet_bytes in (188, 192, 204))
    if format_name == "gif":
        return b";" not in blob.read(blob.size - 1, 1)
    measure = _MEASURES.get(format_name.split(",")[0])
    position = 0
    for _ in range(_MAX_PARTS):
        if measure is None or position >= blob.size:
            break
        if not (length := measure(blob.read(position, _HEAD_BYTES).ljust(_HEAD_BYTES, b"\0"))):
            break
        position += length
    return position > blob.size


# Each gives the length of the part that starts with `head`, or 0 if that cannot be told.


def _box(head: bytes) -> int:
    length, kind, long_length = struct.unpack_from(">I4sQ", head)
    return int(long_length if length == 1 else length) if kind.isalnum() else 0


def _riff(head: bytes) -> int:
    kind, length = struct.unpack_from("<4sI", head)
    return int(8 + length + length % 2) if kind == b"RIFF" else 0


def _element(head: bytes) -> int:
    """Two numbers, ID and size, whose leading zero bits give their own lengths."""
    id_bytes = 9 - head[0].bit_length()
    size_bytes = 9 - head[id_bytes].bit_length()
    if id_bytes > 4 or size_bytes > 8:
        return 0
    unknown = (1 << 7 * size_bytes) - 1
    size = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
    # A recorder that never finished leaves the size unknown: then its children follow.
    return id_bytes + size_bytes + (0 if size == unknown else size)


def _asf_object(head: bytes) -> int:
    is_header_or_data = head[:4] in (b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75")
    return int.from_bytes(head[16:24], "little") if is_header_or_data else 0


def _ogg_page(head: bytes) -> int:
    return 27 + head[26] + sum(head[27 : 27 + head[26]]) if head.startswith(b"OggS") else 0


def _mpeg_packet(head: bytes) -> int:
    if not head.startswith(b"\0\0\1") or head[3] < 0xBA:
        return 0
    if head[3] == 0xBA:  # a pack header, of MPEG-2 or else MPEG-1
        return 14 + (head[13] & 7) if head[4] & 0x40 else 12
    return 6 + int.from_bytes(head[4:6])


_MEASURES = {
    "mov": _box,
    "avi": _riff,
    "matroska": _element,
    "asf": _asf_object,
    "ogg": _ogg_page,
    "mpeg": _mpeg_packet,
}
