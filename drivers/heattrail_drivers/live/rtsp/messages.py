"""What an RTSP server sends: replies, and packets interleaved with them (RFC 2326, 7 and 10.12)."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

MAX_HEAD_BYTES = 16 << 10  # a reply's headers take a few hundred
MAX_BODY_BYTES = 64 << 10  # a description of a dozen formats takes 2 KiB
_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"RTSP/\d\.\d +([0-9]{3})\b")
_REQUEST = re.compile(r"[A-Z_]+ \S+ RTSP/\d\.\d")
_DOLLAR = ord("$")
# How a reply begins, or one of the requests that a server may make.
_STARTS: tuple[bytes, ...] = (
    b"RTSP/",
    b"HTTP/",
    b"OPTIONS ",
    b"ANNOUNCE ",
    b"REDIRECT ",
    b"TEARDOWN ",
)
_STARTS += (b"GET_PARAMETER ", b"SET_PARAMETER ")
_LONGEST_START = max(map(len, _STARTS))


class Garbled(Exception):
    """The bytes break their format. The text never quotes them."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: tuple[tuple[str, str], ...] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)

    def values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key == name]

    def header(self, name: str) -> str:
        return next(iter(self.values(name)), "")


class MessageSplitter:
    """Takes a connection's bytes in any pieces, and holds back at most one unfinished message.

    Some cameras put stray bytes between their packets. Those are passed over.
    """

    def __init__(self) -> None:
        self.channels = set(range(16))  # a $ before any other number is a stray byte
        self._held = b""
        self._is_rtsp = False

    def feed(self, data: bytes) -> tuple[list[Reply], list[tuple[int, bytes]]]:
        """The replies and the (channel, packet) pairs that `data` completes."""
        data = self._held + data
        replies, packets = list[Reply](), list[tuple[int, bytes]]()
        at, size = 0, len(data)
        while at < size:
            if data[at] == _DOLLAR:
                if at + 5 > size:
                    break
                end = at + 4 + (data[at + 2] << 8 | data[at + 3])
                if data[at + 1] not in self.channels or data[at + 4] >> 6 != 2:  # RTP's version
                    at += 1
                    continue
                if end > size:
                    break
                packets.append((data[at + 1], data[at + 4 : end]))
                at = end
            elif data.startswith(_STARTS, at):
                if not (message := _message(data, at)):
                    break
                reply, at = message
                replies += [reply] if reply else []
                self._is_rtsp = True
            elif size - at < _LONGEST_START and any(s.startswith(data[at:]) for s in _STARTS):
                break
            elif self._is_rtsp or data[at] in b"\r\n":
                at += 1
            else:
                raise Garbled("its reply is not RTSP")
        self._held = data[at:]
        return replies, packets


def _message(data: bytes, start: int) -> tuple[Reply | None, int] | None:
    """A whole message and its end. A request from the server is passed over."""
    if not (head_end := _HEAD_END.search(data, start, start + MAX_HEAD_BYTES)):
        if len(data) - start >= MAX_HEAD_BYTES:
            raise Garbled(f"a reply's headers exceed {MAX_HEAD_BYTES:,} bytes")
        return None
    head = data[start : head_end.start()].decode(errors="replace").replace("\r", "")
    first, *lines = re.sub(r"\n[ \t]+", " ", head).split("\n")
    status = _STATUS.match(first)
    if not (status or _REQUEST.match(first)):
        raise Garbled("its reply is not RTSP")
    fields = (line.partition(":") for line in lines)
    headers = tuple((name.strip().lower(), value.strip()) for name, _, value in fields)
    length = dict(headers).get("content-length", "0")
    if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
        raise Garbled(f"a reply's length is no number up to {MAX_BODY_BYTES:,}")
    if (end := head_end.end() + int(length)) > len(data):
        return None
    return Reply(int(status[1]), headers, data[head_end.end() : end]) if status else None, end
