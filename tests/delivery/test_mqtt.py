import asyncio
import json
import re
import signal
import time
from dataclasses import replace

import jinja2
import pytest

from heattrail_service.delivery import StreamStatus, mqtt, retained
from support.broker import Broker, certificate, free_port
from support.hub import eventually, site

pytestmark = pytest.mark.anyio

STATUS = "heattrail/box/status"
# What Home Assistant accepts as a discovery topic.
DISCOVERY = re.compile(
    r"homeassistant/(binary_sensor|sensor|switch)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
)
IDLE = {"occupancy": None, "alarm_on": False, "temp_c": None, "problem": None}
GATE = {**IDLE, "name": "gate", "kind": "line", "counts": {"right": 2, "left": 0}}
PORCH = {**IDLE, "name": "porch", "kind": "zone", "counts": {"entered": 1}, "occupancy": 1}
MOTOR = {**IDLE, "name": "motor", "kind": "temperature", "counts": {}, "temp_c": 41.26}
YARD = StreamStatus("yard", "running", None, False, 1, [GATE, PORCH, MOTOR], None)
READINGS = {
    **{"state": "running", "tracks": "1", "blind": "OFF"},
    **{"armed": "ON", "armed changes at": "None"},
    **{"gate right": "2", "gate left": "0", "gate problem": "OFF"},
    **{"porch occupied": "ON", "porch occupancy": "1", "porch entered": "1"},
    **{"porch problem": "OFF", "motor alarm": "OFF", "motor temperature": "41.3"},
    "motor problem": "OFF",
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(mqtt, "FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(mqtt, "STREAMS_DUE_S", 0)
    monkeypatch.setattr(retained, "LOOK_EVERY_S", 0.02)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


def ids(listener):
    return list(dict.fromkeys(event["event_id"] for event in listener.events()))


def held(listener):
    return {
        topic: text for topic, text in {h.topic: h.text for h in listener.heard}.items() if text
    }


def readings(listener):
    """Each entity's value, by Home Assistant's rules for templates and availability."""

    def render(topic, template=None):
        text = topics.get(topic, "{}")
        return jinja2.Template(template).render(value_json=json.loads(text)) if template else text

    topics, found = held(listener), {}
    for config in (
        json.loads(text) for topic, text in topics.items() if DISCOVERY.fullmatch(topic)
    ):
        states = {render(a["topic"], a.get("value_template")) for a in config["availability"]}
        value = render(config["state_topic"], config["value_template"])
        found[config["name"]] = value if states == {"online"} else "unavailable"
    return found


def unavailable(*names):
    return dict.fromkeys(names, "unavailable")


async def online(listener, status=STATUS):
    await eventually(lambda: listener.texts(status)[-1:] == ["online"])


async def test_messages_state_and_discovery_go_over_tls_with_a_login(tmp_path, caplog):
    with Broker(tmp_path, tls=True, login=("anna", "p@ss/w#rd?")) as broker:
        listener, url = broker.subscribe(), broker.url.replace("//", "//anna:p@ss/w#rd?@")
        async with site(tmp_path, streams=[YARD], mqtt=url, mqtt_ca_file=broker.ca_file) as hub:
            await online(listener)
            assert readings(listener) == READINGS
            hub.emit()
            await eventually(lambda: listener.events() == hub.announced != [])
            hub.publish_tracks("yard", {}, {"tracks": []})
            await eventually(lambda: listener.texts("heattrail/box/yard/tracks"))
            qos = {heard.topic.rpartition("/")[2]: heard.qos for heard in listener.heard}
            assert (qos["line.crossed"], qos["tracks"]) == (1, 0)

            listener.heard.clear()
            listener.publish("homeassistant/status", "online")
            await eventually(lambda: readings(listener).keys() == READINGS.keys())
            before = broker.retained()
            assert not [text for text in before.values() if '"seq":' in text]
            hub.streams = [replace(YARD, rules=[PORCH, MOTOR])]
            await eventually(lambda: len(broker.retained()) == len(before) - 4)
            assert not [topic for topic in broker.retained() if "gate" in topic]
            (last_id,) = hub.emit()
            await hub.flush()
        await eventually(lambda: listener.texts(STATUS)[-1:] == ["offline"])
        assert ids(listener) == [last_id] and "w#rd" not in caplog.text


async def test_a_stale_reading_is_null_and_unavailable_and_an_alarm_stays(tmp_path, broker):
    listener = broker.subscribe()
    async with site(tmp_path, streams=[YARD], mqtt=broker.url) as hub:
        await online(listener)
        hub.streams = [replace(YARD, state="stalled", problem="No frame has come for 5 s.")]
        gone = unavailable("porch occupied", "porch occupancy", "motor alarm", "motor temperature")
        stalled = READINGS | gone | unavailable("tracks", "blind") | {"state": "stalled"}
        await eventually(lambda: readings(listener) == stalled)
        assert json.loads(held(listener)["heattrail/box/yard/rules/motor"])["temp_c"] is None

        covered = {**MOTOR, "alarm_on": True, "problem": "The lens is covered."}
        hub.streams = [replace(YARD, rules=[GATE, PORCH, covered])]
        hot = {"motor alarm": "ON", "motor problem": "ON", **unavailable("motor temperature")}
        await eventually(lambda: readings(listener) == READINGS | hot)


async def test_a_webhook_that_is_away_is_a_problem_but_makes_no_reading_stale(tmp_path, broker):
    listener, away = broker.subscribe(), f"http://127.0.0.1:{free_port()}"
    async with site(tmp_path, streams=[YARD], mqtt=broker.url, webhook=away) as hub:
        hub.emit()
        motor = {**MOTOR, "problem": await eventually(hub.delivery_problem)}
        hub.streams = [replace(YARD, rules=[GATE, PORCH, motor])]
        await eventually(lambda: readings(listener) == READINGS | {"motor problem": "ON"})


async def test_only_a_fresh_command_arms_and_only_where_that_is_switched_on(
    tmp_path, broker, caplog
):
    def configs(component):
        topics = broker.retained().items()
        return [json.loads(text) for topic, text in topics if f"/{component}/" in topic]

    listener, topic = broker.subscribe(), "heattrail/box/yard/armed/set"
    listener.publish(topic, "OFF", retain=True)
    async with site(tmp_path, streams=[YARD], mqtt=broker.url, mqtt_arming=True) as hub:
        await online(listener)
        await eventually(lambda: topic not in broker.retained())
        (switch,), (button,) = configs("switch"), configs("button")
        assert switch["command_topic"] == button["command_topic"] == topic
        bad = ("TOGGLE", '{"armed": false, "for": 5}', '{"armed": false, "armed_for_s": NaN}')
        for command in ("OFF", *bad, " on\n", button["payload_press"]):
            listener.publish(topic, command)
        await eventually(lambda: len(hub.commands) == 3)
        assert hub.commands == [
            ("yard", armed, "set through MQTT", for_s)
            for armed, for_s in ((False, None), (True, None), (False, 3600))
        ]
        assert caplog.text.count("is ignored") == 1 + len(bad)
        until = "2027-01-01T12:00:00.000Z"
        hub.streams = [replace(YARD, armed=False, armed_until=until)]
        disarmed = READINGS | {"armed": "OFF", "armed changes at": until}
        await eventually(lambda: readings(listener) == disarmed)
    await eventually(lambda: listener.texts(STATUS)[-1] == "offline")
    async with site(tmp_path, streams=[YARD], mqtt=broker.url) as hub:
        await online(listener)
        listener.heard.clear()
        listener.publish(topic, "OFF")
        listener.publish(STATUS, "offline")  # once this is put right, the command has had its turn
        await online(listener)
        assert hub.commands == []
        await eventually(lambda: configs("switch") == configs("button") == [])


async def test_a_broker_that_has_forgotten_all_is_told_again(tmp_path, broker):
    async with site(tmp_path, streams=[YARD], mqtt=broker.url):
        await online(broker.subscribe())
        before = broker.retained()
        broker.stop(kill=True)
        broker.start()
        await online(broker.subscribe())
        assert broker.retained() == before


async def test_events_of_an_outage_and_a_restart_come_in_order_and_history_does_not(tmp_path):
    async with site(tmp_path) as hub:
        hub.emit(3)
    with Broker(tmp_path, persistent=True) as broker:
        listener = broker.subscribe()
        async with site(tmp_path, streams=[YARD], mqtt=broker.url) as hub:
            expected = hub.emit()
            await eventually(lambda: ids(listener) == expected)
            broker.stop()
            broker.start()
            await eventually(lambda: listener.texts(STATUS).count("online") >= 2)
            broker.process.send_signal(signal.SIGSTOP)  # it takes bytes, and acknowledges nothing
            expected += hub.emit(2)
            await hub.flush()
            broker.stop(kill=True)
            await eventually(hub.problem_text)
            expected += hub.emit(120)  # more than a page
        async with site(tmp_path, streams=[replace(YARD, rules=[GATE])], mqtt=broker.url) as hub:
            assert "MQTT" in await eventually(hub.delivery_problem)
            broker.start()
            await eventually(lambda: ids(listener) == expected and not hub.problem_text())
            await eventually(
                lambda: not [t for t in broker.retained() if re.search("porch|motor", t)]
            )
            # Home Assistant would have dropped an entity, and what its user has set for it.
            assert not [h for h in listener.heard if not h.text and "gate" in h.topic]


async def test_two_nodes_share_a_broker_each_with_its_own_rate_of_tracks(tmp_path, broker):
    listener, shared = (
        broker.subscribe(),
        {"mqtt": broker.url, "streams": [replace(YARD, rules=[])]},
    )
    async with (
        site(tmp_path / "a", node="a b/+#", mqtt_tracks_per_s=0, **shared) as first,
        site(tmp_path / "b", node="a_b_", mqtt_tracks_per_s=20, **shared) as second,
    ):
        await eventually(lambda: [heard.text for heard in listener.heard].count("online") == 2)
        configs = [json.loads(t) for k, t in held(listener).items() if DISCOVERY.fullmatch(k)]
        assert len({config["unique_id"] for config in configs}) == 10
        started_s = time.monotonic()
        while len(sent := listener.texts("heattrail/a_b_/yard/tracks")) < 6:
            for hub in (first, second):
                hub.publish_tracks("yard", {}, {})
            await asyncio.sleep(0.002)
        assert len(sent) <= 20 * (time.monotonic() - started_s) + 2
        first.emit()
        await eventually(lambda: listener.texts("heattrail/a%20b%2F%2B%23/yard/line.crossed"))
        assert not listener.texts("heattrail/a%20b%2F%2B%23/yard/tracks")
        first.streams = []
        await eventually(lambda: len(broker.retained()) == 1 + (2 + 5))
        assert "heattrail/a_b_/yard/state" in broker.retained()


async def test_two_services_with_one_node_name_leave_each_other_alone(tmp_path, broker):
    listener = broker.subscribe()
    async with site(tmp_path / "a", streams=[YARD], mqtt=broker.url) as first:
        await online(listener)
        async with site(
            tmp_path / "b", streams=[replace(YARD, id="dock")], mqtt=broker.url
        ) as second:
            first.emit(2)
            second.emit(3, stream="dock")
            await eventually(lambda: len(listener.events()) == 5)
            assert not first.problem_text() + second.problem_text()
        await eventually(lambda: re.search("heattrail_box_.* disconnected", broker.log))
        await eventually(lambda: broker.retained()[STATUS] == "online")
    clients = re.findall(r" as (heattrail_\S+)", broker.log)
    assert len(clients) == len(set(clients)) == 2
    assert not [heard for heard in listener.heard if not heard.text]


async def test_a_refused_login_is_logged_once_and_shows_in_health(tmp_path, caplog):
    with Broker(tmp_path, login=("anna", "right")) as broker:
        login = {"mqtt_username": "anna", "mqtt_password": "hunter2"}
        async with site(tmp_path, mqtt=broker.url, **login) as hub:
            await eventually(lambda: broker.log.count("not authorised") >= 3)
            assert "login is refused" in hub.problem_text()
            assert len(caplog.records) == 1 and "hunter2" not in caplog.text + hub.problem_text()


async def test_tls_checks_the_authority_and_the_name_and_can_show_a_certificate(
    tmp_path, monkeypatch
):
    cert, key = certificate(tmp_path, "client")
    own = {"mqtt_cert_file": cert, "mqtt_key_file": key}
    with Broker(tmp_path, tls=True, client_ca=cert) as broker:
        trusting = {"mqtt": broker.url, "mqtt_ca_file": broker.ca_file}
        async with site(tmp_path, **trusting, **own) as hub:
            await eventually(lambda: hub.emit() and hub.channels[0].backlog.cursor)
        monkeypatch.setattr(mqtt, "GREETING_S", 0.2)
        for settings, cause in [
            ({"mqtt": broker.url, **own}, "certificate is refused.*self.signed"),
            ({**trusting, **own, "mqtt": broker.url.replace("127.0.0.1", "localhost")}, "mismatch"),
            (trusting, "client certificate|TLS"),
            ({"mqtt": broker.url.replace("mqtts", "mqtt")}, "needs mqtt://"),
        ]:
            async with site(tmp_path, **settings) as hub:
                assert re.search(cause, await eventually(hub.problem_text))
        assert broker.log.count(" as heattrail_box_") == 1


async def test_a_stalled_broker_is_owed_events_but_no_tracks_and_holds_up_no_exit(tmp_path):
    with Broker(tmp_path, tls=True) as broker:
        listener = broker.subscribe()
        async with site(tmp_path, mqtt=broker.url, mqtt_ca_file=broker.ca_file) as hub:
            expected = hub.emit()
            await eventually(listener.events)
            broker.process.send_signal(signal.SIGSTOP)
            for _ in range(1000):  # they fill the sockets' buffers several times over
                hub.publish_tracks("yard", {}, {"padding": "x" * 4000})
                await asyncio.sleep(0)
            expected += hub.emit(2)
            broker.process.send_signal(signal.SIGCONT)
            await eventually(lambda: ids(listener) == expected)
            assert 0 < len(listener.texts("heattrail/box/yard/tracks")) < 250
            broker.process.send_signal(signal.SIGSTOP)
            hub.emit()
            await hub.flush()
        broker.process.send_signal(signal.SIGCONT)
        await eventually(lambda: listener.texts(STATUS)[-1] == "offline")
