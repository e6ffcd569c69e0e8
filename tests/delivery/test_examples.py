import contextlib
import json
import os
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from support.broker import free_port
from support.needs import REPOSITORY
from support.service import PATIENCE_S, wait_for

TOKEN = "a-token-for-the-examples"


def command(name, *arguments):
    return [sys.executable, REPOSITORY / "examples" / f"{name}.py", *map(str, arguments)]


@pytest.fixture
def example(tmp_path):
    """Starts one, and gives its process and a function for the lines that it has printed."""
    with contextlib.ExitStack() as cleanup:

        def start(name, *arguments):
            output, env = tmp_path / f"{name}.txt", {**os.environ, "HEATTRAIL_TOKEN": TOKEN}
            with output.open("w") as file:
                process = subprocess.Popen(command(name, *arguments), stdout=file, env=env)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process, lambda: output.read_text().split("\n")[:-1]

        yield start


def test_clients_go_on_across_a_restart_one_misses_no_event_and_a_slow_one_skips_states(
    tmp_path, start_service, example
):
    zeromq = f"ipc://{tmp_path}/zmq"
    addresses = ("--port", free_port(), "--zmq", zeromq)
    with start_service(*addresses, token=TOKEN) as service:
        service.make_events()
        follower, events = example(
            "every_event", "--url", service.url, "--zmq", zeromq, "--after", 1
        )
        _, watched = example("websocket_client", "walk", "--url", service.url)
        wait_for(lambda: events() and "walk: 0 tracked" in watched())
        service.make_events()
        wait_for(lambda: f"walk: event {service.event_ids()[-1]}, track.ended" in watched())
        for name in ("every_event", "websocket_client"):
            arguments = ("--zmq", zeromq) * (name == "every_event")
            refused = subprocess.run(
                command(name, "--url", service.url, *arguments),
                capture_output=True,
                text=True,
                timeout=PATIENCE_S,
            )
            assert refused.returncode == 1 and "Is HEATTRAIL_TOKEN set?" in refused.stderr
        follower.send_signal(signal.SIGSTOP)
    with start_service(*addresses, token=TOKEN) as service:
        service.make_events(2)  # ZeroMQ sends these to nobody
        follower.send_signal(signal.SIGCONT)
        service.make_events()
        wait_for(lambda: list(map(json.loads, events())) == service.events("after=1"))
        seen = len(watched())
        wait_for(lambda: service.make_events() or len(watched()) > seen)

        _, lines = example("newest_state", "walk", "--zmq", zeromq, "--work-s", 0.3)
        wait_for(lines)
        service.call("PATCH", "/streams/walk", {"paused": False, "speed": 8})
        wait_for(lambda: service.stream("walk")["state"] == "ended")
        last = service.stream("walk")["frame"]
        acted = len(lines())
        wait_for(lambda: len(lines()) >= acted + 2)
        frames = [json.loads(line)["frame"] for line in lines()]
    assert frames[acted + 1] == last
    assert max(later - earlier for earlier, later in pairwise(frames)) > 5
