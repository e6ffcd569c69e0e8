"""Clients that are late, slow or stuck."""

import asyncio
import contextlib
import itertools
import re
import time

import numpy as np
import psutil
import pytest
import tifffile
import zmq

from heattrail_service.events import outbox as outbox_module
from heattrail_service.events.outbox import MAX_EVENTS, STATES_PER_STREAM, Outbox, OutboxClosed
from heattrail_service.events.zeromq import HIGH_WATER_MARK, Publisher
from support.discs import disc_box
from support.service import PATIENCE_S, messages, wait_for


def test_a_late_subscriber_gets_every_track_of_a_paused_stream(service):
    service.add("walk", "walk.tiff", paused=True)
    for x in (40, 100, 160):
        service.seed("walk", disc_box(x, 120))
    for channel in (service.subscribe("walk/"), service.websocket("stream=walk")):
        state = next(messages(channel))
        assert ([track["id"] for track in state["tracks"]], state["stale"]) == ([1, 2, 3], True)


def test_a_subscription_to_cam1_gets_nothing_from_cam10(service):
    for name in ("cam10", "cam1"):
        service.add(name, "walk.tiff", loop=True)
    for channel in (service.subscribe("cam1/"), service.websocket("stream=cam1")):
        assert {m["stream"] for m in itertools.islice(messages(channel), 20)} == {"cam1"}
    everything = itertools.islice(messages(service.websocket()), 20)
    assert {message["stream"] for message in everything} == {"cam1", "cam10"}


def test_a_subscriber_that_pauses_sees_a_gap_and_costs_the_others_nothing():
    with (
        contextlib.closing(Publisher("tcp://127.0.0.1:*")) as publisher,
        zmq.Context() as context,
        context.socket(zmq.SUB) as paused,
        context.socket(zmq.SUB) as alert,
    ):
        for subscriber in (paused, alert):
            subscriber.rcvbuf, subscriber.rcvtimeo, subscriber.linger = 4096, PATIENCE_S * 1000, 0
            subscriber.subscribe("")
            subscriber.connect(publisher.address)
            wait_for(publisher.new_subscriptions)
        for number in range(10_000):
            publisher.send("cam/tracks", f"{number:2000}")
            assert int(alert.recv_multipart()[1]) == number
        kept = 0
        while int(paused.recv_multipart()[1]) == kept:
            kept += 1
            publisher.send("cam/tracks", "-1")  # what is new follows the gap
    assert HIGH_WATER_MARK <= kept < 9000


def test_clients_that_stop_reading_cost_no_memory_and_stop_no_frames(service):
    noise = np.random.default_rng(0).integers(0, 255, (8, 240, 320), np.uint8)  # for large JPEGs
    tifffile.imwrite(service.media / "noise.tiff", noise, photometric="minisblack")
    service.add("cam", "noise.tiff", fps=300, loop=True)
    front = psutil.Process(service.process.pid)
    video = service.stalled_client("/streams/cam/video.mjpg")
    service.stalled_client("/ws", websocket=True)
    subscriber = service.subscribe("cam/tracks")
    before_bytes = front.memory_info().rss
    frames = round(20e6 / len(service.api.get("/streams/cam/snapshot.jpg").content))
    *_, last = itertools.islice(messages(subscriber), frames)
    assert front.memory_info().rss - before_bytes < 10e6
    backlog = b""
    while max(map(int, re.findall(rb"Index: (\d+)\r", backlog)), default=0) < last["frame"]:
        backlog += video.recv(65536)
    assert backlog.count(b"X-Frame-Index") < 40


def test_a_websocket_whose_events_back_up_is_closed_with_a_reason():
    outbox = Outbox(None)
    for number in range(MAX_EVENTS + 1):
        outbox.put("cam", str(number), is_event=True)
    with pytest.raises(OutboxClosed) as closed:
        asyncio.run(outbox.get())
    assert (closed.value.code, "Events backed up" in closed.value.reason) == (1013, True)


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
