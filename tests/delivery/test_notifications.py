"""Through the real Apprise, to servers on loopback."""

import base64
import threading
from datetime import UTC, datetime, timedelta

import pytest

from heattrail_service.delivery import notifications
from support.broker import free_port
from support.hub import eventually, site
from support.webhook import Receiver

pytestmark = pytest.mark.anyio

JPEG = b"\xff\xd8 a picture"
NOW = datetime.now(UTC)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(notifications, "FIRST_PAUSE_S", 0.005)
    monkeypatch.setenv("no_proxy", "*")


def url(receiver, query=""):
    return f"json://anna:s3cret@127.0.0.1:{receiver.port}/s3cret{query}"


def alarm(hub, rule="fence", at_s=0, label="person", **fields):
    """With its snapshot. `at_s` counts from the start of the tests."""
    event_id = hub.next_event_id
    hub.store.evidence.add((event_id, ".jpg"), JPEG)
    body = {"rule": rule, "alarm": True, "direction": "left", "track": {"label": label}}
    body["snapshot"] = f"api/v1/events/{event_id}/snapshot.jpg"
    hub.emit(timestamp=(NOW + timedelta(seconds=at_s)).isoformat(), **body | fields)
    return event_id


def ids(receiver):
    return [int(message["message"].rpartition("=")[2]) for message in receiver.taken()]


def pictures(message):
    return [base64.b64decode(file["base64"]) for file in message["attachments"]]


async def settled(hub):
    await hub.flush()
    await eventually(lambda: all(c.backlog.cursor == hub.last_event_id for c in hub.channels))


async def test_an_alarm_comes_once_with_its_picture_through_an_outage_and_restarts(tmp_path):
    with Receiver() as flaky, Receiver() as steady:
        async with site(tmp_path, notify=[url(flaky), url(steady), url(steady)]) as hub:
            expected = [alarm(hub, recorded_at="2026-07-04T22:30:05Z")]
            alarm(hub, alarm=False)
            await settled(hub)
            flaky.stop()
            expected += [alarm(hub), alarm(hub)]
            await eventually(lambda: ids(steady) == expected)
            problem = await eventually(hub.problem_text)
            await eventually(lambda: hub.report("notify-1").waiting_events == 2)
        flaky.start()
        for _ in range(2):
            async with site(tmp_path, notify=[url(steady), url(flaky)]) as hub:
                await settled(hub)
                assert not hub.problem_text()
    assert ids(flaky) == ids(steady) == expected
    assert [pictures(message) for message in flaky.taken()] == [[JPEG]] * 3
    assert (flaky.taken()[0]["title"], flaky.taken()[0]["message"]) == (
        "Person crossed fence on yard",
        "Person crossed fence on yard to the left at 00:30:05 CEST, Sun 5 Jul.\n"
        "http://box/#/events?event=1",
    )
    assert problem.startswith("Notification 1 (JSON): cannot connect (Connection refused)")
    assert b"s3cret" not in b"".join(file.read_bytes() for file in tmp_path.glob("*.db*"))


async def test_a_corrected_url_gets_what_waited_and_an_added_one_starts_with_the_present(tmp_path):
    async with site(tmp_path, notify=[f"json://127.0.0.1:{free_port()}"]) as hub:
        waiting = alarm(hub)
        await eventually(hub.problem_text)
    with Receiver() as corrected, Receiver() as added:
        async with site(tmp_path, notify=[url(corrected), url(added)]) as hub:
            new = alarm(hub)
            await settled(hub)
    assert (ids(corrected), ids(added)) == ([waiting, new], [new])


async def test_a_slow_server_delays_no_other_channel_and_a_stop_waits_for_its_answer(tmp_path):
    may_answer = threading.Event()
    with (
        Receiver(lambda _: may_answer.wait() and 200) as slow,
        Receiver() as quick,
        Receiver() as hook,
    ):
        settings = {"notify": [url(slow), url(quick)], "webhook": hook.url}
        async with site(tmp_path, **settings, webhook_alarms_only=True) as hub:
            try:
                hub.emit(1, "zone.left", rule="porch", alarm=False)
                expected = [alarm(hub), alarm(hub)]
                await eventually(lambda: ids(quick) == expected)
                await eventually(lambda: [e["event_id"] for e in hook.taken()] == expected)
            finally:
                may_answer.set()
        async with site(tmp_path, **settings) as hub:
            await settled(hub)
    assert ids(slow) == expected


