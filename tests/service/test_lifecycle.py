import contextlib
import itertools
import os
import signal
import socket
import statistics
from collections import deque

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from support.commands import box_of, refusal
from support.discs import disc_box
from support.service import PATIENCE_S, Service, is_gone, messages, until, wait_for

GATE = {"name": "gate", "kind": "line", "points": [[100, 240], [100, 0]]}


def test_sigterm_closes_every_client_and_flushes_the_last_events(service):
    pids = [
        service.add("busy", "walk.tiff", speed=4, loop=True)["pid"],
        service.add("idle", "walk.tiff", paused=True)["pid"],
    ]
    service.seed("idle", disc_box(40, 120))
    for name in ("busy", "busy", "idle"):
        service.stalled_client(f"/streams/{name}/video.mjpg")
    service.stalled_client("/ws", websocket=True)
    sockets = [service.websocket("stream=idle"), service.websocket()]
    subscriber = service.subscribe("idle/")
    until(subscriber, type="tracks")
    wait_for(lambda: service.stream("busy")["frame"] > 120)  # the stalled ones are full by now
    service.process.terminate()
    assert service.process.wait(PATIENCE_S) == 0
    assert service.log == ""
    assert all(map(is_gone, pids))
    for channel in (*sockets, subscriber):
        assert until(channel, type="track.ended")[-1]["reason"] == "the service stopped"
    with pytest.raises(ConnectionClosed, match="stopping"):
        list(messages(sockets[0]))


def test_a_client_that_connects_at_the_last_moment_does_not_hold_up_the_exit(service):
    clients = deque()

    def is_over():
        for client in clients:  # as a console does, which keeps its connection alive
            with contextlib.suppress(OSError):
                client.send(b"GET /readyz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        return service.process.poll() is not None

    service.call("GET", "/streams")
    service.process.terminate()
    with contextlib.suppress(ConnectionError):
        while True:
            clients.append(socket.create_connection(("127.0.0.1", service.port)))
            if len(clients) > 100:
                clients.popleft().close()
    try:
        wait_for(is_over)
    finally:
        for client in clients:
            client.close()


def test_sigkill_leaves_no_worker_no_file_and_no_port_behind(tmp_path):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    sources = ["--paused", "--source", "sim://walkers"]
    with Service(tmp_path, *sources, env={"TMPDIR": str(scratch)}) as service:
        front = psutil.Process(service.process.pid)
        service.websocket()
        with pytest.raises(Exception, match="timed out"):
            service.api.post("/streams", json={"id": "new", "source": "sim://size"}, timeout=0.05)
        wait_for(lambda: len(front.children()) == 2)  # the second is still starting
        workers = front.children()
        front.kill()
        wait_for(lambda: all(is_gone(worker.pid) for worker in workers))
    assert list(scratch.iterdir()) == []
    with Service(tmp_path, "--port", service.port, "--zmq", service.zmq_address) as again:
        assert (again.url, again.zmq_address) == (service.url, service.zmq_address)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_worker_is_replaced_and_ids_go_on(service, blow):
    other = service.add("other", "walk.tiff", paused=True)
    pid = service.add("cam", "walk.tiff", fps=1)["pid"]
    service.seed("cam", disc_box(40, 120))
    channel = service.websocket("stream=cam")
    os.kill(pid, blow)
    ended = until(channel, type="track.ended")[-1]
    assert "restarted" in ended["reason"]
    running = until(channel, type="stream.state", state="running")[-1]
    assert (running["frame"], running["time_s"]) > (ended["frame"], ended["time_s"])
    assert service.seed("cam", disc_box(40, 120))["id"] == 2
    assert service.stream("cam")["restarts"] == 1
    assert is_gone(pid)
    assert service.stream("other")["pid"] == other["pid"]


def test_no_request_waits_for_a_worker_that_is_loading_and_no_change_is_lost(service):
    service.add("cam", "walk.tiff", loop=True)
    file = service.call("POST", "/streams/cam/recording")["file"]
    pid = service.freeze_a_loading_worker("cam")
    for path in ("snapshot.jpg", "temperature?x=1&y=1"):
        reply = service.api.get(f"/streams/cam/{path}")
        assert (reply.status_code, "starting" in reply.json()["detail"]) == (409, True)
    seek = service.api.patch("/streams/cam", json={"position": 3, "rules": [GATE]})
    assert (seek.status_code, service.stream("cam")["rules"]) == (409, [])
    service.call("PATCH", "/streams/cam", {"speed": 4, "rules": [GATE]})
    assert service.call("DELETE", "/streams/cam/recording")["file"] == file
    assert service.api.get("/streams/cam/tracks.csv").is_success
    service.play("cam", False)

    os.kill(pid, signal.SIGCONT)
    wait_for(lambda: service.stream("cam")["state"] == "paused")
    service.call("POST", "/streams/cam/recording", {"file": "next"})
    service.call("PATCH", "/streams/cam", {"position": 0})
    service.seed("cam", disc_box(40, 120))
    service.play("cam")
    wait_for(lambda: service.events("type=line.crossed"))
    assert service.stream("cam")["pid"] == pid


def test_an_ended_recording_stays_ended_when_its_worker_is_replaced(service):
    pid = service.add("walk", "walk.tiff", fps=1000)["pid"]
    wait_for(lambda: service.stream("walk")["state"] == "ended")
    seen = service.events()[-1]["event_id"]
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: service.stream("walk")["restarts"])
    wait_for(lambda: service.api.get("/streams/walk/snapshot.jpg").is_success)
    assert (service.stream("walk")["state"], service.events(f"after={seen}")) == ("ended", [])


