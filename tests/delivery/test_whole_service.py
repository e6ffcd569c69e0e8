"""From a real stream to the broker and the webhook, and back into health and the metrics."""

import json

from support.broker import Broker
from support.discs import disc_box
from support.service import wait_for
from support.webhook import Receiver

LINE = {"kind": "line", "points": [[60, 240], [60, 0]]}
HOT = {"kind": "temperature", "points": [[0, 0], [320, 0], [320, 240], [0, 240]], "above_c": 30}


def test_labels_go_out_an_outage_shows_everywhere_and_a_crash_loses_nothing(
    tmp_path, start_service
):
    def motor():
        return json.loads((listener.texts("heattrail/box/walk/rules/motor") or ["{}"])[-1])

    with Broker(tmp_path) as broker, Receiver() as receiver:
        listener, channels = broker.subscribe(), {"mqtt": broker.url, "webhook": receiver.url}
        with start_service(**channels) as service:
            service.call("PUT", "/streams/walk/rules/gate", LINE)
            service.call("PUT", "/streams/walk/rules/motor", HOT)
            service.seed("walk", disc_box(40, 120), label="Füchsin")
            service.call("PATCH", "/streams/walk", {"paused": False, "loop": True})
            crossing = wait_for(lambda: service.events("type=line.crossed"))[0]
            assert crossing["track"]["label"] == "Füchsin"
            wait_for(lambda: crossing["event_id"] in [e["event_id"] for e in listener.events()])
            wait_for(lambda: crossing["event_id"] in [e["event_id"] for e in receiver.taken()])
            for event in listener.events() + receiver.taken():
                assert event.get("track", crossing["track"])["label"] == "Füchsin"

            receiver.stop()
            service.seed("walk", disc_box(200, 40))
            wait_for(lambda: "Webhook" in (motor().get("problem") or ""))
            assert (motor()["temp_c"] > 30, motor()["alarm_on"]) == (True, True)
            assert "Webhook" in service.call("GET", "/streams/walk/rules/motor")["problem"]
            assert "Webhook" in str(service.health())
            metrics = service.api.get(f"{service.url}/metrics").text
            assert 'heattrail_lost_events_total{channel="webhook",reason="refused"} 0.0' in metrics

            service.play("walk", False)
            wait_for(lambda: motor()["temp_c"] is None)
            service.process.kill()
        wait_for(lambda: broker.retained()["heattrail/box/status"] == "offline")
        receiver.start()
        with start_service(**channels) as service:
            expected = service.event_ids()
            for heard in (receiver.taken, listener.events):
                wait_for(lambda h=heard: set(expected) <= {event["event_id"] for event in h()})
            assert motor()["alarm_on"] is True
