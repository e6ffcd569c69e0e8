"""Refuses a body that is too large, or holds what no file name, database or worker can take."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2**20
MAX_DEPTH = 16  # a stream's rules' points lie 5 deep

_TOO_LARGE = 413, "The body is over 1 MiB. Send less at a time."
_TOO_DEEP = 422, f"The body is nested more than {MAX_DEPTH} deep. See /docs for its form."
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
_UPLOADS = re.compile(r"/api/v1/(media/.*|plans/[^/]+/drawing)", re.DOTALL)


def is_upload(scope: Mapping[str, Any]) -> bool:
    """Such a route reads and limits the body itself."""
    path = scope["path"].removeprefix(scope["root_path"])
    return scope["method"] == "PUT" and _UPLOADS.fullmatch(path) is not None


class Bodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Nothing reads the body of a GET.
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD") or is_upload(scope):
            return await self._app(scope, receive, send)
        try:
            body = await _read(Request(scope, receive))
        except ClientDisconnect:
            return None
        if refusal := _TOO_LARGE if body is None else _refusal(body):
            status, detail = refusal
            return await JSONResponse({"detail": detail}, status)(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send)


async def _read(request: Request) -> bytes | None:
    """None as soon as it is known to be too large."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _refusal(body: bytes) -> tuple[int, str] | None:
    try:
        level: list[Any] = [json.loads(body)]
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return None  # the route knows whether it wants JSON
    for _ in range(MAX_DEPTH + 1):
        inner: list[Any] = []
        for value in level:
            if isinstance(value, list | dict):
                inner += [*value, *value.values()] if isinstance(value, dict) else value
            elif isinstance(value, str) and _NOT_TEXT.search(value):
                return 422, "A text in the body holds a NUL or half a surrogate pair. Remove it."
            elif isinstance(value, int) and value.bit_length() > 63:
                return 422, "A whole number in the body does not fit 64 bits. Give a smaller one."
        level = inner
    return _TOO_DEEP if level else None
