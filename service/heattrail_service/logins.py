"""Which camera logins have been refused, for all the workers of a service.

A recorder locks an address out after a few wrong logins, on whichever of its channels.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from heattrail import InputError
from heattrail_drivers import LoginRefused
from heattrail_drivers.live.address import Address

TURN_S = 3.0  # a refusal comes sooner, and a channel that is slow must not hold up the others
POLL_S = 0.05


def forget_all(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


class LoginRecord:
    """A file for each device and login. It is locked for a try, and not empty after a refusal."""

    def __init__(self, folder: Path, source: str) -> None:
        self._path: Path | None = None
        with contextlib.suppress(InputError):  # a file, or a URL that its driver will refuse
            self._address = address = Address.parse(source)
            if address.secrets:
                login = ascii([address.authority.lower(), address.user, address.secrets])
                self._path = folder / hashlib.sha256(login.encode()).hexdigest()

    @contextlib.contextmanager
    def trying(self) -> Iterator[None]:
        """Raises LoginRefused at once while an earlier refusal stands."""
        with contextlib.ExitStack() as held:
            file = None
            with contextlib.suppress(OSError):  # a failing disk must not stop a camera
                if self._path is not None:
                    self._path.parent.mkdir(mode=0o700, exist_ok=True)
                    _take_turn(file := held.enter_context(self._path.open("ab")))
            if self._stands():
                raise LoginRefused.by(self._address.name)
            try:
                yield
            except LoginRefused:
                with contextlib.suppress(OSError):
                    if file is not None:
                        file.truncate(0)
                        file.truncate(1)  # which takes no room on a full disk
                raise

    def wait(self) -> None:
        """After a refusal, until the login may be sent again."""
        if not self._stands():
            time.sleep(LoginRefused.retry_after_s)  # it could not be noted
        while self._stands():
            time.sleep(1)

    def forget(self) -> None:
        """A user who gives the login again may have mended the camera's account."""
        with contextlib.suppress(OSError):
            if self._path is not None and self._stands():
                self._path.write_bytes(b"")

    def _stands(self) -> bool:
        with contextlib.suppress(OSError):
            if self._path is not None and (noted := self._path.stat()).st_size:
                return abs(time.time() - noted.st_mtime) < LoginRefused.retry_after_s
        return False


def _take_turn(file: BinaryIO) -> None:
    deadline_s = time.monotonic() + TURN_S
    while time.monotonic() < deadline_s:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(POLL_S)
