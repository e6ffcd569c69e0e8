"""Dates, periods and counts through the API, at a site whose clocks went back on 25 October."""

import asyncio
from datetime import UTC, datetime

import pytest

from support.commands import csv_rows
from support.hub import site
from support.service import Service

GATE = {"name": "gate", "kind": "line", "points": [[50, 100], [50, 0]]}
COUNTS = "/streams/yard/rules/gate/counts"
# In Oslo: the evening before, just past midnight, 02:30 twice, the day's last moment, and the next.
TIMES = ("24T21:59", "24T22:00", "25T00:30", "25T01:30", "25T22:59:59.999", "25T23:00")


@pytest.fixture(scope="module")
def oslo(tmp_path_factory):
    async def fill():
        async with site(folder / "data") as hub:
            for moment in [*(f"2020-10-{time}Z" for time in TIMES), datetime.now(UTC).isoformat()]:
                body = {"type": "line.crossed", "rule": "gate", "direction": "right"}
                hub.publish_event("yard", {"timestamp": moment}, body)
            hub.emit(1, stream="shed", rule="door")

    folder = tmp_path_factory.mktemp("oslo")
    asyncio.run(fill())
    (folder / "site.toml").write_text(
        'timezone = "Europe/Oslo"\n[[streams]]\nid = "yard"\nsource = "sim://size"\npaused = true\n'
        '[[streams.rules]]\nname = "gate"\nkind = "line"\npoints = [[50, 100], [50, 0]]\n'
    )
    with Service(folder, folder / "site.toml") as service:
        yield service


@pytest.mark.parametrize(
    ("period", "ids"),
    [
        ("since=2020-10-25&until=2020-10-25", [2, 3, 4, 5]),
        ("since=2020-10-24T22:00&until=2020-10-25T01:00", [2, 3]),
        ("since=2020-10-24T22:00&until=2020-10-25T01:00&local=true", [1, 2]),
        ("since=2020-10-25T02:00%2B01:00&until=2020-10-26", [4, 5, 6]),
        ("since=1603585800&until=1603589400", [3]),
        ("until=2020-10-24", [1]),
        ("since=20201025&until=20201025", [2, 3, 4, 5]),
        ("period=last_hour", [7]),
        ("period=last_7_days", [7]),
    ],
)
def test_events_and_counts_agree_on_a_period(oslo, period, ids):
    assert [event["event_id"] for event in oslo.events(f"rule=gate&{period}")] == ids
    assert oslo.call("GET", f"{COUNTS}?{period}")["counts"] == {"right": len(ids), "left": 0}


def test_a_day_has_its_25_hours_and_the_export_has_local_times(oslo):
    reply = oslo.call("GET", f"{COUNTS}?until=2020-10-25")
    assert (reply["by"], len(reply["bins"]), reply["missing"]) == ("hour", 25, 0)
    assert [one["since"][11:] for one in reply["bins"] if one["counts"]["right"]] == [
        *("00:00:00+02:00", "02:00:00+02:00", "02:00:00+01:00", "23:00:00+01:00")
    ]
    reply = oslo.call("GET", f"{COUNTS}?since=2020-10-24&until=2020-10-27")
    assert [one["counts"]["right"] for one in reply["bins"]] == [1, 4, 1, 0]
    rows = csv_rows(oslo.api.get("/events.csv?since=2020-10-25&until=2020-10-25").text)
    assert [row["local_time"][8:16] for row in rows] == ["25 00:00", *["25 02:30"] * 2, "25 23:59"]


@pytest.mark.parametrize(
    ("period", "cause"),
    [
        ("since=25.10.2020", "such as 2026-03-29"),
        ("since=2020-10-26&until=2020-10-25", "begin before it ends"),
        ("since=2020-01-01&until=2020-12-31&by=hour", "over 1,000 hours"),
        ("since=0001-01-01&until=9999-12-31", "over 1,000 days"),
        ("period=today&since=2020-10-25", "either"),
    ],
)
def test_a_period_that_cannot_be_counted_is_explained(oslo, period, cause):
    refusal = oslo.api.get(f"{COUNTS}?{period}")
    assert refusal.status_code == 422 and cause in refusal.json()["detail"]


def test_a_new_stream_starts_at_0_although_old_events_bear_its_name(oslo):
    assert oslo.call("GET", "/events/names") == {"shed": ["door"], "yard": ["gate"]}
    oslo.add("shed", "sim://size", paused=True, rules=[GATE | {"name": "door"}])
    door = oslo.call("GET", "/streams/shed/rules/door")
    assert (door["epoch"], door["counts"]) == (1, {"right": 0, "left": 0})
    assert oslo.call("PUT", "/streams/shed/rules/door", door) == door
