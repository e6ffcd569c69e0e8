"""What MQTT and the webhook share: their life cycle, their health, and TLS."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import ssl
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Protocol

from heattrail import InputError
from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json

log = logging.getLogger(__name__)

FAREWELL_S = 1.0  # for the last events; what is left goes out after the next start
FIRST_PAUSE_S = 0.5
LONGEST_PAUSE_S = 30.0  # an alarm waits no longer than this once the other side is back


class Health:
    """Shows a channel's problem in /healthz, and logs it once however often it recurs."""

    def __init__(self, hub: Hub, name: str) -> None:
        self._problems, self._name = hub.problems, name
        self._logged: set[str] = set()

    @property
    def is_good(self) -> bool:
        return self._name not in self._problems

    def fail(self, cause: str) -> None:
        problem = self._problems[self._name] = f"{self._name}: {cause}"
        if problem not in self._logged:
            self._logged.add(problem)
            log.warning("%s Events wait in the store.", problem)

    def recover(self) -> None:
        self._logged.clear()
        if self._problems.pop(self._name, None):
            log.info("%s works again.", self._name)


class Channel(Protocol):
    health: Health

    def hear(self, message: Json, text: str) -> None:
        """Called with each message as it is announced. Must not block."""

    async def run(self) -> None:
        """Deliver until cancelled."""

    async def finish(self) -> None:
        """Return once nothing is left to send. Called while `run` goes on."""


@contextlib.asynccontextmanager
async def running(channel: Channel, hub: Hub) -> AsyncIterator[None]:
    hub.listeners.append(channel.hear)
    task = asyncio.create_task(_keep_running(channel))
    try:
        yield
    finally:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FAREWELL_S if channel.health.is_good else 0):
                await channel.finish()
        hub.listeners.remove(channel.hear)
        task.cancel()
        await asyncio.wait([task])


async def _keep_running(channel: Channel) -> None:
    while True:
        try:
            await channel.run()
        except Exception as error:  # such as a store that cannot be read; its text may be secret
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            channel.health.fail(f"delivery met a {type(error).__name__}, and starts again.")
            await asyncio.sleep(LONGEST_PAUSE_S)


def pause_s(failures: int) -> float:
    return min(FIRST_PAUSE_S * 2.0 ** min(failures - 1, 16), LONGEST_PAUSE_S)


def tls_context(
    ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    """Verifies the certificate and the host name, by the system's authorities or `ca_file`."""
    files = str(ca_file)
    try:
        context = ssl.create_default_context(cafile=ca_file and ca_file.expanduser())
        if cert_file is not None:
            files = f"{cert_file} and {key_file}" if key_file else str(cert_file)
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            key = key_file and key_file.expanduser()
            context.load_cert_chain(cert_file.expanduser(), key, password="")
    except ssl.SSLError:
        raise InputError(
            f"Cannot use {files} for TLS. Give certificates and keys as PEM, without a password."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {files}: {error.strerror}. Check the path.") from None
    return context


def why_unreachable(error: BaseException, ca_setting: str) -> str:
    """In the system's words alone: a library's may hold the URL."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"its certificate is refused ({cause.verify_message.rstrip('.')}). "
                f"Use the host name that it states, and set {ca_setting} if its authority is yours."
            )
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed ({cause.reason}). Check that this port speaks TLS."
        if isinstance(cause, ConnectionResetError):
            return "it hung up. Check whether this port speaks TLS."
        if isinstance(cause, OSError) and cause.errno:
            reason = os.strerror(cause.errno) if cause.errno > 0 else cause.strerror
            return f"cannot connect ({reason}). Check the address, and that it is running."
        cause = cause.__cause__ or cause.__context__
    return "cannot connect. Check the address, and that it is running."
