"""From a frame's RTP payloads to the bytes that a decoder takes."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from heattrail_drivers.live.rtsp.jpeg import join_jpeg
from heattrail_drivers.live.rtsp.messages import Garbled

_START_CODE = b"\0\0\0\1"
_FIRST_PIECE, _LAST_PIECE = 0x80, 0x40
_FIRST_SLICE = 0x80
_RECOVERY_POINT = 6
_KIND_AND_LENGTH = re.compile(rb"(\xff*+[^\xff])(\xff*+[^\xff])")


@dataclass(frozen=True, slots=True)
class _Nal:
    """H.264 (RFC 6184) and H.265 (RFC 7798) differ only in their headers."""

    header_bytes: int
    shift: int  # of the type, within the first byte
    mask: int
    bundle: int  # the type of a payload with several units
    piece: int  # the type of a payload with part of one
    pictures: range  # the types that hold pixels
    remarks: tuple[int, ...]  # the types of SEI
    setting_names: tuple[str, ...]

    def setup(self, settings: Mapping[str, str]) -> bytes:
        units = []
        for text in ",".join(settings.get(name, "") for name in self.setting_names).split(","):
            with suppress(ValueError):  # they are repeated in the stream
                units.append(base64.b64decode(text + "=="))
        # By type, since each set refers to the one before.
        in_order = sorted(_split(units), key=lambda unit: unit[0] >> self.shift & self.mask)
        return b"".join(_START_CODE + unit for unit in in_order)

    def is_later_part(self, payload: bytes) -> bool:
        """Whether it goes on with a picture: a unit's later piece, or any slice but the first."""
        at = self.header_bytes
        if len(payload) < at + 2:
            return False
        if (kind := self._type(payload)) == self.piece:
            if not payload[at] & _FIRST_PIECE:
                return True
            kind, at = payload[at] & self.mask, at + 1
        return kind in self.pictures and not payload[at] & _FIRST_SLICE

    def join(self, payloads: Sequence[bytes]) -> tuple[bytes, bool]:
        units = [unit for unit in _split(self._units(payloads)) if self._is_needed(unit)]
        has_picture = any(self._type(unit) in self.pictures for unit in units)
        return b"".join(_START_CODE + unit for unit in units), has_picture

    def _is_needed(self, unit: bytes) -> bool:
        """Cameras garble their remarks, which would cost the picture. One may mark a key frame."""
        is_remark = self._type(unit) in self.remarks
        return not is_remark or _RECOVERY_POINT in _remark_kinds(unit[self.header_bytes :])

    def _type(self, unit: bytes) -> int:
        if len(unit) < self.header_bytes:
            raise Garbled("a unit has no header")
        return unit[0] >> self.shift & self.mask

    def _units(self, payloads: Sequence[bytes]) -> Iterator[bytes]:
        pieces, size = list[bytes](), self.header_bytes
        for payload in filter(None, payloads):
            if (kind := self._type(payload)) == self.bundle:
                yield from _bundled(payload, size)
            elif kind != self.piece:
                yield payload
            elif len(payload) <= size or bool(payload[size] & _FIRST_PIECE) == bool(pieces):
                raise Garbled("a unit's pieces are out of order")
            else:
                if not pieces:
                    first = payload[0] & ~(self.mask << self.shift)
                    first |= (payload[size] & self.mask) << self.shift
                    pieces.append(bytes([first]) + payload[1:size])
                pieces.append(payload[size + 1 :])
                if payload[size] & _LAST_PIECE:
                    yield b"".join(pieces)
                    pieces = []
        if pieces:
            raise Garbled("a unit lacks its end")


def _split(units: Iterable[bytes]) -> list[bytes]:
    """Against the RFCs, some cameras send several units as one, with start codes among them."""
    parts = (part.rstrip(b"\0") for unit in units for part in unit.split(_START_CODE[1:]))
    return list(filter(None, parts))


def _remark_kinds(data: bytes) -> list[int]:
    """Those of an SEI unit's messages, or none unless all are whole."""
    data, kinds, at = data.replace(b"\0\0\3", b"\0\0"), [], 0
    while head := _KIND_AND_LENGTH.match(data, at):
        kinds.append(sum(head[1]))
        at = head.end() + sum(head[2])
    return kinds if data[at:] == b"\x80" else []


def _bundled(payload: bytes, at: int) -> Iterator[bytes]:
    while length := int.from_bytes(payload[at : at + 2]):
        at += 2 + length
        if at > len(payload):
            raise Garbled("a unit is longer than its packet")
        yield payload[at - length : at]


def _mpeg4_setup(settings: Mapping[str, str]) -> bytes:
    try:
        return bytes.fromhex(settings.get("config", ""))
    except ValueError:
        return b""


def _join_mpeg4(payloads: Sequence[bytes]) -> tuple[bytes, bool]:
    """RFC 6416 adds no header."""
    data = b"".join(payloads)
    return data, b"\0\0\1\xb6" in data  # the start of a picture


@dataclass(frozen=True, slots=True)
class Coding:
    decoder: str  # FFmpeg's name
    setup: Callable[[Mapping[str, str]], bytes]  # from the description's settings
    join: Callable[[Sequence[bytes]], tuple[bytes, bool]]  # and whether a picture is among them
    is_later_part: Callable[[bytes], bool]  # of a picture whose start is in another payload


_H264 = _Nal(1, 0, 0x1F, 24, 28, range(1, 6), (6,), ("sprop-parameter-sets",))
_H265 = _Nal(2, 1, 0x3F, 48, 49, range(32), (39, 40), ("sprop-vps", "sprop-sps", "sprop-pps"))
# In order of preference.
CODINGS = {
    "H264": Coding("h264", _H264.setup, _H264.join, _H264.is_later_part),
    "H265": Coding("hevc", _H265.setup, _H265.join, _H265.is_later_part),
    "MP4V-ES": Coding("mpeg4", _mpeg4_setup, _join_mpeg4, lambda p: not p.startswith(b"\0\0\1")),
    "JPEG": Coding("mjpeg", lambda _: b"", lambda ps: (join_jpeg(ps), True), lambda p: any(p[1:4])),
}
