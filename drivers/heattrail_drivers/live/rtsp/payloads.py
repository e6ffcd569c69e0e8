"""From a frame's RTP payloads to the bytes that a decoder takes."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from heattrail_drivers.live.rtsp.jpeg import join_jpeg
from heattrail_drivers.live.rtsp.messages import Garbled

_START_CODE = b"\0\0\0\1"
_FIRST_PIECE, _LAST_PIECE = 0x80, 0x40


@dataclass(frozen=True, slots=True)
class _Nal:
    """H.264 (RFC 6184) and H.265 (RFC 7798) differ only in their headers."""

    header_bytes: int
    shift: int  # of the type, within the first byte
    mask: int
    bundle: int  # the type of a payload with several units
    piece: int  # the type of a payload with part of one
    pictures: range  # the types that hold pixels
    setting_names: tuple[str, ...]

    def setup(self, settings: Mapping[str, str]) -> bytes:
        units = []
        for text in ",".join(settings.get(name, "") for name in self.setting_names).split(","):
            with suppress(ValueError):  # they are repeated in the stream
                units.append(base64.b64decode(text + "=="))
        return b"".join(_START_CODE + unit for unit in _split(units))

    def join(self, payloads: Sequence[bytes]) -> tuple[bytes, bool]:
        units = _split(self._units(payloads))
        has_picture = any(self._type(unit) in self.pictures for unit in units)
        return b"".join(_START_CODE + unit for unit in units), has_picture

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


_H264 = _Nal(1, 0, 0x1F, 24, 28, range(1, 6), ("sprop-parameter-sets",))
_H265 = _Nal(2, 1, 0x3F, 48, 49, range(32), ("sprop-vps", "sprop-sps", "sprop-pps"))
# In order of preference.
CODINGS = {
    "H264": Coding("h264", _H264.setup, _H264.join),
    "H265": Coding("hevc", _H265.setup, _H265.join),
    "MP4V-ES": Coding("mpeg4", _mpeg4_setup, _join_mpeg4),
    "JPEG": Coding("mjpeg", lambda _: b"", lambda payloads: (join_jpeg(payloads), True)),
}
