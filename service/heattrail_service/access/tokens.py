"""What a request's token, or the console's session, allows."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import hmac
import logging
import secrets
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from starlette.requests import HTTPConnection

from heattrail_service.access.settings import AccessSettings, is_loopback

log = logging.getLogger(__name__)

SESSION_S = 30 * 24 * 3600
MAX_SESSIONS = 1000  # for each role, so that viewers cannot push an operator out
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip")

Role = Literal["operator", "viewer"]


def cookie_name(connection: HTTPConnection) -> str:
    """Browsers share cookies between a host's ports, so each service needs a name of its own."""
    place = connection.headers.get("host"), connection.scope["root_path"]
    text = repr((*place, connection.scope["server"][1]))
    return f"heattrail_{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@dataclass(slots=True)
class Session:
    """Its file is empty, so that a full disk still lets it begin and end."""

    role: str
    file: Path
    started_s: float
    on_end: set[Callable[[], None]] = field(default_factory=set)


class Tokens:
    def __init__(self, tokens: dict[Role, str], folder: Path, *, trusts_local: bool) -> None:
        self._tokens, self._folder, self._trusts_local = tokens, folder, trusts_local
        self._sessions = {
            file.name: Session(file.name.partition("-")[0], file, file.stat().st_mtime)
            for file in folder.glob("*-*")
        }

    @classmethod
    def in_force(cls, settings: AccessSettings, data_folder: Path) -> Self:
        """Without a given token, one is made and kept: a proxy can appear at any time."""
        tokens: dict[Role, str] = {}
        if settings.viewer_token is not None:
            tokens["viewer"] = settings.viewer_token.get_secret_value()
        if settings.token is not None:
            tokens["operator"] = settings.token.get_secret_value()
        else:
            tokens["operator"] = _kept_token(data_folder / "token")
            if not settings.is_local_only:
                log.info("Clients need the token in %s", data_folder / "token")
        return cls(tokens, data_folder / "sessions", trusts_local=settings.is_local_only)

    def are_needed(self, connection: HTTPConnection) -> bool:
        return not self._trusts_local or _is_from_elsewhere(connection)

    def role(self, connection: HTTPConnection) -> str | None:
        """A `Role`, or None for a stranger."""
        if not self.are_needed(connection):
            return "operator"
        if _bearer(connection) is not None:
            return self._bearer_role(connection)
        session = self.session(connection)
        return session.role if session else None

    def session(self, connection: HTTPConnection) -> Session | None:
        cookie = connection.cookies.get(cookie_name(connection), "")
        for role in self._tokens:
            session = self._sessions.get(self._session_name(role, cookie))
            if session and time.time() - session.started_s < SESSION_S:
                return session
        return None

    async def sign_in(self, connection: HTTPConnection) -> str | None:
        """A new cookie, for a token only: a stolen cookie must not breed one that outlives it."""
        if (role := self._bearer_role(connection)) is None:
            return None
        await self.sign_out(connection)
        others = [session for session in self._sessions.values() if session.role == role]
        for session in sorted(others, key=lambda s: -s.started_s)[MAX_SESSIONS - 1 :]:
            await self._end(session)
        cookie = secrets.token_urlsafe(32)
        file = self._folder / self._session_name(role, cookie)
        with contextlib.suppress(OSError):  # the session then lasts until the service stops
            await asyncio.to_thread(self._folder.mkdir, mode=0o700, exist_ok=True)
            await asyncio.to_thread(file.touch)
        self._sessions[file.name] = Session(role, file, time.time())
        return cookie

    async def sign_out(self, connection: HTTPConnection) -> None:
        if session := self.session(connection):
            await self._end(session)

    async def _end(self, session: Session) -> None:
        self._sessions.pop(session.file.name, None)
        while session.on_end:
            session.on_end.pop()()
        try:
            await asyncio.to_thread(session.file.unlink, missing_ok=True)
        except OSError as error:
            log.error("Delete %s, or a restart revives it: %s.", session.file, error.strerror)

    def _bearer_role(self, connection: HTTPConnection) -> Role | None:
        given = (_bearer(connection) or "").encode("latin-1", "replace")
        for role, token in self._tokens.items():
            if hmac.compare_digest(given, token.encode()):
                return role
        return None

    def _session_name(self, role: Role, cookie: str) -> str:
        """It gives away no cookie, and fits none once the token has changed."""
        key, text = self._tokens[role].encode(), cookie.encode(errors="replace")
        return f"{role}-{hmac.new(key, text, 'sha256').hexdigest()}"


def _bearer(connection: HTTPConnection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _is_from_elsewhere(connection: HTTPConnection) -> bool:
    """A bare `proxy_pass` in nginx adds no header, and shows only by speaking HTTP/1.0.

    With the usual lines for WebSockets, it asks every request to upgrade to nothing.
    """
    headers = connection.headers
    return (
        any(name.startswith(_PROXY_HEADERS) for name in headers)
        or (headers.get("connection", "").lower() == "upgrade" and "upgrade" not in headers)
        or connection.scope.get("http_version") == "1.0"
        or not (connection.client and is_loopback(connection.client.host))
    )


def _kept_token(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError, UnicodeDecodeError):
        if token := path.read_text().strip():
            return token
    token = secrets.token_urlsafe(32)
    try:
        with tempfile.TemporaryDirectory(prefix=".heattrail-", dir=path.parent) as drafts:
            draft = Path(drafts) / path.name
            draft.touch(mode=0o600)
            draft.write_text(token + "\n")
            draft.replace(path)
    except OSError as error:  # a full disk must not keep the alarms from starting
        log.error("Cannot write %s: %s. Set HEATTRAIL_TOKEN.", path, error.strerror)
    return token
