"""Each limit is met, then passed by one, by a service under a cap on memory and time."""

import contextlib
import json
import resource
import select
import shutil
import socket

import numpy as np
import psutil
import pytest
import tifffile
from websockets.exceptions import InvalidStatus

from heattrail import InputError
from heattrail_service.config import load_settings
from support.service import Service, until, wait_for

pytestmark = pytest.mark.timeout(90)

CAP_BYTES = 768 * 2**20  # for the front and for each worker
JSON = {"Content-Type": "application/json"}
LINE = {"kind": "line", "points": [[10, 0], [10, 99]]}


@pytest.fixture(scope="module")
def capped(tmp_path_factory, walk_tiff):
    env = {"HEATTRAIL_MAX_STREAMS": "2"}
    with Service(tmp_path_factory.mktemp("capped"), env=env) as service:
        psutil.Process(service.process.pid).rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        shutil.copy(walk_tiff, service.media)
        service.add("walk", "walk.tiff", paused=True)
        yield service
        assert service.stream("walk")["restarts"] == 0


def refusal(reply):
    return f"{reply.status_code} {reply.json()['detail']}"


def post(service, body):
    return service.api.post("/alarms/acknowledge", content=body, headers=JSON)


def test_body_size(capped):
    body = b'{"up_to": 0}'.ljust(2**20)
    assert post(capped, body).status_code == 204
    for too_much in (body + b" ", iter([body, b" "])):  # announced, and in chunks
        assert refusal(post(capped, too_much)).startswith("413 The body is over 1 MiB")


def test_nesting(capped):
    assert "nested" not in refusal(post(capped, "[" * 16 + "1" + "]" * 16))
    for depth in (17, 500, 500_000):
        reply = post(capped, "[" * depth + "1" + "]" * depth)
        assert refusal(reply).startswith("422 The body is nested more than 16")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"source": "a\0.tiff"}, "NUL"),
        ({"\ud800": 1}, "surrogate"),
        ({"rules": [{**LINE, "name": "a", "labels": ["\udfff"]}]}, "surrogate"),
        ({"rules": [{**LINE, "name": "a", "size": [2**63, 1]}]}, "64 bits"),
    ],
)
def test_values_that_nothing_can_hold(capped, fields, cause):
    body = json.dumps({"id": "a", "source": "walk.tiff", **fields})
    assert cause in refusal(capped.api.post("/streams", content=body, headers=JSON))


@pytest.mark.parametrize("date", ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0"])
def test_dates_at_the_ends_of_time(capped, date):
    for path in ("/events", "/events.csv", "/counts"):
        assert capped.api.get(path, params={"since": date, "until": date}).status_code == 200


def test_streams(capped):
    capped.add("second", "walk.tiff", paused=True)
    reply = capped.api.post("/streams", json={"id": "third", "source": "walk.tiff"})
    capped.call("DELETE", "/streams/second")
    assert refusal(reply).startswith("409 The service holds 2 streams")


def test_streams_in_a_configuration(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(
        "".join(f'[[streams]]\nid = "s{n}"\nsource = "sim://size"\n' for n in range(64))
    )
    assert len(load_settings(path, {}).streams) == 64
    with pytest.raises(InputError, match="65 streams, and max_streams is 64"):
        load_settings(path, {}, [{"source": "sim://size"}])
    path.write_text("#".ljust(2**20 + 1))
    with pytest.raises(InputError, match="over 1 MiB"):
        load_settings(path, {})


def test_rules_and_their_points(capped):
    capped.add(
        "ruled", "walk.tiff", paused=True, rules=[{**LINE, "name": f"r{n}"} for n in range(64)]
    )
    angles = np.linspace(0, 6.2, 257)
    ring = (100 + 80 * np.stack([np.cos(angles), np.sin(angles)], axis=1)).tolist()
    one_more = capped.api.put("/streams/ruled/rules/more", json=LINE)
    full, over = (
        capped.api.put("/streams/ruled/rules/r0", json={"kind": "zone", "points": points})
        for points in (ring[:256], ring)
    )
    capped.call("DELETE", "/streams/ruled")
    assert "422 rules: List should have at most 64" in refusal(one_more)
    assert full.status_code == 200
    assert "422 points: List should have at most 256" in refusal(over)


def test_picture_size(capped):
    replies = []
    for height, width in [(2161, 4096), (8192, 8192), (2160, 4096)]:
        picture = np.full((height, width), 29_000, np.uint16)
        tifffile.imwrite(capped.media / "large.tiff", picture, compression="zstd")
        replies.append(capped.api.post("/streams", json={"id": "large", "source": "large.tiff"}))
    assert capped.api.get("/streams/large/snapshot.jpg").status_code == 200
    capped.call("DELETE", "/streams/large")
    assert refusal(replies[0]).startswith("422 The picture is 4096×2161, over the limit")
    assert refusal(replies[1]).startswith("422 The picture is 8192×8192, over the limit")


def test_viewers(capped):
    video = "/streams/walk/video.mjpg"
    viewers = [capped.stalled_client(video) for _ in range(64)]
    viewers += [capped.stalled_client("/ws", websocket=True) for _ in range(64)]
    assert refusal(capped.api.get(video)).startswith("429 The service has 128 viewers")
    with pytest.raises(InvalidStatus, match="429"):
        capped.websocket()
    assert capped.api.get("/streams/walk/snapshot.jpg").status_code == 200
    for viewer in viewers:
        viewer.close()
    wait_for(lambda: len(psutil.Process(capped.process.pid).net_connections()) < 5)
    for viewer in [capped.stalled_client("/ws", websocket=True) for _ in range(128)]:
        viewer.close()  # every place had been given back


def test_connections_and_the_time_for_a_request(capped):
    def connect(start=b""):
        client = stack.enter_context(socket.create_connection(("127.0.0.1", capped.port), 30))
        client.sendall(start)
        return client

    with contextlib.ExitStack() as stack:
        wait_for(lambda: len(psutil.Process(capped.process.pid).net_connections()) == 2)
        websocket = stack.enter_context(capped.websocket())
        head = b"POST /api/v1/streams HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        slow_body, dripping = connect(head + b"Content-Length: 9\r\n\r\n{"), connect(head + b"X: ")
        silent = [connect() for _ in range(768 - 3)]
        assert connect().recv(999).startswith(b"HTTP/1.1 429")
        while not select.select([dripping], [], [], 0.7)[0]:
            dripping.sendall(b"a")
        for client in (slow_body, silent[0], silent[-1]):
            assert b"did not arrive within 10 s" in client.recv(999)
        capped.play("walk")
        capped.play("walk", False)
        until(websocket, type="stream.state", state="paused")  # it outlived the others


def test_tracks(capped):
    seed = {"box": {"x": 20, "y": 20, "w": 12, "h": 12}, "tracker": "meanshift"}
    for _ in range(256):
        capped.call("POST", "/streams/walk/tracks", seed)
    reply = capped.api.post("/streams/walk/tracks", json=seed)
    assert refusal(reply).startswith("422 A stream holds 256 tracks")
