"""RTP packets (RFC 3550), put in order and gathered into one unit for each frame."""

from __future__ import annotations

import secrets
import struct
from dataclasses import dataclass, field

_HEADER = struct.Struct(">BBHII")
_PLAIN = 0x80  # version 2, with no padding, extension or contributing source
_MAX_LATE = 100  # RFC 3550's MAX_MISORDER: a number further back starts a new sequence
_PACKET_COST_BYTES = 64  # so that empty packets fill a unit too


@dataclass(slots=True)
class RtpFrame:
    """The payloads that share a time stamp, up to a marker."""

    clock_s: float
    lost_before: int  # packets, which were the unit's own first ones or earlier frames
    broken: bool = False  # a packet is missing after its first, or it grew too large
    payloads: list[bytes] = field(default_factory=list)


class FrameAssembler:
    def __init__(self, payload_type: int, clock_hz: int, max_bytes: int, patience: int) -> None:
        """A missing packet is waited for until `patience` later ones have come."""
        self._payload_type, self._clock_hz = payload_type, clock_hz
        self._max_bytes, self._patience = max_bytes, patience
        self.own_packets = self.other_packets = 0
        self.heeds_markers = True  # else a unit ends only when the next begins
        self._sender: int | None = None
        self._expected = self._lost = self._ticks = self._unit_bytes = 0
        self._stamp: int | None = None
        self._early: dict[int, tuple[int, int, bytes | None]] = {}
        self._unit: RtpFrame | None = None
        self._done: list[RtpFrame] = []
        self._receiver = secrets.randbits(32)
        self._highest = self._missed = 0  # of this sender's numbers; the first goes on past 16 bits
        self._reported = (0, 0)  # both, at the last report

    def feed(self, packets: list[bytes]) -> list[RtpFrame]:
        for packet in packets:
            if len(packet) < _HEADER.size:
                continue
            flags, kind, number, stamp, sender = _HEADER.unpack_from(packet)
            if kind & 0x7F == self._payload_type:
                self.own_packets += 1
                payload = packet[_HEADER.size :] if flags == _PLAIN else _payload(packet)
                if payload is None:
                    continue
            else:
                self.other_packets += 1
                if sender != self._sender:
                    continue
                payload = None  # it still takes a number in the sender's sequence
            if sender != self._sender:
                self._lost += self._sender is not None
                self._sender, self._expected, self._early = sender, number, {}
                self._highest, self._missed, self._reported = number - 1, 0, (number - 1, 0)
            if number == self._expected and not self._early:
                self._take(kind, stamp, payload)
            else:
                self._reorder(number, (kind, stamp, payload))
        done, self._done = self._done, []
        return done

    def receiver_report(self) -> bytes:
        """An RTCP report of the losses so far, and the name that must go with it.

        Jitter and round-trip time are not measured, and go as 0.
        """
        block = b""
        if self._sender is not None:
            due, missed = self._highest - self._reported[0], self._missed - self._reported[1]
            self._reported = self._highest, self._missed
            losses = min(256 * missed // max(due, 1), 255) << 24 | min(self._missed, 0x7FFFFF)
            block = struct.pack(">III12x", self._sender, losses, self._highest & 0xFFFFFFFF)
        head = struct.pack(">BBHI", _PLAIN | bool(block), 201, 1 + len(block) // 4, self._receiver)
        name = struct.pack(">BBHIBB10s", _PLAIN | 1, 202, 4, self._receiver, 1, 9, b"heattrail")
        return head + block + name

    def _reorder(self, number: int, packet: tuple[int, int, bytes | None]) -> None:
        if 0 < (self._expected - number) & 0xFFFF <= _MAX_LATE:
            return
        self._early[number] = packet
        if len(self._early) > self._patience:
            missing = min((early - self._expected) & 0xFFFF for early in self._early)
            lost = missing if missing < 0x8000 else 1
            self._lost, self._missed = self._lost + lost, self._missed + lost
            self._expected = (self._expected + missing) & 0xFFFF
        while self._expected in self._early:
            self._take(*self._early.pop(self._expected))

    def _take(self, kind: int, stamp: int, payload: bytes | None) -> None:
        self._highest += (self._expected - self._highest) & 0xFFFF
        self._expected = (self._expected + 1) & 0xFFFF
        if payload is None:
            return
        unit = self._unit
        if unit is not None and self._lost:
            unit.broken = True
        if unit is None or stamp != self._stamp:
            unit = self._begin(stamp)
        self._lost = 0
        self._unit_bytes += len(payload) + _PACKET_COST_BYTES
        if self._unit_bytes > self._max_bytes:
            unit.broken = True
        else:
            unit.payloads.append(payload)
        if kind & 0x80 and self.heeds_markers:
            self._done.append(unit)
            self._unit = None

    def _begin(self, stamp: int) -> RtpFrame:
        if self._unit is not None:
            self._done.append(self._unit)
        if self._stamp is not None:
            # The shorter way round: the stamp wraps at 32 bits, and B-frames step back.
            self._ticks += (stamp - self._stamp + (1 << 31)) % (1 << 32) - (1 << 31)
        self._stamp, self._unit_bytes = stamp, 0
        self._unit = RtpFrame(self._ticks / self._clock_hz, self._lost)
        return self._unit


def _payload(packet: bytes) -> bytes | None:
    """None if the packet is malformed."""
    flags = packet[0]
    start = _HEADER.size + 4 * (flags & 0x0F)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    end = len(packet) - (packet[-1] if flags & 0x20 else 0)
    return packet[start:end] if flags >> 6 == 2 and start <= end else None
