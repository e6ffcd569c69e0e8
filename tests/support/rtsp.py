"""A stand-in for a FLIR camera's RTSP server. Use it inside `loopback_only()`."""

import base64
import contextlib
import hashlib
import itertools
import re
import select
import socket
import struct
import threading
import time

import numpy as np

from heattrail_drivers.live.address import Address
from heattrail_drivers.live.drivers import driver_for

RAW_TYPE, SMALL_RAW_TYPE = 103, 104
PACKET_BYTES = 1400
PASSWORD, ENCODED_PASSWORD = "p@ss/w%rd!", "p%40ss%2Fw%25rd%21"


def flir_sdp(authority, size, fps=30, *, raw=True):
    """Shaped like a FLIR camera's: one media line, one control URL, and `t=now-`."""
    kinds = {96: ("MP4V-ES", 640, 480), 111: ("H264", 640, 480), 99: ("FCAM", 320, 240)}
    if raw:
        kinds |= {SMALL_RAW_TYPE: ("raw", 2, 1), RAW_TYPE: ("raw", *size)}
    lines = ["v=0", "o=- 0 0 IN IP4 127.0.0.1", "s=IR stream", "c=IN IP4 127.0.0.1", "t=now-"]
    lines += [f"m=video 0 RTP/AVP {' '.join(map(str, kinds))}"]
    lines += [f"a=control:rtsp://{authority}/sid=96&overlay=on", f"a=framerate:{fps:g}"]
    for number, (name, width, height) in kinds.items():
        lines += [f"a=rtpmap:{number} {name}/90000", f"a=framesize:{number} {width}-{height}"]
        if name in ("raw", "FCAM"):
            lines += [f"a=fmtp:{number} sampling=mono; width={width}; height={height}; depth=16"]
    return "\r\n".join([*lines, ""])


