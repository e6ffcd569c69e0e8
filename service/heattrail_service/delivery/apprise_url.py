"""One Apprise URL. Nothing that Apprise says is passed on, since any of it may hold the URL."""

from __future__ import annotations

import asyncio
import logging
import re
import sys
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import apprise
from apprise.attachment.file import AttachFile
from apprise.attachment.memory import AttachMemory
from apprise.plugins.base import _delivery_tracker

from heattrail_service.delivery.channel import is_verdict, why_unreachable

# Apprise waits 4 s, and a server that merely takes longer would get the message again and again.
ANSWER_S = 60.0
SENDING_S = 3 * ANSWER_S  # a message can take several requests

for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False
logging.getLogger("apprise").setLevel(logging.WARNING)


@dataclass(slots=True)
class Message:
    title: str
    body: str
    tone: str  # Apprise's `info`, `success`, `warning` or `failure`
    picture: Path | bytes | None = None
    # Apprise's notes of which recipients of a URL have it, so that another try leaves them out.
    reached: set[Any] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str
    is_refusal: bool = False  # the same message will fare no better


UNEXPLAINED = Failure("it does not take the message. Check the URL.")


class AppriseUrl:
    def __init__(self, url: str) -> None:
        """Raises ValueError. It connects to nothing."""
        # No icon, which phones would fetch from the internet, and no threads of Apprise's own.
        asset = apprise.AppriseAsset(
            app_id="heattrail",
            app_desc="heattrail",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
            service_timeout=0,
        )
        if (plugin := apprise.Apprise.instantiate(url, asset)) is None:
            raise ValueError(
                "Apprise cannot use this URL. Check its scheme and its parts, as in ntfy://HOST/TOPIC"
            )
        if plugin.socket_read_timeout == apprise.URLBase.socket_read_timeout:
            plugin.socket_read_timeout = ANSWER_S
        plugin.retry = 0  # its own tries would forget which recipients have a message
        self.service = str(plugin.service_name)
        self._apprise = apprise.Apprise(plugin, asset)

    async def send(self, message: Message) -> Failure | None:
        """On a thread of its own, which holds up neither a pool nor the service's exit."""
        result: Future[Failure | None] = Future()
        result.set_running_or_notify_cancel()
        threading.Thread(target=lambda: result.set_result(self._send(message)), daemon=True).start()
        try:
            async with asyncio.timeout(SENDING_S):
                return await asyncio.wrap_future(result)
        except TimeoutError:
            return Failure("it gives no answer.")

    def _send(self, message: Message) -> Failure | None:
        causes: list[Failure | None] = []
        _delivery_tracker.set(message.reached)
        is_sent = self._apprise.notify(
            message.body,
            message.title,
            message.tone,
            body_format=apprise.NotifyFormat.TEXT,  # so that it is escaped for HTML and Markdown
            attach=_attachment(message.picture),
            # Apprise logs while it handles an error, and shows the error in no other way.
            log_callback=lambda entry, _: causes.append(_explain(entry.message, sys.exception())),
        )
        return None if is_sent else next(filter(None, causes), UNEXPLAINED)


def _attachment(picture: Path | bytes | None) -> apprise.AttachBase | None:
    """A file where there is one, since some of Apprise's services can send nothing else."""
    about = {"name": "snapshot.jpg", "mimetype": "image/jpeg"}
    if isinstance(picture, Path):
        return AttachFile(str(picture), **about)  # type: ignore[no-untyped-call]
    return AttachMemory(picture, **about) if picture else None  # type: ignore[no-untyped-call]


def _explain(logged: str, error: BaseException | None) -> Failure | None:
    if status := re.search(r"error=(\d{3})", logged):  # ntfy adds two digits of its own
        return Failure(f"it answers {status[1]}.", is_verdict(int(status[1])))
    if code := getattr(error, "smtp_code", None):
        return Failure(f"it answers {code}.", is_refusal=code in (552, 554))
    if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
        return Failure(why_unreachable(error, "REQUESTS_CA_BUNDLE"))
    return None
