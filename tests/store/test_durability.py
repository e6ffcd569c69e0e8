import contextlib
import os
import random
import shutil
import signal
from itertools import islice

from websockets.exceptions import ConnectionClosed

from support.discs import disc_box
from support.disk import fill
from support.service import Service, messages, until, wait_for

LINE = {"kind": "line", "points": [[10, 48], [10, 0]]}


def announced_until_closed(channel):
    events = []
    with contextlib.suppress(ConnectionClosed):
        events.extend(m for m in messages(channel) if "event_id" in m)
    return events


def test_kills_lose_no_announced_event_and_repeat_no_id(tmp_path, busy_config):
    rng, announced, track_ids = random.Random(0), [], []
    for _ in range(5):
        with Service(tmp_path, busy_config) as service:
            channel = service.websocket()
            track_ids.append(service.seed("motor", disc_box(32, 24))["id"])
            events = (message for message in messages(channel) if "event_id" in message)
            announced += islice(events, rng.randint(5, 12))
            service.process.kill()
            announced += announced_until_closed(channel)
    with Service(tmp_path, busy_config) as service:
        stored = {event["event_id"]: event for event in service.all_events()}
    assert [stored.get(e["event_id"]) for e in announced if e["stored"]] == [
        event for event in announced if event["stored"]
    ]
    assert sum(event["stored"] for event in announced) > 20
    ids = [event["event_id"] for event in announced]
    assert (ids, track_ids) == (sorted(set(ids)), sorted(set(track_ids)))
    heat = [event["type"] for event in stored.values() if event.get("rule")]
    assert set(heat[::2]) == {"temperature.alarm"}
    assert set(heat[1::2]) == {"temperature.clear"}


def test_ids_hold_through_a_new_stream_a_new_worker_and_a_new_service(tmp_path, walk_tiff):
    with Service(tmp_path) as service:
        shutil.copy(walk_tiff, service.media)
        service.add("a", "walk.tiff", paused=True)
        ids = [service.seed("a", disc_box(40, 120), tracker="meanshift")["id"] for _ in range(50)]
        service.add("b", "walk.tiff", paused=True)
        assert [track["id"] for track in service.tracks("a")] == ids == list(range(1, 51))
        os.kill(service.stream("a")["pid"], signal.SIGKILL)
        wait_for(lambda: (s := service.stream("a"))["restarts"] and s["state"] == "paused")
        assert service.seed("a", disc_box(40, 120))["id"] == 51
    with Service(tmp_path) as service:
        assert service.seed("a", disc_box(40, 120))["id"] == 52
        assert service.seed("b", disc_box(40, 120))["id"] == 1


def test_on_a_full_disk_alarms_go_on_a_change_says_so_and_a_crash_repeats_no_id(
    tmp_path, small_disk, busy_config
):
    with Service(tmp_path, busy_config) as service:
        channel = service.websocket()
        # Evidence gives way until there is none left.
        for message in messages(channel):
            fill(small_disk)
            if message.get("stored") is False and not list(small_disk.glob("evidence/*/*")):
                break
        until(channel, type="temperature.alarm", stored=False)
        replies = (service.api.put(f"/streams/motor/rules/r{n}", json=LINE) for n in range(20))
        refusal = next(reply for reply in replies if reply.status_code != 200)
        assert (refusal.status_code, "not saved" in refusal.text) == (507, True)
        assert "cannot be stored" in service.api.get(f"{service.url}/healthz").text
        track_id = service.seed("motor", disc_box(32, 24))["id"]
        service.process.kill()
        last_id = announced_until_closed(channel)[-1]["event_id"]
    (small_disk / "filler").unlink()
    with Service(tmp_path, busy_config) as service:
        assert until(service.websocket(), stored=True)[-1]["event_id"] > last_id
        assert service.seed("motor", disc_box(32, 24))["id"] > track_id
        assert service.api.get("/streams/motor/snapshot.jpg").status_code == 200