def raw_payloads(frame, *, dtype=">u2", packet_bytes=PACKET_BYTES, first_line=0):
    """RFC 4175: each payload is filled with as many pieces of lines as fit."""
    height, width = frame.shape
    data, payloads, pixel = frame.astype(dtype).tobytes(), [], 0
    while pixel < width * height:
        first, room, segments = pixel, packet_bytes - 2, []
        while room >= 8 and pixel < width * height:
            line, offset = divmod(pixel, width)
            count = min(width - offset, (room - 6) // 2)
            segments.append([2 * count, first_line + line, offset | 0x8000])
            pixel, room = pixel + count, room - 6 - 2 * count
        segments[-1][2] &= 0x7FFF
        headers = b"".join(struct.pack(">3H", *segment) for segment in segments)
        payloads.append(bytes(2) + headers + data[2 * first : 2 * pixel])
    return payloads


def rtp_packet(payload, number, stamp, *, marker=False, payload_type=RAW_TYPE):
    kind = marker << 7 | payload_type
    return struct.pack(">BBHII", 0x80, kind, number & 0xFFFF, stamp & 0xFFFFFFFF, 7) + payload


class _Packetised:
    """A frame as it goes into the connection. Only the numbers and the time stamp change."""

    def __init__(self, payloads, payload_type):
        packets = [
            rtp_packet(payload, 0, 0, marker=k == len(payloads), payload_type=payload_type)
            for k, payload in enumerate(payloads, 1)
        ]
        framed = b"".join(struct.pack(">cBH", b"$", 0, len(p)) + p for p in packets)
        self.data = np.frombuffer(framed, np.uint8).copy()
        self.bounds = np.cumsum([0] + [4 + len(packet) for packet in packets])

    def stamp(self, first_number, stamp):
        starts = self.bounds[:-1]
        numbers = first_number + np.arange(len(starts))
        self.data[starts + 6], self.data[starts + 7] = numbers >> 8 & 255, numbers & 255
        self.data[starts[:, None] + np.arange(8, 12)] = list((stamp % 2**32).to_bytes(4))

    def packets(self):
        return [self.data[a + 4 : b].tobytes() for a, b in itertools.pairwise(self.bounds)]


class StandIn(str):
    """Its flir:// URL, with the switches and records of the server behind it.

    answering: set to False, and it accepts connections and says nothing.
    sending: set to False, and frames stop while requests are still answered.
    requests: each request's (method, URL, headers).
    frames_sent: over all connections.
    reports: the RTCP packets that have come.
    nonce, password: what a Digest login has to use. An older nonce is called stale.
    """


@contextlib.contextmanager
def raw_camera(frames, fps=30.0, *, dtype=">u2", sdp=None, **behaviour):
    """Serves uint16 arrays, from the first for each viewer. `serving` lists the options."""
    size = frames[0].shape[::-1]
    payloads = [raw_payloads(frame, dtype=dtype) for frame in frames]
    sdp = sdp or (lambda authority: flir_sdp(authority, size, fps))
    with serving(payloads, fps, sdp, **behaviour) as camera:
        yield camera


@contextlib.contextmanager
def serving(payloads, fps, sdp, *, port=0, answering=True, payload_type=RAW_TYPE, **behaviour):
    """Leaving the block cuts every connection. `_Viewer` lists more options."""
    frames = [_Packetised(frame, payload_type) for frame in payloads]
    with socket.create_server(("127.0.0.1", port)) as listener:
        port = listener.getsockname()[1]
        camera = StandIn(f"flir://127.0.0.1:{port}")
        camera.port, camera.answering, camera.sending = port, answering, True
        camera.requests, camera.frames_sent, camera.reports = [], 0, []
        camera.nonce, camera.password = "n1", PASSWORD
        ended, viewers, lock = threading.Event(), [], threading.Lock()

        def accept():
            while not ended.is_set():
                if select.select([listener], [], [], 0.02)[0]:
                    connection = listener.accept()[0]
                    viewer = _Viewer(connection, camera, frames, lock, fps, sdp, **behaviour)
                    viewers.append(viewer)
                    viewer.start()

        acceptor = threading.Thread(target=accept, daemon=True)
        acceptor.start()
        try:
            yield camera
        finally:
            ended.set()
            acceptor.join()
            for viewer in viewers:
                with contextlib.suppress(OSError):
                    viewer.connection.shutdown(socket.SHUT_RDWR)
                viewer.join()


class _Viewer(threading.Thread):
    def __init__(
        self,
        connection,
        camera,
        frames,
        lock,
        fps,
        sdp,  # a function of HOST:PORT
        *,
        loop=True,  # otherwise it falls silent after the last frame
        speed=1.0,  # against the clock in the time stamps
        transports=("tcp", "udp"),
        login=None,  # "Basic" or "Digest", for admin and PASSWORD
        timeout_s=60,  # it hangs up on a viewer that is silent for longer
        tamper=None,  # (frame index, packets) -> the packets to send
        replies=None,  # method -> the bytes to answer with
        delays_s=None,  # method -> how long its answer takes
        stray=b"",  # sent after each interleaved packet
        says_stale=True,
    ):
        super().__init__(daemon=True)
        self.connection, self.camera, self.frames, self.lock = connection, camera, frames, lock
        self.fps, self.sdp, self.loop, self.speed = fps, sdp, loop, speed
        self.transports, self.login, self.timeout_s = transports, login, timeout_s
        self.tamper, self.replies = tamper, replies or {}
        self.delays_s, self.stray, self.says_stale = delays_s or {}, stray, says_stale
        self.udp_port = self.due_s = None
        self.known_ports = set()
        self.index, self.number = 0, 65_500  # the number and the time stamp both wrap early

    def run(self):
        self.udp, self.rtcp = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        for each in (self.udp, self.rtcp):
            each.bind(("127.0.0.1", 0))
        held, heard_s = b"", time.monotonic()
        with self.connection, self.udp, self.rtcp, contextlib.suppress(OSError):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while time.monotonic() - heard_s < self.timeout_s or not self.camera.answering:
                wait_s = 0.1 if self.due_s is None else max(self.due_s - time.monotonic(), 0)
                ready = select.select([self.connection, self.rtcp], [], [], wait_s)[0]
                if self.rtcp in ready:
                    self.camera.reports.append(self.rtcp.recv(2048))
                elif ready:
                    if not (data := self.connection.recv(4096)):
                        return
                    held, heard_s = self._take(held + data, heard_s)
                elif self.due_s is not None:
                    self.due_s += 1 / self.fps / self.speed
                    self._send_frame()

    def _take(self, held, heard_s):
        """What is left of the bytes, and when the last request came."""
        while True:
            if held.startswith(b"$"):
                if len(held) < (end := 4 + int.from_bytes(held[2:4])):
                    return held, heard_s
                assert held[1] == 1
                self.camera.reports.append(held[4:end])
                held = held[end:]
            elif b"\r\n\r\n" in held:
                request, held = held.split(b"\r\n\r\n", 1)
                heard_s = time.monotonic()
                self._answer(request.decode())
            else:
                return held, heard_s

    def _is_firewall_open(self):
        """As a router would, it lets datagrams out only to a port that has sent one."""
        while select.select([self.udp], [], [], 0)[0]:
            self.known_ports.add(self.udp.recvfrom(2048)[1][1])
        return self.udp_port in self.known_ports

    def _send_frame(self):
        index, self.index = self.index, self.index + 1
        if not self.loop and index >= len(self.frames):
            self.due_s = None
        if self.due_s is None or not (self.camera.sending and self.camera.answering):
            return
        frame = self.frames[index % len(self.frames)]
        with self.lock:
            frame.stamp(self.number, 2**32 - 5000 + round(index * 90_000 / self.fps))
            packets = frame.packets() if self.tamper or self.udp_port or self.stray else None
            framed = frame.data.tobytes()
        self.number += len(frame.bounds) - 1
        if self.tamper or self.stray:
            packets = self.tamper(index, packets) if self.tamper else packets
            framed = b"".join(
                struct.pack(">cBH", b"$", 0, len(p)) + p + self.stray for p in packets
            )
        if self.udp_port:
            for packet in packets if self._is_firewall_open() else ():
                self.udp.sendto(packet, ("127.0.0.1", self.udp_port))
        else:
            self.connection.sendall(framed)
        self.camera.frames_sent += 1

    def _answer(self, request):
        first, *lines = request.split("\r\n")
        method, url, _ = first.split(" ")
        headers = dict(line.split(": ", 1) for line in lines)
        self.camera.requests.append((method, url, headers))
        if not self.camera.answering:
            return
        time.sleep(self.delays_s.get(method, 0))
        given = headers.get("Authorization", "")
        is_stale = self.login == "Digest" and f'nonce="{self.camera.nonce}"' not in given
        is_right = self._is_let_in(method, url, given)
        if is_right and not is_stale:
            if method in self.replies:
                self.connection.sendall(self.replies[method])
                return
            status, fields, body = self._respond(method, headers)
        else:
            challenge = f'{self.login} realm="ir", nonce="{self.camera.nonce}", qop="auth,auth-int"'
            challenge += ", stale=TRUE" * (is_right and self.says_stale)
            status, fields, body = 401, {"WWW-Authenticate": challenge}, ""
        fields |= {"CSeq": headers["CSeq"], "Content-Length": len(body.encode())}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.connection.sendall(f"RTSP/1.0 {status} Reason\r\n{head}\r\n{body}".encode())

    def _respond(self, method, headers):
        if method == "OPTIONS":
            return 200, {"Public": "DESCRIBE, SETUP, PLAY, GET_PARAMETER, TEARDOWN"}, ""
        if method == "DESCRIBE":
            return 200, {}, self.sdp(f"127.0.0.1:{self.camera.port}")
        if method == "SETUP":
            ports = re.search(r"client_port=(\d*[02468])-", headers["Transport"])
            if ("udp" if ports else "tcp") not in self.transports:
                return 461, {}, ""
            self.udp_port = ports and int(ports[1])
            session = f"s1;timeout={self.timeout_s}"
            own = f";server_port={self.udp.getsockname()[1]}-{self.rtcp.getsockname()[1]}"
            return (
                200,
                {"Session": session, "Transport": headers["Transport"] + own * bool(ports)},
                "",
            )
        if headers.get("Session") != "s1":
            return 454, {}, ""
        if method == "PLAY" and "Range" not in headers:  # as Parrot's server does
            return 400, {}, ""
        if method in ("PLAY", "TEARDOWN"):
            self.due_s = time.monotonic() if method == "PLAY" else None
        return 200, {}, ""

    def _is_let_in(self, method, url, given):
        if self.login != "Digest":
            wanted = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
            return self.login is None or given == wanted
        fields = dict(re.findall(r'(\w+)="?([^",]*)', given))
        salt = f"{fields.get('nonce')}:{fields.get('nc')}:{fields.get('cnonce')}:auth"
        wanted = _md5(
            f"{_md5(f'admin:ir:{self.camera.password}')}:{salt}:{_md5(f'{method}:{url}')}"
        )
        return fields.get("response") == wanted


def _md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def opened(url):
    address = Address.parse(url)
    return contextlib.closing(driver_for(address).open_camera(address))


def probed(url):
    address = Address.parse(url)
    return driver_for(address).probe(address)


def grabs(camera, count):
    taken = [camera.grab(5.0) for _ in range(count)]
    assert all(taken)
    return taken
