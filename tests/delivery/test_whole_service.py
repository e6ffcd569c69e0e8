"""From a real stream to every channel, and back into health and the metrics."""

import base64
import io
import json

import av
import psutil

from support.broker import Broker
from support.discs import disc_box
from support.service import wait_for
from support.webhook import Receiver

LINE = {"kind": "line", "points": [[50, 64], [50, 0]], "alarm": True}
HOT = {"kind": "temperature", "points": [[0, 0], [160, 0], [160, 64], [0, 64]], "above_c": 30}


def test_labels_go_out_an_outage_shows_everywhere_and_a_crash_loses_nothing(
    tmp_path, start_service
):
    def retained(topic):
        return json.loads((listener.texts(f"heattrail/box/walk/{topic}") or ["{}"])[-1])

    def crossings():
        return [m for m in phone.taken() if m["title"] == "Füchsin crossed gate on walk"]

    with Broker(tmp_path) as broker, Receiver() as receiver, Receiver() as phone:
        listener = broker.subscribe()
        channels = {"mqtt": broker.url, "mqtt_arming": True, "webhook": receiver.url}
        channels["notify"] = json.dumps([f"json://127.0.0.1:{phone.port}/s3cret"])
        with start_service(**channels, timezone="Asia/Tokyo") as service:
            service.call("PUT", "/streams/walk/rules/gate", LINE)
            service.call("PUT", "/streams/walk/rules/motor", HOT | {"for_s": 0})
            service.seed("walk", disc_box(40, 32), label="Füchsin")
            service.call("PATCH", "/streams/walk", {"paused": False, "loop": True})
            (message,) = wait_for(crossings)
            worker = psutil.Process(service.stream("walk")["pid"])
            assert "s3cret" not in str(worker.environ())
            worker.kill()
            crossing = service.events("type=line.crossed")[0]
            sentence, link = message["message"].split("\n")
            assert " JST, " in sentence
            assert link == f"{service.url}/#/events?event={crossing['event_id']}"
            snapshot = service.api.get(f"{service.url}/{crossing['snapshot']}").content
            assert base64.b64decode(message["attachments"][0]["base64"]) == snapshot
            for query, width in (("", 640), ("?overlay=false", 160)):
                clip = service.api.get(f"{service.url}/{crossing['clip']}{query}").content
                with av.open(io.BytesIO(clip)) as video:
                    assert {picture.width for picture in video.decode(video=0)} == {width}
            for heard in (listener.events, receiver.taken):
                wait_for(lambda h=heard: crossing in h())

            listener.publish("heattrail/box/walk/armed/set", '{"armed":false,"armed_for_s":600}')
            until = wait_for(lambda: retained("state")["armed_until"])
            assert (service.stream("walk")["armed"], retained("state")["armed"]) == (False, False)
            assert service.events("type=stream.disarmed")[0]["until"] == until

            wait_for(lambda: service.stream("walk")["state"] == "running")
            receiver.stop()
            service.seed("walk", disc_box(140, 20))
            wait_for(lambda: "Webhook" in (retained("rules/motor").get("problem") or ""))
            motor = retained("rules/motor")
            assert (motor["temp_c"] > 30, motor["alarm_on"]) == (True, True)
            assert "Webhook" in service.call("GET", "/streams/walk/rules/motor")["problem"]
            assert "Webhook" in str(service.health())

            (test,) = service.call("POST", "/notifications/test")
            assert test == {"name": "Notification 1 (JSON)", "problem": None}
            assert [m for m in phone.taken() if "test" in m["title"] and m["attachments"]]
            phone.answer = lambda _: 401
            (test,) = service.call("POST", "/notifications/test")
            assert test["problem"] == "Notification 1 (JSON): it answers 401."
            phone.answer = lambda _: 200
            metrics = service.api.get(f"{service.url}/metrics").text
            for channel in ("webhook", "notify-1"):
                assert f'lost_events_total{{channel="{channel}",reason="refused"}} 0.0' in metrics
            assert "s3cret" not in metrics + service.log + service.api.get("/notifications").text

            service.play("walk", False)
            wait_for(lambda: retained("rules/motor")["temp_c"] is None)
            service.process.kill()
        wait_for(lambda: broker.retained()["heattrail/box/status"] == "offline")
        receiver.start()
        with start_service(**channels) as service:
            expected = service.event_ids()
            for heard in (receiver.taken, listener.events):
                wait_for(lambda h=heard: set(expected) <= {event["event_id"] for event in h()})
            assert retained("rules/motor")["alarm_on"] is True
    assert len(crossings()) == 1
