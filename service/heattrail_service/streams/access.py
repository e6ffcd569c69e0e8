"""Who may use the service."""

from __future__ import annotations

import ipaddress
import logging
import secrets
import tempfile
from pathlib import Path

from heattrail_service.streams.settings import Settings

log = logging.getLogger(__name__)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_in_force(settings: Settings) -> str | None:
    """The given token; or, beyond loopback or beside a viewer's, one that is made once and kept."""
    if settings.token is not None:
        return settings.token.get_secret_value()
    if is_loopback(settings.host) and settings.viewer_token is None:
        return None
    path = settings.data_dir.expanduser() / "token"
    if not (path.exists() and path.read_text().strip()):
        # A temporary file is for its owner's eyes from the start.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(secrets.token_urlsafe(32) + "\n")
        Path(file.name).replace(path)
    log.info("Clients need the token in %s", path)
    return path.read_text().strip()
