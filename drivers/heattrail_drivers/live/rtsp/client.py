"""Requests to an RTSP server (RFC 2326), all over one connection."""

from __future__ import annotations

import re
import time
from collections import deque

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown, LoginRefused
from heattrail_drivers.live.rtsp.login import Login, in_request
from heattrail_drivers.live.rtsp.messages import Reply
from heattrail_drivers.live.rtsp.sockets import RTSP_PORT, RtspSockets

_GREETING_S = 6.0  # to connect, and for the first answer
_ANSWER_S = 10.0  # for each later one: a camera may start its encoder first
_OPEN_S = 30.0  # for everything from connecting to playing
_MAX_REDIRECTS = 3
_LOGIN_TRIES = 3  # without a login, with one, and after a stale nonce
_MAX_EARLY_PACKETS = 512
_ABSOLUTE = re.compile(r"(\w{1,16})://([^/?]*)(.*)", re.S)
_REMEDIES = {
    400: "Check the URL's path.",
    403: "Close its other viewers, and check that this user may watch.",
    404: "Check the URL's path, and that the stream is on.",
    453: "Close its other viewers.",
    461: "It takes neither TCP nor UDP; switch unicast on.",
    503: "Close its other viewers.",
}


class RtspClient:
    def __init__(self, address: Address, query: str) -> None:
        self.name, self.login = address.name, Login(address)
        self._address = address
        self._origin = f"rtsp://{address.authority}"
        self.url = self._origin + in_request((address.path or "/") + (query and f"?{query}"))
        self.session = ""
        self.early_packets = deque[bytes](maxlen=_MAX_EARLY_PACKETS)  # came with a reply
        self._sequence = 0
        self._was_let_in = False  # after which a 403 is about something else
        self._deadline_s = time.monotonic() + _OPEN_S
        self.sockets = RtspSockets(address, _GREETING_S)

    def describe(self) -> Reply:
        for _ in range(_MAX_REDIRECTS):
            reply = self.ask("DESCRIBE", self.url, {"Accept": "application/sdp"})
            if not (300 <= reply.status < 400 and (target := reply.header("location"))):
                break
            place = _ABSOLUTE.match(target)
            if place and not self._is_ours(place[1], place[2]):
                raise InputError(
                    f"{self.name} redirects to {self.login.scrubbed(target)[:200]}, which is not "
                    "followed. If you trust that address, give it as the source."
                )
            self.url = self.resolve(self.url, target)
        return self.granted("DESCRIBE", reply)

    def resolve(self, base: str, reference: str) -> str:
        """Always on this server: behind a router, a camera names an address that is not ours."""
        if reference in ("", "*"):
            return base
        if absolute := _ABSOLUTE.match(reference):
            return self._origin + in_request(absolute[3])
        if reference.startswith("/"):
            return self._origin + in_request(reference)
        return self.control_url(base, reference)

    def control_url(self, base: str, control: str) -> str:
        """Servers expect a relative one appended as it is, even behind a query."""
        if control in ("", "*") or _ABSOLUTE.match(control):
            return self.resolve(base, control)
        is_joined = control.startswith(("?", "/")) or base.endswith("/")
        return base + ("" if is_joined else "/") + in_request(control)

    def send(self, method: str, url: str, headers: dict[str, str] | None = None) -> None:
        self._sequence += 1
        fields = {"CSeq": str(self._sequence), "User-Agent": "heattrail", **(headers or {})}
        fields |= {"Session": self.session} if self.session else {}
        fields |= self.login.headers(method, url)
        lines = [f"{method} {url} RTSP/1.0", *(f"{k}: {v}" for k, v in fields.items()), "", ""]
        self.sockets.send("\r\n".join(re.sub(r"[\r\n]", "", line) for line in lines).encode())

    def ask(self, method: str, url: str, headers: dict[str, str] | None = None) -> Reply:
        """A refused login is never sent again: cameras lock an address out after a few."""
        for attempt in range(_LOGIN_TRIES):
            self.send(method, url, headers)
            reply = self._reply(method)
            if reply.status != 401:
                self.login.has_worked |= attempt > 0 and reply.status < 400
                self._was_let_in |= self.login.has_worked
                break
            if not self.login.accept(reply.values("www-authenticate")):
                break
        is_forbidden = reply.status == 403 and method != "OPTIONS" and not self._was_let_in
        if (reply.status == 401 or is_forbidden) and self.login.was_asked_for:
            raise LoginRefused.by(self.name, is_forbidden=is_forbidden)
        return reply

    def granted(self, method: str, reply: Reply) -> Reply:
        is_forbidden = reply.status == 403 and method == "DESCRIBE" and not self._was_let_in
        if reply.status == 401 or is_forbidden:
            if self._address.user is None and self._address.secrets:
                raise LoginRefused.by(self.name, is_forbidden=is_forbidden)
            if self._address.user is None:
                form = f"{self._address.scheme}://USER:PASSWORD@{self._address.authority}"
                raise InputError(f"{self.name} wants a login. Give {form}.")
            raise LoginRefused(f"{self.name} refuses the login. Allow it Digest or Basic.")
        if not 200 <= reply.status < 300:
            remedy = _REMEDIES.get(reply.status, "Run `heattrail probe` on it.")
            raise CameraDown(f"{self.name} answers {method} with status {reply.status}. {remedy}")
        return reply

    def _reply(self, method: str) -> Reply:
        patience_s = _ANSWER_S if self._sequence > 1 else _GREETING_S
        deadline_s = min(time.monotonic() + patience_s, self._deadline_s)
        while (left_s := deadline_s - time.monotonic()) > 0:
            replies, packets = self.sockets.receive(left_s)
            self.early_packets += packets
            for reply in replies:
                if reply.header("cseq") in ("", str(self._sequence)):
                    return reply
        raise CameraDown(f"{self.name} does not answer {method}. Restart it, or check the port.")

    def _is_ours(self, scheme: str, authority: str) -> bool:
        given, ours = (
            place.lower().removesuffix(f":{RTSP_PORT}")
            for place in (authority, self._address.authority)
        )
        return scheme.lower() == "rtsp" and given == ours
