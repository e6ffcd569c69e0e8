"""Tells systemd that the service is ready, and that its event loop still turns."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, contextlib.suppress(OSError):
            abstract = address.startswith("@")
            out.sendto(
                state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if abstract else address
            )


async def feed_watchdog() -> None:
    period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 3
    while period_s:
        notify("WATCHDOG=1")
        await asyncio.sleep(period_s)
