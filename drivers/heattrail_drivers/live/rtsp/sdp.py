"""The video formats in a session description (RFC 4566). Lines that do not matter are not read."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_STATIC = {26: "JPEG", 32: "MPV", 33: "MP2T", 34: "H263"}  # RFC 3551 names these without rtpmap
_VIDEO_CLOCK_HZ = 90_000
_MAX_FORMATS = 128  # as many as there are payload types
_MAX_SHOWN = 16
_PER_TYPE = re.compile(r"a=(rtpmap|fmtp|framesize): *([0-9]{1,3})\s+(.*)", re.I)
_RTPMAP = re.compile(r"([\w.-]{1,32})(?: */ *([1-9][0-9]{0,8}))?", re.A)


@dataclass(frozen=True, slots=True)
class Format:
    payload_type: int
    encoding: str  # in upper case
    clock_hz: int
    size: tuple[int, int] | None  # width and height
    fps: float | None
    settings: Mapping[str, str]  # from fmtp, with names in lower case
    control: str = field(repr=False)

    def __str__(self) -> str:
        size = " {}×{}".format(*self.size) if self.size else ""
        return f"{self.encoding}{size} (payload type {self.payload_type})"


@dataclass(frozen=True, slots=True)
class SessionDescription:
    control: str = field(repr=False)  # of the whole session
    formats: tuple[Format, ...]

    @property
    def offer(self) -> str:
        return ", ".join(map(str, self.formats[:_MAX_SHOWN])) or "no video"


def parse_sdp(text: str) -> SessionDescription:
    sections: list[list[str]] = [[]]
    for line in map(str.strip, text.splitlines()):
        if line.lower().startswith("m="):
            sections.append([])
        sections[-1].append(line)
    session, *media = sections
    formats, fps = list[Format](), _fps(session)
    for lines in media:
        if lines[0].lower().startswith("m=video") and len(formats) < _MAX_FORMATS:
            formats += _formats(lines, _fps(lines) or fps)
    return SessionDescription(_attribute(session, "control"), tuple(formats[:_MAX_FORMATS]))


def _formats(lines: Sequence[str], fps: float | None) -> list[Format]:
    stated = {(m[1].lower(), int(m[2])): m[3] for m in map(_PER_TYPE.match, lines) if m}
    listed = (int(word) for word in lines[0].split()[3:] if re.fullmatch(r"[0-9]{1,3}", word))
    formats, control = [], _attribute(lines, "control")
    for number in dict.fromkeys(number for number in listed if number < _MAX_FORMATS):
        rtpmap = _RTPMAP.match(stated.get(("rtpmap", number), ""))
        encoding = rtpmap[1].upper() if rtpmap else _STATIC.get(number, "UNNAMED")
        clock_hz = int(rtpmap[2]) if rtpmap and rtpmap[2] else _VIDEO_CLOCK_HZ
        pairs = (item.partition("=") for item in stated.get(("fmtp", number), "").split(";"))
        settings = {name.strip().lower(): value.strip() for name, _, value in pairs}
        size = _size(f"{settings.get('width')}-{settings.get('height')}")
        size = size or _size(stated.get(("framesize", number), ""))
        formats.append(Format(number, encoding, clock_hz, size, fps, settings, control))
    return formats


def _attribute(lines: Sequence[str], name: str) -> str:
    start = f"a={name}:"
    return next((s[len(start) :].strip() for s in lines if s.lower().startswith(start)), "")


def _size(text: str) -> tuple[int, int] | None:
    size = re.fullmatch(r"([1-9][0-9]{0,8})-([1-9][0-9]{0,8})", text)
    return (int(size[1]), int(size[2])) if size else None


def _fps(lines: Sequence[str]) -> float | None:
    text = _attribute(lines, "framerate")
    return float(text) or None if re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,9})?", text) else None
