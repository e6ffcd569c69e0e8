"""Which camera logins have been refused, for all the workers of a service.

A recorder locks an address out after a few wrong logins, on whichever of its channels.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import math
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from heattrail import InputError
from heattrail_drivers import LoginRefused
from heattrail_drivers.live.address import Address

TURN_S = 4.0  # a refusal comes sooner, and a channel that is slow must not hold up the others
POLL_S = 0.05
WITNESSES = 2  # channels whose refusals speak for all the others


def forget_all(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


class LoginRecord:
    """A folder for each device and login, with empty files for what each channel was told."""

    def __init__(self, folder: Path, source: str) -> None:
        self._folder: Path | None = None
        self._channel, self._is_noted = _digest(source), False
        with contextlib.suppress(InputError):  # a file, or a URL that its driver will refuse
            self._address = address = Address.parse(source)
            if address.secrets:
                login = address.authority.lower(), address.user, address.secrets
                self._folder = folder / _digest(login)

    @contextlib.contextmanager
    def trying(self) -> Iterator[None]:
        """Raises LoginRefused at once while an earlier refusal stands."""
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):  # a failing disk must not stop a camera
                if self._folder is not None:
                    self._folder.parent.mkdir(mode=0o700, exist_ok=True)
                    self._folder.mkdir(exist_ok=True)
                    _take_turn(held.enter_context((self._folder / "turn").open("ab")))
            if self._is_barred():
                self._is_noted = True
                raise LoginRefused.by(self._address.name)
            try:
                yield
            except LoginRefused as refusal:
                self._is_noted = self._note("closed" if refusal.is_forbidden else "refused")
                raise
            self._note("worked")

    def wait(self) -> None:
        """After a refusal, until the login may be sent again."""
        time.sleep(1 if self._is_noted else LoginRefused.retry_after_s)
        while self._is_barred():
            time.sleep(1)

    def forget(self) -> None:
        """A user who gives the login again may have mended the camera's account."""
        with contextlib.suppress(OSError):
            for path in self._noted("refused") + self._noted("closed"):
                path.unlink()

    def _note(self, outcome: str) -> bool:
        with contextlib.suppress(OSError):
            if self._folder is not None:
                (self._folder / f"{self._channel}.{outcome}").touch()
                return True
        return False

    def _noted(self, outcome: str) -> list[Path]:
        return list(self._folder.glob(f"*.{outcome}")) if self._folder else []

    def _is_barred(self) -> bool:
        with contextlib.suppress(OSError):
            since_s = time.time() - LoginRefused.retry_after_s
            worked, refused = self._times_s("worked"), self._times_s("refused", since_s)
            if self._channel in refused | self._times_s("closed", since_s):
                return True
            if self._channel in worked:  # one that never did may only be closed to this user
                return len(refused.keys() & worked.keys()) >= WITNESSES
            worked_s = max(worked.values(), default=since_s)
            return sum(refused_s >= worked_s for refused_s in refused.values()) >= WITNESSES
        return False

    def _times_s(self, outcome: str, since_s: float = -math.inf) -> dict[str, float]:
        """By channel. A time to come is one from before the clock was set back."""
        times_s = {path.stem: path.stat().st_mtime for path in self._noted(outcome)}
        return {name: s for name, s in times_s.items() if since_s < s < time.time() + 1}


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _take_turn(file: BinaryIO) -> None:
    deadline_s = time.monotonic() + TURN_S
    while time.monotonic() < deadline_s:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(POLL_S)
