"""The real service, in its own process, on ports that it picks."""

import contextlib
import json
import os
import re
import signal
import socket
import time
from dataclasses import asdict

import httpx
import psutil
import zmq
from websockets.sync.client import connect

from heattrail_service.protocol import NO_FRAME_YET
from support.commands import start

PATIENCE_S = 30


def wait_for(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Service:
    def __init__(self, folder, *arguments, command="serve", env=None):
        self.data = folder / "data"
        self.media = self.data / "media"
        self._log = folder / f"service-{time.monotonic_ns()}.log"
        self._cleanup = contextlib.ExitStack()
        defaults = ["--port", 0, "--zmq", "tcp://127.0.0.1:*", "--data-dir", self.data]
        printed, environment = self._log.with_suffix(".out"), {**os.environ, **(env or {})}
        self.process = start([command, *defaults, *arguments], printed, self._log, env=environment)
        wait_for(lambda: "\n" in printed.read_text() or self.process.poll() is not None, 300)
        greeting = re.search(r"(http://\S+)/ \(ZeroMQ: (\S+)\)", printed.read_text())
        assert greeting, self.log
        self.url, self.zmq_address = greeting.groups()
        self.port = int(self.url.rpartition(":")[2])
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1", timeout=PATIENCE_S, trust_env=False, verify=False
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()
        self.api.close()
        self.process.terminate()
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def call(self, method, path, body=None):
        response = self.api.request(method, path, json=body)
        assert response.is_success, response.text
        return strict_json(response.text) if response.content else None

    def add(self, name, source, **fields):
        added = self.call("POST", "/streams", {"id": name, "source": str(source), **fields})
        return self.opened(name) if added["error"] == NO_FRAME_YET.error else added

    def opened(self, name):
        """The service waits only a few seconds for a camera, and a busy machine takes longer."""
        return wait_for(lambda: (now := self.stream(name))["error"] != NO_FRAME_YET.error and now)

    def freeze_a_loading_worker(self, name):
        """Kills the stream's worker, and stops the next before its first word. Returns its PID."""
        pid = self.stream(name)["pid"]
        while True:
            os.kill(pid, signal.SIGKILL)
            pid = wait_for(lambda dead=pid: (new := self.stream(name)["pid"]) != dead and new)
            os.kill(pid, signal.SIGSTOP)
            if self.stream(name)["state"] == "starting":
                return pid

    def stream(self, name):
        return self.call("GET", f"/streams/{name}")

    def health(self):
        return self.api.get(f"{self.url}/healthz").json()

    def play(self, name, playing=True):
        return self.call("PATCH", f"/streams/{name}", {"paused": not playing})

    def seed(self, name, box, **fields):
        return self.call("POST", f"/streams/{name}/tracks", {"box": asdict(box), **fields})

    def tracks(self, name):
        return self.call("GET", f"/streams/{name}/tracks")

    def events(self, query=""):
        return self.call("GET", f"/events?{query}")

    def all_events(self):
        events = []
        while page := self.events(f"after={events[-1]['event_id'] if events else 0}"):
            events += page
        return events

    def websocket(self, query="", **options):
        url = f"ws://127.0.0.1:{self.port}/api/v1/ws?{query}"
        client = connect(url, proxy=None, close_timeout=1, **{"max_queue": None, **options})
        return self._cleanup.enter_context(client)

    def subscribe(self, prefix="", **socket_options):
        context = self._cleanup.enter_context(zmq.Context())
        subscriber = self._cleanup.enter_context(context.socket(zmq.SUB))
        for name, value in {"rcvtimeo": PATIENCE_S * 1000, "linger": 0, **socket_options}.items():
            setattr(subscriber, name, value)
        subscriber.subscribe(prefix)
        subscriber.connect(self.zmq_address)
        return subscriber

    def stalled_client(self, path, *, websocket=False):
        """Asks, reads the start of the reply, and then never reads again."""
        client = self._cleanup.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", self.port))
        upgrade = (
            "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
        )
        head = f"GET /api/v1{path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{upgrade * websocket}\r\n"
        client.sendall(head.encode())
        assert client.recv(12) == (b"HTTP/1.1 101" if websocket else b"HTTP/1.1 200")
        return client


def messages(channel):
    """What a WebSocket or a ZeroMQ subscriber receives, for as long as patience lasts."""
    deadline = time.monotonic() + 4 * PATIENCE_S
    while True:
        assert time.monotonic() < deadline, "the awaited message never came"
        if isinstance(channel, zmq.Socket):
            topic, text = channel.recv_multipart()
            message = strict_json(text)
            assert topic.decode() == f"{message['stream']}/{message['type']}"
        else:
            message = strict_json(channel.recv(PATIENCE_S))
        yield message


def until(channel, **fields):
    """The messages up to and including the first that has these fields."""
    seen = []
    for message in messages(channel):
        seen.append(message)
        if fields.items() <= message.items():
            return seen
    raise AssertionError