def test_the_demo_finds_and_counts_its_walkers_and_sounds_an_alarm(tmp_path):
    with Service(tmp_path, command="demo") as demo:
        states = (m["tracks"] for m in messages(demo.websocket()) if m["type"] == "tracks")
        seen = (
            t
            for tracks in states
            for t in tracks
            if (t["state"], t["label"]) == ("tracking", "person")
        )
        people = list(itertools.islice(seen, 100))
        demo.call("PATCH", "/streams/demo", {"speed": 2})
        wait_for(lambda: demo.call("GET", "/alarms") and demo.events("type=line.crossed"), 120)
    # The median, since a busy machine's detector looks seldom, and a box may slip in between.
    assert 15 < statistics.median(person["temp_mean_c"] or 0 for person in people) < 37
    assert len({box_of(one["box"]).centre for one in people if one["id"] == people[0]["id"]}) > 1


def test_a_configuration_starts_its_streams_and_one_bad_file_spares_the_rest(tmp_path, walk_tiff):
    (tmp_path / "walk.tiff").symlink_to(walk_tiff)
    config = tmp_path / "site.toml"
    config.write_text(
        'node = "gate"\r\nlost_timeout_s = 0.2\r\n'
        '[[streams]]\r\nid = "walk"\r\nsource = "walk.tiff"\r\nscale = 0.01\r\npaused = true\r\n'
        '[[streams]]\r\nid = "gone"\r\nsource = "gone.tiff"\r\n',
        encoding="utf-8-sig",
    )
    with Service(tmp_path, config) as service:
        walk, gone = service.call("GET", "/streams")
        assert (walk["state"], walk["radiometric"], gone["state"]) == ("paused", True, "failed")
        assert "gone.tiff" in gone["error"]
        assert next(messages(service.websocket()))["node"] == "gate"
        assert "gone.tiff" in service.health()["problems"][0]
        (tmp_path / "gone.tiff").symlink_to(walk_tiff)
        wait_for(lambda: service.stream("gone")["frame"])
        assert service.stream("gone")["restarts"] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "did you mean port"),
        ("port = 70000", "port"),
        ("port = ", "line 1"),
        ('[[streams]]\nid = "a"\nsource = "sim://size"\nlop = true', "streams[0].lop"),
        ('[[streams]]\nid = "a"\nsource = "sim://size"\n' * 2, "Two streams"),
        ('[[streams]]\nid = "a"\nsource = "gone.seq"', "gone.seq"),
        ('zmq = "tcp://0.0.0.0:5556"', "no access control"),
    ],
)
def test_a_bad_configuration_is_one_line(tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(text + "\n")
    ports = [] if "port" in text else ["--port", 0]
    zmq = [] if "zmq" in text else ["--zmq", "tcp://127.0.0.1:*"]
    assert cause in refusal("serve", tmp_path / "site.toml", "--data-dir", tmp_path, *ports, *zmq)


def test_a_port_in_use_is_one_line(service, tmp_path):
    common = ["serve", "--data-dir", tmp_path]
    assert "--port" in refusal(*common, "--port", service.port)
    assert "--zmq" in refusal(*common, "--port", 0, "--zmq", service.zmq_address)
