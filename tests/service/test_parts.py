"""Races that a running service shows too seldom to be tested there."""

import asyncio
import time

import pytest

from heattrail_drivers.live.address import redacted
from heattrail_service.events import outbox as outbox_module
from heattrail_service.events.outbox import STATES_PER_STREAM, Outbox


def test_a_burst_of_states_is_kept_whole_unless_the_client_is_slow(monkeypatch):
    async def first_after(wait_s):
        outbox = Outbox(None)
        for number in range(30):  # as after a commit that took a second
            outbox.put("cam", str(number), is_event=False)
        time.sleep(wait_s)
        outbox.put("cam", "30", is_event=False)
        return int(await outbox.get())

    assert asyncio.run(first_after(0)) == 0
    monkeypatch.setattr(outbox_module, "PATIENCE_S", 0.01)
    assert asyncio.run(first_after(0.02)) == 31 - STATES_PER_STREAM


@pytest.mark.parametrize("start", [" rtsp://", "rtsp:/", "rtsp//", "", "/site/rtsp:/"])
def test_a_mistyped_url_shows_no_password(start):
    shown = redacted(f"{start}admin:p@ss/w%rd!@192.0.2.10/live")
    assert shown.endswith(":***@192.0.2.10/live")
    assert "p@ss" not in shown
