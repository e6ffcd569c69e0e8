"""The folder of CURVE keys: NAME.key is public and NAME.key_secret private, in ZeroMQ's format."""

from __future__ import annotations

import logging
import os
import re
import tempfile
from pathlib import Path

import zmq
import zmq.auth

from heattrail import InputError
from heattrail_service.formats.names import NAME_PATTERN

log = logging.getLogger(__name__)

SERVER = "server"
_SUFFIXES = (".key_secret", ".key")


def has_pair(folder: Path, name: str) -> bool:
    return any(os.path.lexists(folder / f"{name}{suffix}") for suffix in _SUFFIXES)


def make_pairs(folder: Path, clients: list[str]) -> list[str]:
    """The clients' pairs, and the service's if it has none. Returns the names that were made."""
    for name in clients:
        if not re.fullmatch(NAME_PATTERN, name) or name.lower() == SERVER:
            raise InputError(
                f"A client cannot be called {name!r}. Use up to 64 letters, digits, _ and -, "
                f"other than {SERVER!r}."
            )
        if has_pair(folder, name):
            raise InputError(f"{folder} has keys for {name} already. Name a new one with --client.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = list(dict.fromkeys(clients if has_pair(folder, SERVER) else [SERVER, *clients]))
    with tempfile.TemporaryDirectory(dir=folder) as drafts:  # private from the start
        for name in names:
            for draft in map(Path, zmq.auth.create_certificates(drafts, name)):
                draft.chmod(0o600)
                draft.rename(folder / draft.name)
    return names


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser()
        path = self._folder / f"{SERVER}.key_secret"
        try:
            self.public, secret = zmq.auth.load_certificate(path)
            if secret is None or len(secret) != 40 or zmq.curve_public(secret) != self.public:
                raise ValueError
        except (OSError, ValueError, IndexError, zmq.ZMQError) as error:
            if isinstance(error, PermissionError):
                raise InputError(f"{path} may not be read. Give it to this user.") from None
            raise InputError(
                f"{path} is missing or holds no key. Make the keys with: heattrail keys {folder}"
            ) from None
        self.secret = secret

    def callback(self, domain: str, key: bytes) -> bool:
        """Whether to admit a client. The folder is read each time, so a change needs no restart."""
        for path in self._folder.glob("*.key"):
            try:
                if path.stem != SERVER and zmq.auth.load_certificate(path)[0] == key:
                    return True
            except (OSError, ValueError, IndexError):
                log.warning("%s cannot be read as a key, and admits nobody.", path)
        return False
