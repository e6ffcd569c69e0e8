import io

import av
import cv2
import numpy as np
import pytest

from support.commands import csv_rows
from support.discs import disc_box, walker_x, write_walk
from support.service import Service, wait_for

ZONE = {"name": "yard", "kind": "zone", "points": [[0, 0], [200, 0], [200, 240], [0, 240]]}


def line(name, x):
    return {"name": name, "kind": "line", "points": [[x, 240], [x, 0]]}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A walker has crossed three lines, at 2 s, 8 s and 8.4 s of 16."""
    with Service(tmp_path_factory.mktemp("played")) as service:
        write_walk(service.media / "walk.tiff")
        rules = [line("a", 70), {**line("b", 160), "alarm": True}, line("c", 166), ZONE]
        service.add("walk", "walk.tiff", scale=0.01, fps=15, speed=3, paused=True, rules=rules)
        service.seed("walk", disc_box(walker_x(0), 120), label='=HYPERLINK("x"),<b>')
        service.play("walk")
        wait_for(lambda: service.stream("walk")["state"] == "ended")
        yield service


def test_filters_and_pages_agree_with_the_whole_log(played):
    log = played.events()
    a, b, c = crossings = [event for event in log if event["type"] == "line.crossed"]
    assert played.events("type=line.crossed&stream=walk") == crossings
    assert played.events("type=line.crossed&stream=other") == []
    assert played.events("rule=b") == [b]
    assert played.events("type=line.crossed&order=desc&limit=2") == [c, b]
    assert played.events(f"type=line.crossed&order=desc&before={b['event_id']}") == [a]
    assert played.events(f"type=line.crossed&since={b['timestamp']}&until={c['timestamp']}") == [b]
    assert len(played.events("type=zone.entered,zone.left&type=line.crossed")) == 5
    assert played.events("since=2200-01-01T00:00:00Z") == []
    assert played.events(f"after={log[1]['event_id']}&limit=3") == log[2:5]


def test_counts_by_rule(played):
    assert [(c["rule"], c["direction"], c["count"]) for c in played.call("GET", "/counts")] == [
        *((name, "right", 1) for name in "abc"),
        *[("yard", None, 1)] * 2,
    ]
    rules = played.call("GET", "/streams/walk/rules")
    assert rules[0]["counts"] == {"right": 1, "left": 0}
    assert (rules[3]["counts"], rules[3]["occupancy"]) == ({"entered": 1, "left": 1, "dwell": 0}, 0)


def test_the_export_has_every_event_and_no_formula(played):
    rows = csv_rows(played.api.get("/events.csv").text)
    assert [int(row["event_id"]) for row in rows] == [e["event_id"] for e in played.events()]
    assert {row["label"] for row in rows} == {"", '\'=HYPERLINK("x"),<b>'}


def test_a_crossing_has_its_snapshot_and_five_seconds_either_side(played):
    def hottest_x(picture):
        blue, green, red = picture[110:130, :280].transpose(2, 0, 1)
        return np.median(np.nonzero((red > 215) & (green > 215) & (blue < 200))[1])

    for event in played.events("rule=b") + played.events("rule=c"):
        jpeg = played.api.get(f"{played.url}/{event['snapshot']}").content
        snapshot = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert hottest_x(snapshot) == pytest.approx(walker_x(event["frame"]), abs=6)
        mp4 = played.api.get(f"/events/{event['event_id']}/clip.mp4").content
        with av.open(io.BytesIO(mp4)) as clip:
            frames = list(clip.decode(video=0))
            assert (clip.streams.video[0].name, frames[0].format.name) == ("h264", "yuv420p")
        first_s, last_s = (
            (hottest_x(frames[n].to_ndarray(format="bgr24")) - 40) / 15 for n in (0, -1)
        )
        assert -7 < first_s - event["time_s"] < -4.7
        assert 4.6 < last_s - event["time_s"] < 6.2
        assert frames[-1].time == pytest.approx(last_s - first_s, abs=0.4)
    part = played.api.get(f"/events/{event['event_id']}/clip.mp4", headers={"Range": "bytes=4-7"})
    assert (part.status_code, part.content) == (206, b"ftyp")
    assert "no clip" in played.api.get("/events/1/clip.mp4").json()["detail"]


def test_an_alarm_stays_until_it_is_acknowledged(played):
    (alarm,) = played.call("GET", "/alarms")
    assert alarm["rule"] == "b"
    assert played.events("alarm=true") == played.events("waiting=true&stream=walk") == [alarm]
    assert played.events("alarm=false") == [e for e in played.events() if e != alarm]
    played.call("POST", "/alarms/acknowledge", {"up_to": alarm["event_id"] - 1})
    assert played.call("GET", "/alarms") == [alarm]
    played.call("POST", "/alarms/acknowledge", {"up_to": alarm["event_id"]})
    assert played.call("GET", "/alarms") == []


def test_a_pixel_and_the_media_folder_can_be_read(played):
    reading = played.call("GET", f"/streams/walk/temperature?x={walker_x(239)}&y=120.5")
    assert (reading["frame"], reading["temp_c"]) == (239, pytest.approx(34, abs=0.3))
    (played.media / "secret.tiff").symlink_to(played.data / "heattrail.db")
    assert [file["path"] for file in played.call("GET", "/media")] == ["walk.tiff"]
