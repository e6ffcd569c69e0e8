"""The settings that say who reaches the service, by which way, and how much they may ask of it."""

from __future__ import annotations

import re
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, IPvAnyNetwork, SecretStr, field_validator, model_validator

from heattrail_service.formats.validation import Text

MAX_CONNECTIONS = 768  # below the usual 1,024 open files, with room for workers and the store
MAX_VIEWERS = 512  # so that viewers always leave connections for the rest
_LOOPBACK_NETWORKS = [ip_network("127.0.0.0/8"), ip_network("::1")]

# It goes into the API page, cookies and redirects, so it holds nothing that they would read.
_PREFIX = re.compile(r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]{0,99}){0,10}")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def path_prefix(text: str) -> str:
    """`/thermal` for `thermal/` and the like; empty for none."""
    prefix = f"/{text.strip().strip('/')}".rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise ValueError("give a path such as /thermal, of letters, digits and . _ ~ -")
    return prefix


class AccessSettings(BaseModel):
    host: Text = "127.0.0.1"
    allowed_hosts: list[Text] = []
    token: SecretStr | None = None
    viewer_token: SecretStr | None = None
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    zmq_keys_dir: Path | None = None
    root_path: str = ""
    trusted_proxies: list[IPvAnyNetwork] = _LOOPBACK_NETWORKS
    max_streams: Annotated[int, Field(ge=1, le=128)] = 64
    max_viewers: Annotated[int, Field(ge=0, le=MAX_VIEWERS)] = 128
    max_pixels: Annotated[int, Field(ge=1)] = 4096 * 2160  # 4K video; thermal sensors have less

    @property
    def is_local_only(self) -> bool:
        """Whether nothing here asks for a token, or prepares for clients on other machines."""
        has_proxy = self.root_path or self.trusted_proxies != _LOOPBACK_NETWORKS
        has_token = self.token or self.viewer_token
        return is_loopback(self.host) and not (has_token or has_proxy or self.allowed_hosts)

    @field_validator("token", "viewer_token")
    @classmethod
    def _check_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        text = token.get_secret_value().strip()
        if not text:
            raise ValueError("it is empty. Give one, or leave the setting out")
        if not (text.isascii() and text.isprintable()):
            raise ValueError("a header carries only ASCII. Give one line of it")
        return SecretStr(text)

    @field_validator("root_path")
    @classmethod
    def _check_root_path(cls, text: str) -> str:
        return path_prefix(text)

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if self.token is not None and self.token == self.viewer_token:
            raise ValueError("viewer_token is the same as token, so viewers could write. Change it")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file. Set both")
        return self
