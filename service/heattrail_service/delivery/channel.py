"""What the channels share: their life cycle, their health, and TLS."""

from __future__ import annotations

import abc
import asyncio
import contextlib
import logging
import os
import ssl
from pathlib import Path

from heattrail import InputError
from heattrail_service.events import Backlog, Report, StoreUnreadable

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 30.0  # an alarm waits no longer than this once the other side is back
RESTART_S = 5.0
LATE_S = 30.0


class Channel(abc.ABC):
    farewell_s = 1.0  # for the last events; what is left goes out after the next start

    def __init__(self, title: str, backlog: Backlog) -> None:
        self.title, self.backlog = title, backlog
        self.outage: str | None = None
        self._logged: set[str] = set()

    @property
    def problem(self) -> str | None:
        if self.outage is None and self.backlog.delay_s > LATE_S:
            return f"{self.title}: it is over {LATE_S:g} s behind. Send it less, or speed it up."
        return self.outage

    @abc.abstractmethod
    async def deliver(self) -> None:
        """Until cancelled."""

    async def finish(self) -> None:
        """Returns once nothing is left to send. `deliver` goes on meanwhile."""
        await self.backlog.emptied()

    def report(self) -> Report:
        return self.backlog.report(self.problem)

    def fail(self, cause: str) -> None:
        """Each cause is logged once, however often it recurs."""
        self.outage = f"{self.title}: {cause}"
        if cause not in self._logged:
            self._logged.add(cause)
            log.warning("%s Events wait in the store.", self.outage)

    def recover(self) -> None:
        if self.outage:
            log.info("%s works again.", self.title)
        self.outage = None
        self._logged.clear()

    async def send_last_events(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0 if self.outage else self.farewell_s):
                await self.finish()

    async def keep_delivering(self) -> None:
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self.backlog.keep_counting())
                    tasks.create_task(self.deliver())
            except ExceptionGroup as errors:
                error = first_error(errors)
                # Any other error's text may hold a secret.
                cause = str(error) if isinstance(error, StoreUnreadable) else None
                self.fail(cause or f"delivery met a {type(error).__name__}, and starts again.")
            await asyncio.sleep(RESTART_S)


def first_error(error: BaseException) -> BaseException:
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def pause_s(failures: int, first_s: float) -> float:
    """It grows slowly, so that many tries pass before a flaky receiver's order is broken."""
    return min(first_s * 1.25 ** min(failures - 1, 32), LONGEST_PAUSE_S)


def is_verdict(status: int) -> bool:
    """Whether an HTTP status rejects what was sent. A wrong login or route, or a busy server, is
    no verdict on it."""
    return 400 <= status < 500 and status not in (401, 403, 404, 405, 407, 408, 425, 429)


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
        if isinstance(cause, TimeoutError) and not cause.errno:
            return "it gives no answer. Check the address, and that it is running."
        if isinstance(cause, OSError) and cause.errno:
            reason = os.strerror(cause.errno) if cause.errno > 0 else cause.strerror
            return f"cannot connect ({reason}). Check the address, and that it is running."
        cause = cause.__cause__ or cause.__context__
    return "cannot connect. Check the address, and that it is running."
