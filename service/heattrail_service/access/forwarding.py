"""Gives a request the scheme and path by which its client reached a proxy."""

from __future__ import annotations

from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from heattrail_service.access.settings import AccessSettings, path_prefix

_OWN_FOLDERS = ("/api/v1/", "/console/")


class Forwarding:
    """After it, `path` always starts with `root_path`, whether or not the proxy took that off."""

    def __init__(self, app: ASGIApp, settings: AccessSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if self._is_from_proxy(scope) else Headers()
        try:
            prefix = self._settings.root_path or path_prefix(headers.get("x-forwarded-prefix", ""))
        except ValueError as error:
            refusal = JSONResponse({"detail": f"X-Forwarded-Prefix: {error}."}, 400)
            return await refusal(scope, receive, send)
        # In a chain of proxies, the first is the one that the client spoke to.
        if headers.get("x-forwarded-proto", "").split(",")[0].strip().lower() in ("https", "wss"):
            scope["scheme"] = "https" if scope["type"] == "http" else "wss"
        path = scope["path"]
        if not f"{path}/".startswith(f"{prefix}/") or path.startswith(_OWN_FOLDERS):
            scope["path"], scope["raw_path"] = prefix + path, prefix.encode() + scope["raw_path"]
        scope["root_path"] = prefix
        return await self._app(scope, receive, send)

    def _is_from_proxy(self, scope: Scope) -> bool:
        if scope["client"] is None:
            return False
        address = ip_address(scope["client"][0])
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._settings.trusted_proxies)
