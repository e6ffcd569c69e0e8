"""The service for half an hour on a small disk, while workers die, a camera and the broker drop,
a webhook fails half the time, and viewers churn.

It exits with 1 if an event is lost, or if memory or file handles grow. It needs root, for a network
namespace and the disk. The argument is minutes.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil

from common import FENCE_RULES, print_table, write_scene
from heattrail_service.formats.messages import Json
from support.broker import Broker
from support.identities import scene
from support.network import loopback_only
from support.rtsp import raw_camera
from support.service import Service, wait_for
from support.webhook import Receiver

MINUTES, ROUND_S = 30.0, 5.0
CAMERA_PORT, SMALL = 8554, (160, 120)
DISK_MB = 48  # the clips fill it within minutes
CATCHING_UP_S = 300
MOST_GROWTH_MB, MOST_GROWTH_HANDLES = 10, 3


@contextlib.contextmanager
def listening(service: Service) -> Iterator[list[int]]:
    """Yields the growing list of the event IDs that came over ZeroMQ."""
    subscriber, done = service.subscribe(), threading.Event()
    heard: list[int] = []

    def run() -> None:
        while not done.is_set():
            if subscriber.poll(100):
                topic, text = subscriber.recv_multipart()
                if not topic.endswith(b"/tracks"):
                    heard.append(json.loads(text)["event_id"])

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield heard
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def visit(service: Service, rng: random.Random) -> None:
    """Viewers that read a little and leave, some without a goodbye."""
    name = rng.choice(["steady", "victim", "camera"])
    service.api.get(f"/streams/{name}/snapshot.jpg")
    service.api.get(f"{service.url}/metrics").raise_for_status()
    with service.api.stream("GET", "/streams/steady/video.mjpg") as video:
        list(itertools.islice(video.iter_raw(), 10))
    service.stalled_client("/ws", websocket=True).close()
    with service.websocket() as channel:
        channel.recv(5)
    for event in service.events("stream=steady&type=line.crossed&order=desc&limit=6")[5:]:
        clip = service.api.get(f"{service.url}/{event['clip']}")
        assert clip.status_code in (200, 404), clip.text  # evidence gives way on a full disk


def soak(folder: Path, minutes: float, stack: contextlib.ExitStack) -> bool:
    film = write_scene(folder / "yard.tiff", "walkers?seed=1", 600)
    yard = scene("walkers?seed=2")
    frames = [cv2.resize(yard.frame(n).pixels, SMALL) for n in range(0, 600, 3)]
    broker = stack.enter_context(Broker(folder, persistent=True))
    over_mqtt = broker.subscribe("heattrail/#")
    coin = random.Random(1)
    webhook = stack.enter_context(Receiver(lambda _: coin.choice([204, 500])))
    stack.enter_context(small_disk(folder / "data"))
    rules = [{**rule, "size": [640, 480]} for rule in FENCE_RULES[:2]]
    streams: list[Json] = [
        {"id": "steady", "source": str(film), "loop": True, "rules": FENCE_RULES},
        {"id": "victim", "source": str(film), "loop": True, "rules": FENCE_RULES, "fps": 10},
        {"id": "camera", "source": f"flir://127.0.0.1:{CAMERA_PORT}", "rules": rules},
    ]
    env = {
        "HEATTRAIL_STREAMS": json.dumps([{**fields, "detector": "warm"} for fields in streams]),
        "HEATTRAIL_MQTT_TRACKS_PER_S": "1",
        "HEATTRAIL_WEBHOOK": webhook.url,
    }
    service = stack.enter_context(Service(folder, "--mqtt", broker.url, env=env))
    over_zmq = stack.enter_context(listening(service))
    camera = stack.enter_context(contextlib.ExitStack())
    watched = {"front": service.process.pid, "worker": service.stream("steady")["pid"]}
    samples: dict[str, list[tuple[float, int]]] = {name: [] for name in watched}
    rng, faults, started_s = random.Random(0), Counter[str](), time.monotonic()
    for number in range(round(minutes * 60 / ROUND_S)):
        if number % 6 == 5 and (pid := service.stream("victim")["pid"]):
            sign = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGSTOP])
            os.kill(pid, sign)
            faults[f"workers sent {sign.name}"] += 1
        if number % 60 == 27 and service.stream("victim")["state"] == "running":
            service.freeze_a_loading_worker("victim")
            faults["workers frozen while loading"] += 1
        if number % 14 == 0:
            camera.enter_context(raw_camera(frames, 10, port=CAMERA_PORT))
        elif number % 14 == 11:
            camera.close()
            faults["camera outages"] += 1
        if number % 20 == 13:
            broker.stop()
            faults["broker outages"] += 1
        elif number % 20 == 17:
            broker.start()
        visit(service, rng)
        faults["rounds of viewers"] += 1
        time.sleep(max(started_s + (number + 1) * ROUND_S - time.monotonic(), 0))
        for name, pid in watched.items():
            process = psutil.Process(pid)
            samples[name].append((process.memory_info().rss / 1e6, process.num_fds()))
    if broker.process.poll() is not None:
        broker.start()
    stored = {event["event_id"] for event in service.all_events()}
    channels = {"MQTT": over_mqtt.events, "the webhook": webhook.taken}

    def undelivered() -> dict[str, int]:
        return {
            name: len(stored - {event["event_id"] for event in taken()})
            for name, taken in channels.items()
        }

    with contextlib.suppress(AssertionError):
        wait_for(lambda: not any(undelivered().values()), CATCHING_UP_S)
    time.sleep(1)  # for what ZeroMQ has on its way
    lost = {
        "the store": max(stored) - len(stored),
        **undelivered(),
        "ZeroMQ": len({n for n in stored if n >= over_zmq[0]} - set(over_zmq)),
    }
    print(f"{len(stored)} events in {minutes:g} minutes, with {dict(faults)}. Lost: {lost}")
    evidence = sum(path.stat().st_size for path in service.data.glob("evidence/*/*"))
    print(f"The webhook took {len(webhook.taken())} of {len(webhook.posts)} posts.")
    print(f"Evidence holds {evidence / 2**20:.1f} of the disk's {DISK_MB} MiB.")
    return is_flat(samples) and not any(lost.values())


def is_flat(samples: dict[str, list[tuple[float, int]]]) -> bool:
    """The first sixth is for warming up."""
    rows, flat = [], True
    for name, series in samples.items():
        sixths = np.array([np.median(part, axis=0) for part in np.array_split(series, 6)])
        rows += [[f"{name}, MB", *sixths[:, 0].round(1)], [f"{name}, handles", *sixths[:, 1]]]
        flat &= bool((sixths[-1] - sixths[1] <= (MOST_GROWTH_MB, MOST_GROWTH_HANDLES)).all())
    print_table(["Median of each sixth", *"123456"], rows)
    return flat


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, loopback_only(), contextlib.ExitStack() as held:
        passed = soak(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else MINUTES, held)
    sys.exit(not passed)
