import random
from dataclasses import replace

import pytest

from heattrail_service.delivery import StreamStatus, watching
from heattrail_service.delivery.watching import Lapses
from support.hub import eventually, site
from support.webhook import Receiver


def changes(*spells):
    """When `told` changes, and to what. A spell is the idle rules' letters, and its seconds."""
    lapses, found = Lapses(), []
    for second, idle in enumerate(idle for idle, length_s in spells for _ in range(length_s)):
        before = lapses.told
        lapses.step(set(idle), 1)
        if lapses.told != before:
            found.append((second, "".join(sorted(lapses.told))))
    return found


def test_a_short_lapse_is_no_news_but_many_add_up():
    assert changes(*[("ab", 9), ("", 100)] * 5) == []
    assert changes(*[("ab", 3), ("", 5)] * 500, ("", 100)) == [(24, "ab"), (4055, "")]


def test_a_rule_that_stays_idle_hides_no_other():
    assert changes(("a", 100), ("ab", 100), ("a", 100)) == [(9, "a"), (109, "ab"), (260, "a")]


@pytest.mark.parametrize("longest_s", [30, 300, 3000])
def test_a_camera_that_flaps_all_night_says_little_and_ends_on_the_truth(longest_s):
    draw, spells = random.Random(longest_s).randint, []
    while sum(length_s for _, length_s in spells) < 10 * 3600:
        spells += [("abcdefghij", draw(1, 30)), ("", draw(1, longest_s))]
    found = changes(*spells, ("", 3601))
    assert 2 <= len(found) <= 14 and found[-1][1] == ""


@pytest.mark.anyio
async def test_a_lost_camera_is_one_message_for_all_its_rules_even_across_a_restart(
    tmp_path, monkeypatch
):
    for name in ("LOOK_EVERY_S", "GRACE_S", "CALM_S"):
        monkeypatch.setattr(watching, name, getattr(watching, name) / 500)
    monkeypatch.setenv("no_proxy", "*")

    def stream(name, state, problem):
        rules = [{"name": rule, "problem": problem} for rule in "abc"]
        return StreamStatus(name, state, None, False, 0, rules, problem)

    lost = stream("gate", "reconnecting", "The stream is reconnecting.")
    streams = [lost, replace(stream("film", "paused", "The stream is paused."), live=False)]
    with Receiver() as receiver:
        settings = {"notify": [f"json://127.0.0.1:{receiver.port}"]}
        async with site(tmp_path, streams=streams, **settings):
            await eventually(receiver.taken)
        async with site(tmp_path, streams=streams, **settings) as hub:
            hub.streams += [replace(lost, id="door", rules=lost.rules[:1])]
            await eventually(lambda: len(receiver.taken()) == 2)
            hub.streams[0] = stream("gate", "running", None)
            await eventually(lambda: len(receiver.taken()) == 3)
    assert [(message["type"], message["title"]) for message in receiver.taken()] == [
        ("warning", "a, b and c on gate have stopped watching"),
        ("warning", "a on door has stopped watching"),
        ("success", "a, b and c on gate are watching again"),
    ]
    assert ". The stream is reconnecting.\n" in receiver.taken()[0]["message"]
