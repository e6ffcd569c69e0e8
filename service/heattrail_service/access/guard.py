"""Refuses foreign hosts and origins, and requests without the token, before any route runs."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from heattrail_service.access.forwarding import Forwarding
from heattrail_service.access.settings import AccessSettings, is_loopback
from heattrail_service.access.tokens import Session, Tokens

_PROBES = ("/healthz", "/readyz")
# The console's own files hold no data, and are its sign-in page.
_PAGE, _PAGE_FILES = ("", "/"), "/console/"
_SESSION = "/api/v1/session"
_EVIDENCE = re.compile(r"/api/v1/events/([0-9]+)/(?:snapshot\.jpg|clip\.mp4)$")
_POLICY_VIOLATION = 1008


def protect(app: Starlette, settings: AccessSettings, tokens: Tokens) -> None:
    """Call it after adding any other middleware, since a request meets the last one first."""
    app.state.tokens = tokens
    app.add_middleware(Guard, tokens=tokens, allowed_hosts=settings.allowed_hosts)
    app.add_middleware(Forwarding, settings=settings)


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _page_for_link(connection: HTTPConnection) -> str | None:
    """Whoever follows a table's link to a snapshot or clip can sign in there, and then sees it."""
    link = _EVIDENCE.search(connection.scope["path"])
    if link is None or "text/html" not in connection.headers.get("accept", ""):
        return None
    return f"../../../../#/events?event={link[1]}"  # relative, for a proxy's sub-path


class Guard:
    """Leaves `request.state.role` for the routes: None for a stranger."""

    def __init__(self, app: ASGIApp, tokens: Tokens, allowed_hosts: Iterable[str]) -> None:
        self._app, self._tokens = app, tokens
        self._allowed_hosts = {_host_name(host) or host for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        refusal = self._refusal(connection)
        if refusal is None and (session := self._tokens.session(connection)):
            await self._serve_while_signed_in(session, scope, receive, send)
        elif refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before the handshake, this answers 403
        elif refusal[0] == 401 and (page := _page_for_link(connection)):
            await RedirectResponse(page, 303)(scope, receive, send)
        else:
            status, detail = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, headers)(scope, receive, send)

    async def _serve_while_signed_in(
        self, session: Session, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Signing out also ends the replies that would go on for ever: WebSockets and MJPEG."""

        def end() -> None:
            lifetime.reschedule(0)

        async def watch_and_send(message: Message) -> None:
            content_type = dict(message.get("headers") or ()).get(b"content-type", b"")
            if message["type"] == "websocket.accept" or b"x-mixed-replace" in content_type:
                session.on_end.add(end)
            await send(message)

        try:
            async with asyncio.timeout(None) as lifetime:
                await self._app(scope, receive, watch_and_send)
        except TimeoutError:
            if not lifetime.expired():
                raise
            closing = {
                "type": "websocket.close",
                "code": _POLICY_VIOLATION,
                "reason": "Signed out.",
            }
            with contextlib.suppress(OSError, RuntimeError):  # the client has hung up already
                await send({"type": "http.response.body"} if scope["type"] == "http" else closing)
        finally:
            session.on_end.discard(end)

    def _refusal(self, connection: HTTPConnection) -> tuple[int, str] | None:
        scope, foreign = connection.scope, self._why_foreign(connection)
        role = connection.state.role = None if foreign else self._tokens.role(connection)
        path = scope["path"].removeprefix(scope["root_path"])
        is_http = scope["type"] == "http"
        is_read = is_http and scope["method"] in ("GET", "HEAD")
        if is_read and path in _PROBES:  # they name a pod by its address, or a balancer
            return None
        if foreign:
            return 403, foreign
        if is_read and (path in _PAGE or path.startswith(_PAGE_FILES)):
            return None
        if role is None:
            return 401, (
                "Send the service's token as 'Authorization: Bearer TOKEN'. Unless one was set, "
                "it is in the file 'token' in the data folder."
            )
        if role == "viewer" and is_http and not is_read and path != _SESSION:
            return 403, "This token is read-only. Use the service's main token to change things."
        return None

    def _why_foreign(self, connection: HTTPConnection) -> str | None:
        # A name that we do not know may be a web site's, pointed here to read the replies.
        host = connection.headers.get("host", "").lower()
        name, local_address = _host_name(host), connection.scope["server"][0]
        is_local = is_loopback(name) or name == local_address.removeprefix("::ffff:")
        if not (is_local or name in self._allowed_hosts):
            return f"The Host {name!r} is not this service's. Add it with --allowed-host."
        origin = connection.headers.get("origin")
        if origin is not None and not self._is_own(origin.lower(), host):
            return "Pages from another Origin may not use this service."
        return None

    def _is_own(self, origin: str, host: str) -> bool:
        authority = origin.partition("://")[2]
        # A proxy may put its own Host in place of the one that the browser used.
        behind_proxy = _host_name(authority) in self._allowed_hosts - {_host_name(host)}
        return authority == host or behind_proxy
