import hmac
import itertools
import random
import threading
from collections import Counter

import pytest

from heattrail_service.delivery import channel, webhook
from support.broker import certificate
from support.hub import eventually, site
from support.webhook import Receiver

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for name in ("FIRST_PAUSE_S", "REJECTION_PAUSE_S", "OUTAGE_AFTER_S"):
        monkeypatch.setattr(webhook, name, getattr(webhook, name) / 200)


def ids(receiver):
    return [event["event_id"] for event in receiver.taken()]


async def test_a_receiver_that_falls_behind_is_a_problem_until_it_has_caught_up(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(channel, "LATE_S", 0.2)
    is_quick = threading.Event()

    def slowly(_):
        is_quick.wait(0.1)
        return 204

    with Receiver(slowly) as receiver:
        async with site(tmp_path, webhook=receiver.url) as hub:
            expected = hub.emit(300)
            assert "behind" in await eventually(hub.delivery_problem)
            assert "behind" in hub.problem_text()
            is_quick.set()
            await eventually(lambda: ids(receiver) == expected and not hub.problem_text())


async def test_chosen_events_are_signed_and_outlast_an_outage_and_a_restart(tmp_path, caplog):
    tls = certificate(tmp_path)
    with Receiver(tls=tls) as receiver:
        settings = {
            "webhook": f"{receiver.url}/hook/s3cret?k=s3cret",
            "webhook_types": ["Line.Crossed"],
            "webhook_secret": "signing",
            "webhook_token": "t0ken",
            "webhook_ca_file": tls[0],
        }
        async with site(tmp_path, **settings) as hub:
            expected = hub.emit(2)
            hub.emit(1, "zone.entered")
            await eventually(lambda: hub.channels[0].backlog.cursor == 3)
            receiver.stop()
            expected += hub.emit(3)
            problem = await eventually(hub.problem_text)
            assert hub.delivery_problem() == f"Events cannot go out. {problem}"
            await eventually(lambda: hub.report("webhook").waiting_events == 3)
        receiver.start()
        async with site(tmp_path, **settings) as hub:
            await eventually(lambda: ids(receiver) == expected)
            assert not hub.problem_text() and hub.delivery_problem() is None
    assert "Webhook" in problem and "s3cret" not in problem + caplog.text
    for post in receiver.posts:
        signature = hmac.new(b"signing", post.body, "sha256").hexdigest()
        assert post.headers["X-Heattrail-Signature"] == f"sha256={signature}"
        assert post.headers["Authorization"] == "Bearer t0ken"
        assert post.path == "/hook/s3cret?k=s3cret"


def at_random(share, *statuses):
    rng = random.Random(0)
    return lambda event: rng.choice(statuses) if rng.random() < share else 204


def in_turn(*runs):
    statuses = itertools.cycle([status for status, count in runs for _ in range(count)])
    return lambda event: next(statuses)


def at_first(status, tries):
    """Every seventh event fails that often."""
    seen = Counter()

    def answer(event):
        seen[event["event_id"]] += 1
        return status if event["event_id"] % 7 == 0 and seen[event["event_id"]] <= tries else 204

    return answer


@pytest.mark.parametrize(
    "answer",
    [
        at_random(0.5, 500),
        at_random(0.5, 400),
        at_random(0.7, 302, 401, 404, 409, 429, 500, 503),
        in_turn((204, 10), (422, 40)),
        at_first(500, 25),
    ],
    ids=["500 half the time", "400 half the time", "all sorts", "bursts", "some for long"],
)
async def test_passing_trouble_loses_nothing(tmp_path, answer):
    with Receiver(answer) as receiver:
        async with site(tmp_path, webhook=receiver.url) as hub:
            expected = hub.emit(40)
            await eventually(lambda: sorted(ids(receiver)) == expected and not hub.problem_text())
            assert hub.report("webhook").lost_events == {"purged": 0, "refused": 0}


async def test_a_receiver_that_takes_nothing_loses_nothing(tmp_path):
    with Receiver(lambda event: 307) as receiver:
        async with site(tmp_path, webhook=f"{receiver.url}/hook") as hub:
            expected = hub.emit(4)
            await eventually(lambda: len(receiver.posts) > 30)
            assert "redirect" in hub.problem_text()
            receiver.answer = lambda event: 200
            await eventually(lambda: sorted(ids(receiver)) == expected)
    assert {post.path for post in receiver.posts} == {"/hook"}


async def test_a_bad_event_blocks_nothing_and_is_counted_or_kept(tmp_path):
    bad = {2: 422, 3: 500}
    with Receiver(lambda event: bad.get(event["event_id"], 200)) as receiver:
        async with site(tmp_path, webhook=receiver.url) as hub:
            hub.emit(6)
            await eventually(lambda: sorted(ids(receiver)) == [1, 4, 5, 6])
            await eventually(lambda: "1 event was refused for good" in hub.problem_text())
            assert "tried again" in hub.problem_text() and hub.delivery_problem() is None
        bad.clear()
        async with site(tmp_path, webhook=receiver.url) as hub:
            await eventually(lambda: "tried again" not in hub.problem_text())
            assert sorted(ids(receiver)) == [1, 3, 4, 5, 6]
            assert hub.report("webhook").lost_events["refused"] == 1
            assert "refused for good" in hub.problem_text()


async def test_an_event_that_always_fails_is_given_up_in_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "SET_ASIDE_FOR_S", 0)
    with Receiver(lambda event: 500 if event["event_id"] == 1 else 200) as receiver:
        async with site(tmp_path, webhook=receiver.url) as hub:
            await eventually(lambda: hub.emit() and hub.report("webhook").lost_events["refused"])
            assert "tried again" not in hub.problem_text()


async def test_events_that_retention_takes_before_delivery_are_counted(tmp_path):
    with Receiver(lambda event: 503) as receiver:
        settings = {"webhook": receiver.url, "webhook_types": ["line.crossed"]}
        async with site(tmp_path, max_age_s=0, **settings) as hub:
            hub.emit(5)
            hub.emit(2, "track.lost")
            await eventually(lambda: "5 events were purged" in hub.problem_text())
        receiver.answer = lambda event: 204
        async with site(tmp_path, **settings) as hub:
            expected = hub.emit()
            await eventually(lambda: ids(receiver) == expected)
            assert hub.report("webhook").lost_events["purged"] == 5


async def test_a_receiver_that_hangs_is_timed_out_and_tried_again(tmp_path):
    released = threading.Event()
    with Receiver(lambda event: 200 if released.is_set() else released.wait() * 500) as receiver:
        async with site(tmp_path, webhook=receiver.url, webhook_timeout_s=0.3) as hub:
            expected = hub.emit(2)
            try:
                await eventually(lambda: "no answer in 0.3 s" in hub.problem_text())
            finally:
                released.set()
            await eventually(lambda: list(dict.fromkeys(ids(receiver))) == expected)


async def test_nothing_goes_to_a_receiver_with_an_unknown_certificate(tmp_path):
    with Receiver(tls=certificate(tmp_path)) as receiver:
        async with site(tmp_path, webhook=receiver.url) as hub:
            hub.emit()
            assert "certificate is refused" in await eventually(hub.problem_text)
            assert not receiver.posts