async def test_a_rules_quiet_time_holds_alarms_back_and_counts_them_across_a_restart(tmp_path):
    with Receiver() as receiver:
        async with site(tmp_path, notify=[url(receiver)]) as hub:
            expected = [alarm(hub, "quiet")]
            alarm(hub, "quiet", 1, recorded_at="2026-01-04T12:00:00Z")
            expected += [alarm(hub, "fence", 2), alarm(hub, "quiet", 3, stream="door")]
            await settled(hub)
        async with site(tmp_path, notify=[url(receiver)]) as hub:
            alarm(hub, "quiet", 59)
            expected += [alarm(hub, "quiet", 60), alarm(hub, "quiet", 120)]
            expected += [alarm(hub, "quiet", -600)]  # the clock was set back
            await settled(hub)
    assert ids(receiver) == expected
    notes = [message["message"].split("\n")[1:-1] for message in receiver.taken()]
    assert notes.pop(3) == ["2 earlier alarms were held back, from 13:00:00 CET, Sun 4 Jan."]
    assert not any(notes)


async def test_a_long_outage_ends_in_one_message_for_each_rule(tmp_path):
    with Receiver() as receiver:
        async with site(tmp_path, notify=[url(receiver)]) as hub:
            expected = [alarm(hub, "porch", -30_000)]
            expected += [alarm(hub, "quiet", -20_000 + 100 * n) for n in range(20)][-1:]
            await settled(hub)
    assert ids(receiver) == expected
    assert "19 earlier alarms were held back" in receiver.taken()[1]["message"]


async def test_a_refused_picture_is_left_out_and_a_refused_message_holds_up_no_other(tmp_path):
    def answer(message):
        return 400 if "bad" in message["title"] else 413 if message["attachments"] else 200

    with Receiver(answer) as receiver:
        async with site(tmp_path, notify=[url(receiver)]) as hub:
            alarm(hub, "bad")
            good = alarm(hub)
            await settled(hub)
            assert ids(receiver) == [good]
            assert hub.problem_text() == "notify-1: 1 event was refused for good, and left out."
            for picture in (JPEG, tmp_path / "evicted.jpg"):
                assert "refuses their pictures" in await hub.channels[0].test(picture)


async def test_a_busy_server_costs_no_message_its_picture(tmp_path):
    statuses = iter([500, 503, 429, 401, 404] * 2 + [200])
    with Receiver(lambda _: next(statuses)) as receiver:
        async with site(tmp_path, notify=[url(receiver)]) as hub:
            alarm(hub)
            await settled(hub)
    assert list(map(pictures, receiver.taken())) == [[JPEG]]


async def test_one_bad_recipient_of_a_url_neither_repeats_nor_stops_the_others(tmp_path):
    with Receiver(lambda message: 403 if message["topic"] == "bad" else 200) as receiver:
        both = f"ntfy://127.0.0.1:{receiver.port}/good/bad?mode=private&retry=1"
        async with site(tmp_path, notify=[both]) as hub:
            expected = [alarm(hub, snapshot=None), alarm(hub, snapshot=None)]
            await settled(hub)
            assert hub.report("notify-1").lost_events["refused"] == 2
    assert ids(receiver) == expected


@pytest.mark.parametrize(("form", "bold"), [("html", "<b>"), ("markdown", "**x**")])
async def test_a_label_stays_text(tmp_path, form, bold):
    with Receiver() as receiver:
        async with site(tmp_path, notify=[url(receiver, f"?format={form}")]) as hub:
            alarm(hub, label="<b>**x**\n@everyone <!here> [a](b) füchsin")
            await settled(hub)
    (message,) = receiver.taken()
    assert "füchsin" in message["message"] and bold not in message["message"]
    assert not [s for s in ("\n", "@everyone", "<!here", "](") if s in message["title"]]
