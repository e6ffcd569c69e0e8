"""The HTTP server's connections: their encryption, their number and their patience."""

from __future__ import annotations

import asyncio
import ssl
from http import HTTPStatus

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from heattrail import InputError
from heattrail_service.access.settings import MAX_CONNECTIONS, AccessSettings
from heattrail_service.api.bodies import is_upload
from heattrail_service.formats.messages import dumps

REQUEST_S = 10  # for a whole request to arrive; real ones are a few kilobytes
UPLOAD_SILENCE_S = 30  # an upload may take as long as it keeps coming
MAX_WEBSOCKET_MESSAGE_BYTES = 4096  # clients have nothing to say


def tls_context(settings: AccessSettings) -> ssl.SSLContext | None:
    if settings.tls_cert_file is None:
        return None
    certificate = settings.tls_cert_file.expanduser()
    key = (settings.tls_key_file or certificate).expanduser()
    for name, path in (("tls_cert_file", certificate), ("tls_key_file", key)):
        try:
            path.open("rb").close()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check {name}.") from None

    def refuse_passphrase() -> str:  # OpenSSL would wait at the terminal
        raise InputError(f"{key} has a passphrase. Remove it: openssl pkey -in KEY -out NEW_KEY")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise InputError(f"{key} is not the key of {certificate}. Give its own.") from None
        raise InputError(
            f"TLS cannot use {certificate} with {key} ({error.reason or 'not PEM'}). "
            "Give a PEM certificate as tls_cert_file, and its PEM key as tls_key_file."
        ) from None
    return context


def server_config(app: ASGIApp, tls: ssl.SSLContext | None) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=_Connection,
        lifespan="off",
        log_config=None,
        log_level="warning",
        server_header=False,
        proxy_headers=False,  # see Forwarding
        ssl_context_factory=(lambda *_: tls) if tls else None,
        ws_max_size=MAX_WEBSOCKET_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )


class _Connection(H11Protocol):
    """uvicorn times only the silence between requests, and would wait for ever within one."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            self._refuse(429, f"The service holds {MAX_CONNECTIONS} connections. Close some.")
        self._keep_time()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._keep_time()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._keep_time()

    def _keep_time(self) -> None:
        # One that is closed, or has become a WebSocket, is no longer among the connections.
        is_awaited = self in self.connections and self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        # One that has been refused, as a stranger's is at once, earns no more time.
        is_uploading = self.conn.our_state is h11.SEND_RESPONSE and is_upload(self.scope)
        if self._deadline is not None and (is_uploading or not is_awaited):
            self._deadline.cancel()
            self._deadline = None
        if is_awaited and self._deadline is None:
            patience_s = UPLOAD_SILENCE_S if is_uploading else REQUEST_S
            detail = f"The request did not arrive within {patience_s} s. Send it again."
            self._deadline = self.loop.call_later(patience_s, self._refuse, 408, detail)

    def _refuse(self, status: int, detail: str) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            body = dumps({"detail": detail})
            self.transport.write(
                f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                f"{body}".encode()
            )
        self.transport.abort()  # close() would wait for a client that does not read
