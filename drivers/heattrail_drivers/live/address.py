"""Camera URLs as people type them, and what may be shown of them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from heattrail import InputError

HIDDEN = "***"
# The login reaches to the last @, since passwords hold /, ?, # and @ that nobody escapes.
_URL = re.compile(r"(?P<scheme>[\w+.-]+)://(?:(?P<login>.*)@)?(?P<host>[^/?]*)(?P<rest>.*)", re.S)
_HOST = re.compile(r"(?P<name>\[[0-9A-Fa-f:.%\w]+\]|[\w.-]*)(?::(?P<port>[0-9]{1,5}))?")
# Some cameras take their password in the path or query.
_SECRET_FIELD = re.compile(r"(?i)((?:pass\w*|pwd?|psw|token|auth\w*|secret|key)=)[^&]*")


def redacted(source: str) -> str:
    """A source as it may appear in a reply or log."""
    if not (url := _URL.fullmatch(source)):  # a file, or a mistyped URL
        return re.sub(r"(?s)\A([^:]*):.*@", rf"\1:{HIDDEN}@", source)
    login = ""
    if url["login"] is not None:
        user, has_password, _ = url["login"].partition(":")
        login = f"{user}:{HIDDEN}@" if has_password and re.fullmatch(r"[\w.@-]*", user) else "***@"
    host = url["host"] if _HOST.fullmatch(url["host"]) else HIDDEN
    rest = _SECRET_FIELD.sub(rf"\1{HIDDEN}", url["rest"]) if host != HIDDEN else ""
    return f"{url['scheme']}://{login}{host}{rest}"


@dataclass(frozen=True, slots=True)
class Address:
    scheme: str
    host: str  # without the brackets of IPv6; may be empty
    port: int | None
    path: str = field(repr=False)  # from its first /
    query: str = field(repr=False)
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)  # with valid %XX escapes undone

    @classmethod
    def parse(cls, source: str) -> Address:
        url = _URL.fullmatch(source.strip())
        place = url and _HOST.fullmatch(url["host"])
        if not (url and place and source.strip().isprintable()) or int(place["port"] or 1) > 65535:
            raise InputError("The URL cannot be read. Give SCHEME://[USER:PASSWORD@]HOST[:PORT].")
        user, _, password = (url["login"] or "").partition(":")
        path, _, query = url["rest"].partition("?")
        login = (unquote(user), unquote(password)) if url["login"] else (None, None)
        port = int(place["port"]) if place["port"] else None
        return cls(url["scheme"].lower(), place["name"].strip("[]"), port, path, query, *login)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def name(self) -> str:
        """For messages. It holds no secret."""
        return f"{self.scheme}://{self.authority or self.path}"

    @property
    def secrets(self) -> list[str]:
        """The password, and the fields of the path and query that may be one."""
        fields = [found[0] for found in _SECRET_FIELD.finditer(f"{self.path}&{self.query}")]
        return fields if self.password is None else [self.password, *fields]

    def parameters(self, known: Mapping[str, str]) -> dict[str, str]:
        """The query, for a driver whose own it is. `known` says what each name takes."""
        given = {key.lower(): value for key, value in parse_qsl(self.query, keep_blank_values=True)}
        for key in given.keys() - known.keys():
            choices = ", ".join(f"{name}={form}" for name, form in known.items()) or "none"
            raise InputError(f"{self.name} has no parameter {key[:40]!r}. It takes {choices}.")
        return given
