"""One video stream of an RTSP server, from its description to its frames' packets."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.rtsp.client import RtspClient
from heattrail_drivers.live.rtsp.messages import Reply
from heattrail_drivers.live.rtsp.rtp import FrameAssembler, RtpFrame
from heattrail_drivers.live.rtsp.sdp import Format, SessionDescription, parse_sdp

TRANSPORTS = ("tcp", "udp")
_UNSUPPORTED_TRANSPORT, _SESSION_GONE = 461, 454
_KEEP_ALIVE_S = 10.0  # RFC 2326 gives a session 60 s, but FLIR streams have died after 38 s
_FIRST_REPORT_S, _REPORT_EVERY_S = 1.0, 5.0  # some servers end a session that sends no RTCP
_UDP_PATIENCE = 16  # packets; a local network seldom moves one further
_MAX_OTHER_PACKETS = 100  # before the first of the format that was asked for
_GATHER_S = 0.002  # waking for each packet costs more than reading it
# FLIR's cameras list all their formats under one control URL, which names the first.
_FLIR_CHOICE = re.compile(r"(?<=/sid=)([0-9]+)(&overlay=\w+)?")


class RtspSession:
    def __init__(self, address: Address, query: str = "") -> None:
        self.name = address.name
        self._client = client = RtspClient(address, query)
        try:
            options = client.ask("OPTIONS", client.url)
            self._reply = client.describe()
        except BaseException:
            self.close()
            raise
        self._methods = re.findall(r"[A-Z_]+", options.header("public"))
        self._server = self._reply.header("server") or options.header("server")
        self._sdp = self._reply.body.decode(errors="replace")
        self.description = parse_sdp(self._sdp)
        base = self._reply.header("content-base") or self._reply.header("content-location")
        self._base = client.resolve(client.url, base)
        self._url = client.control_url(self._base, self.description.control)
        if "://" in self.description.control:
            self._base = self._url
        self._ping = "GET_PARAMETER" if "GET_PARAMETER" in self._methods else "OPTIONS"
        self._ping_every_s, self._ping_at_s = _KEEP_ALIVE_S, 0.0
        self._ping_refused = False
        self._units = deque[RtpFrame]()

    def report(self, choose: Callable[[SessionDescription], Format]) -> dict[str, Any]:
        shown = self._client.login.scrubbed
        report: dict[str, Any] = {
            "server": shown(self._server) or None,
            "methods": [shown(method) for method in self._methods],
            "formats": [str(form) for form in self.description.formats],
            "sdp": [shown(line) for line in self._sdp.splitlines()],
        }
        try:
            return report | {"chosen": str(choose(self.description))}
        except InputError as error:
            return report | {"problem": str(error)}

    def play(self, form: Format, first_transport: str, max_frame_bytes: int) -> None:
        client = self._client
        url = client.control_url(self._base, form.control)
        offered = {str(each.payload_type) for each in self.description.formats}
        is_flirs = (named := _FLIR_CHOICE.search(url)) and named[1] in offered
        url = _FLIR_CHOICE.sub(str(form.payload_type), url) if is_flirs else url
        for transport in sorted(TRANSPORTS, key=lambda name: name != first_transport):
            reply = client.ask("SETUP", url, {"Transport": self._offer(transport)})
            if reply.status != _UNSUPPORTED_TRANSPORT:
                break
        client.session = client.granted("SETUP", reply).header("session").partition(";")[0].strip()
        if timeout := re.search(r"timeout *= *([1-9][0-9]{0,5})", reply.header("session")):
            self._ping_every_s = min(int(timeout[1]) / 3, _KEEP_ALIVE_S)
        if channel := re.search(r"interleaved=([0-9]{1,3})", reply.header("transport")):
            client.sockets.use_channel(int(channel[1]))
        if ports := re.search(
            r"server_port=([0-9]{1,5})(?:-([0-9]{1,5}))?", reply.header("transport")
        ):
            client.sockets.open_firewall(int(ports[1]), int(ports[2] or int(ports[1]) + 1))
        if is_flirs and self.description.control in ("", "*"):
            self._url = url
        client.granted("PLAY", client.ask("PLAY", self._url, {"Range": "npt=0-"}))
        self._report_at_s = time.monotonic() + _FIRST_REPORT_S
        self._ping_at_s = time.monotonic() + self._ping_every_s
        patience = _UDP_PATIENCE if transport == "udp" else 0
        self._form = form
        self._assembler = FrameAssembler(
            form.payload_type, form.clock_hz, max_frame_bytes, patience
        )
        self._units += self._assembler.feed(list(client.early_packets))
        client.early_packets.clear()

    def next_unit(self, deadline_s: float) -> RtpFrame | None:
        """`deadline_s` is on the monotonic clock. These calls also keep the session alive."""
        while not self._units:
            if (now_s := time.monotonic()) >= self._ping_at_s:
                self._ping_at_s = now_s + self._ping_every_s
                self._client.send(self._ping, self._url)
            if now_s >= self._report_at_s:
                self._report_at_s = now_s + _REPORT_EVERY_S
                self._client.sockets.send_rtcp(self._assembler.receiver_report())
            wake_s = min(deadline_s, self._ping_at_s, self._report_at_s)
            replies, packets = self._client.sockets.receive(wake_s - now_s)
            for reply in replies:
                self._read_ping_reply(reply)
            self._units += self._assembler.feed(packets)
            self._check_format()
            if not self._units and time.monotonic() >= deadline_s:
                return None
            if not self._units and len(packets) < _UDP_PATIENCE:
                time.sleep(_GATHER_S)
        return self._units.popleft()

    def ignore_markers(self) -> None:
        """For a sender that marks the end of every slice or packet as that of a frame."""
        self._assembler.heeds_markers = False

    def close(self) -> None:
        if self._client.session:
            with suppress(CameraDown):
                self._client.send("TEARDOWN", self._url)
            self._client.session = ""
        self._client.sockets.close()

    def _offer(self, transport: str) -> str:
        if transport == "tcp":
            self._client.sockets.stop_listening()
            return "RTP/AVP/TCP;unicast;interleaved=0-1"
        port = self._client.sockets.listen()
        return f"RTP/AVP;unicast;client_port={port}-{port + 1}"

    def _read_ping_reply(self, reply: Reply) -> None:
        if reply.status == _SESSION_GONE:
            raise CameraDown(f"{self.name} has ended the session. Open it again.")
        login = self._client.login
        if reply.status < 400:
            login.has_worked = login.was_asked_for
        elif reply.status != 401:
            self._ping = "OPTIONS"
        elif not login.accept(reply.values("www-authenticate")):
            login.give_up()  # the password has changed; the session may well live on
            self._ping = "OPTIONS"
        if reply.status >= 400 and not self._ping_refused:
            self._ping_at_s = 0.0
        self._ping_refused = reply.status >= 400

    def _check_format(self) -> None:
        if not self._assembler.own_packets and self._assembler.other_packets > _MAX_OTHER_PACKETS:
            raise InputError(
                f"{self.name} was asked for {self._form} and sends another format. "
                "Give that stream's own path in the URL; `heattrail probe` shows the offer."
            )
