"""Debian's mosquitto on loopback, and a subscriber that notes what it hears."""

import contextlib
import getpass
import os
import secrets
import socket
import subprocess
import uuid
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support import needs
from support.service import PATIENCE_S, strict_json, wait_for


def free_port():
    """From below the range that Linux gives out, so that it stays free while its server is down."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def certificate(folder, name="server"):
    """A certificate for 127.0.0.1 alone, which is its own authority, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = [needs.program("openssl"), "req", "-x509", "-nodes", "-days", "30", "-newkey", "ec"]
    command += ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", f"/CN={name}"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


class Broker:
    """`stop` and `start` keep the port. With `persistent`, they keep retained messages and the
    sessions of subscribers too, so that a subscriber misses nothing by being the later one back."""

    def __init__(self, folder, *, tls=False, client_ca=None, login=None, persistent=False):
        self._program = needs.program("mosquitto", "/usr/sbin/mosquitto")
        self._folder = folder / f"broker-{uuid.uuid4().hex[:8]}"
        self._folder.mkdir()
        self.port, self.login, self.ca_file, self.process = free_port(), login, None, None
        self.url = f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}"
        self._subscribers = []
        lines = [f"user {getpass.getuser()}", "max_queued_messages 0", "set_tcp_nodelay true"]
        lines += [f"allow_anonymous {'false' if login else 'true'}"]
        if persistent:
            lines += ["persistence true", f"persistence_location {self._folder}{os.sep}"]
        if login:
            passwords = self._folder / "passwords"
            tool = needs.program("mosquitto_passwd")
            subprocess.run([tool, "-c", "-b", passwords, *login], check=True)
            lines += [f"password_file {passwords}"]
        lines += [f"listener {self.port} 127.0.0.1"]
        if tls:
            self.ca_file, key = certificate(self._folder)
            lines += [f"certfile {self.ca_file}", f"keyfile {key}"]
        if client_ca:
            lines += [f"cafile {client_ca}", "require_certificate true"]
        (self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.close()
        self.stop(kill=True)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        with (self._folder / "log").open("w") as log:
            command = [self._program, "-c", self._folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stderr=log)
        wait_for(lambda: " running" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop(self, *, kill=False):
        if self.process is not None:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(PATIENCE_S)

    def subscribe(self, topics="#"):
        self._subscribers.append(Subscriber(self, topics))
        return self._subscribers[-1]

    def retained(self):
        """What a subscriber that comes now is told, by topic."""
        subscriber = Subscriber(self, "#")
        subscriber.close()
        return {heard.topic: heard.text for heard in subscriber.heard if heard.retained}


class Heard(NamedTuple):
    topic: str
    text: str
    qos: int
    retained: bool


class Subscriber:
    """Reconnects by itself, and asks the broker to keep its session."""

    def __init__(self, broker, topics):
        self.heard = []
        name = uuid.uuid4().hex
        client = self._client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.reconnect_delay_set(0.1, 0.1)
        if broker.login:
            client.username_pw_set(*broker.login)
        if broker.ca_file:
            client.tls_set(broker.ca_file)
        marked = []
        client.message_callback_add(name, lambda *_: marked.append(True))
        client.on_connect = lambda *_: client.subscribe([(topics, 1), (name, 1)])
        client.on_subscribe = lambda *_: client.publish(name, "comes after the retained ones", 1)
        client.on_message = lambda _client, _data, m: self.heard.append(
            Heard(m.topic, m.payload.decode(), m.qos, m.retain)
        )
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_for(lambda: marked)

    def texts(self, topic):
        return [heard.text for heard in self.heard if heard.topic == topic]

    def events(self):
        return [strict_json(heard.text) for heard in self.heard if '"event_id":' in heard.text]

    def publish(self, topic, text, retain=False):
        self._client.publish(topic, text, 1, retain).wait_for_publish(PATIENCE_S)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
