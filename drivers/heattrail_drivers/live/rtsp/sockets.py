"""The sockets to one server. Nothing here is ever given a second address."""

from __future__ import annotations

import selectors
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.rtsp.messages import Garbled, MessageSplitter, Reply

RTSP_PORT = 554
_READ_BYTES = 1 << 18
_DATAGRAM_BYTES = 1 << 16
_DATAGRAMS_AT_ONCE = 512  # then the connection gets its turn
_UDP_BUFFER_BYTES = 8 << 20  # a raw frame comes in one burst
_PORT_TRIES = 64
_EMPTY_RTP, _EMPTY_REPORT = b"\x80" + bytes(11), b"\x80\xc9\0\1" + bytes(4)


class RtspSockets:
    def __init__(self, address: Address, timeout_s: float) -> None:
        self._name = address.name
        if not address.host:
            raise InputError(f"The URL names no camera. Give {address.scheme}://HOST.")
        try:
            self._tcp = socket.create_connection(
                (address.host, address.port or RTSP_PORT), timeout_s
            )
        except UnicodeError:
            raise InputError(f"{self._name} is no host name. Check its spelling.") from None
        except OSError as error:
            raise self._down(f"cannot be reached ({error.strerror or 'no answer'})") from None
        self._splitter = MessageSplitter()
        self._udp: list[socket.socket] = []  # for RTP and RTCP
        self._peer = ""
        self._rtcp_port = 0  # the server's
        self._channel = 0  # of RTP within the connection; RTCP has the next
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._tcp, selectors.EVENT_READ)

    def send(self, message: bytes) -> None:
        with self._failing():
            self._tcp.sendall(message)

    def use_channel(self, channel: int) -> None:
        self._channel = channel
        self._splitter.channels |= {channel, channel + 1}

    def open_firewall(self, rtp_port: int, rtcp_port: int) -> None:
        """A router lets a server's datagrams in only once some have gone out to it."""
        if self._udp:
            self._rtcp_port = rtcp_port
            self._send_datagram(self._udp[0], _EMPTY_RTP, rtp_port)
            self._send_datagram(self._udp[1], _EMPTY_REPORT, rtcp_port)

    def send_rtcp(self, packet: bytes) -> None:
        if self._udp:
            self._send_datagram(self._udp[1], packet, self._rtcp_port)
        else:
            self.send(struct.pack(">cBH", b"$", (self._channel + 1) & 0xFF, len(packet)) + packet)

    def stop_listening(self) -> None:
        if self._udp:
            self._selector.unregister(self._udp[0])
        while self._udp:
            self._udp.pop().close()

    def receive(self, timeout_s: float) -> tuple[list[Reply], list[bytes]]:
        """The replies and RTP packets that have come, after a wait for the first."""
        replies, packets = list[Reply](), list[bytes]()
        with self._failing():
            ready = [key.fileobj for key, _ in self._selector.select(max(timeout_s, 0))]
            if self._udp and self._udp[0] in ready:
                packets = self._datagrams()
            if self._tcp in ready:
                if data := self._tcp.recv(_READ_BYTES):
                    replies, framed = self._splitter.feed(data)
                    packets += [packet for channel, packet in framed if channel == self._channel]
                elif not packets:
                    raise self._down("closed the connection")
        return replies, packets

    def listen(self) -> int:
        """Opens an even UDP port and the next, on the interface that faces the server."""
        with self._failing():
            self._peer = self._tcp.getpeername()[0]
            host, _, *scope = self._tcp.getsockname()
            for _ in range(_PORT_TRIES):
                self._udp = [socket.socket(self._tcp.family, socket.SOCK_DGRAM) for _ in "ab"]
                self._udp[0].bind((host, 0, *scope))
                port: int = self._udp[0].getsockname()[1]
                with suppress(OSError):
                    self._udp[1].bind((host, port ^ 1, *scope))
                    break
                for unpaired in self._udp:
                    unpaired.close()
            if port & 1:
                self._udp.reverse()
            self._udp[0].setblocking(False)
            with suppress(OSError):  # Linux caps the size, and others refuse it
                self._udp[0].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
            self._selector.register(self._udp[0], selectors.EVENT_READ)
        return port & ~1

    def close(self) -> None:
        self._selector.close()
        for each in (self._tcp, *self._udp):
            with suppress(OSError):
                each.close()

    def _send_datagram(self, through: socket.socket, packet: bytes, port: int) -> None:
        if 1 < port < 1 << 16:  # 0 and 1 mean that the server names none
            with suppress(OSError):
                host, _, *scope = self._tcp.getpeername()
                through.sendto(packet, (host, port, *scope))

    def _datagrams(self) -> list[bytes]:
        packets = []
        with suppress(BlockingIOError):
            for _ in range(_DATAGRAMS_AT_ONCE):
                packet, sender = self._udp[0].recvfrom(_DATAGRAM_BYTES)
                if sender[0] == self._peer:
                    packets.append(packet)
        return packets

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._down(f"was cut off ({error.strerror or 'no answer'})") from None
        except Garbled as error:
            raise CameraDown(f"{self._name} cannot be read: {error}. Check the port.") from None

    def _down(self, what: str) -> CameraDown:
        return CameraDown(f"{self._name} {what}. Check its power, cable and address.")
