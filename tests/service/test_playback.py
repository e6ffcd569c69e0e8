import os
import signal
from functools import partial

import cv2
import numpy as np
import pytest
import tifffile

from support.discs import disc_box, disc_frame, walker_x
from support.service import Service, until, wait_for


def go(service, **change):
    return service.call("PATCH", "/streams/walk", change)


def test_steps_keep_the_tracks_and_a_seek_ends_them(service):
    service.add("walk", "walk.tiff", paused=True)
    service.seed("walk", disc_box(walker_x(0), 120))
    channel = service.websocket()
    for position in (1, 2, 3):
        go(service, step=True)
        state = until(channel, type="tracks", position=position)[-1]
        assert [track["frame"] for track in state["tracks"]] == [position]
    for position in (200, 5):
        assert (
            go(service, position=position).items()
            >= {"state": "paused", "position": position}.items()
        )
        later = until(channel, type="tracks", position=position)[-1]
        assert later["tracks"] == []
        assert (later["frame"] > state["frame"], later["time_s"] > state["time_s"]) == (True, True)
        state = later
    assert until(channel, stale=True)[-1]["position"] == 5
    wait_for(lambda: service.stream("walk")["frames"] == 240)
    assert "239" in service.api.patch("/streams/walk", json={"position": 240}).json()["detail"]


def test_a_fast_recording_keeps_its_own_times_and_can_be_rewound_at_its_end(service):
    channel = service.websocket()
    service.add("walk", "walk.tiff", fps=1, speed=64)
    last = until(channel, state="ended")[-1]
    assert (last["frame"], last["time_s"]) == (239, 239)
    go(service, position=230)
    again = [m["position"] for m in until(channel, state="ended") if m["type"] == "tracks"]
    assert (min(again) < 239, again[-1]) == (True, 239)


def test_a_patch_sets_rules_and_explains_what_it_cannot_change(service):
    stream = service.add("walk", "walk.tiff", paused=True)
    line = {"name": "gate", "kind": "line", "points": [[100, 240], [100, 0]]}
    assert [rule["name"] for rule in go(service, rules=[line])["rules"]] == ["gate"]
    hot = {**line, "kind": "temperature", "above_c": 60, "points": [[0, 0], [9, 0], [9, 9]]}
    for change, cause in [({"id": "other"}, "add it again"), ({"rules": [hot]}, "temperature")]:
        refused = service.api.patch("/streams/walk", json={"paused": False, **change})
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)
    after = go(service, id="walk", source=stream["source"], scale=None)
    assert (after["state"], after["rules"][0]["kind"]) == ("paused", "line")


def test_a_pipe_is_not_read_again_from_the_middle_of_a_frame(tmp_path):
    os.mkfifo(pipe := tmp_path / "frames")
    with pipe.open("r+b", buffering=0) as writer:
        writer.write(bytes(2 * 32 * 24 + 100))
        with Service(tmp_path, "--source", f"pipe://{pipe}?size=32x24") as service:
            os.kill(service.stream("pipe")["pid"], signal.SIGKILL)
            wait_for(lambda: service.stream("pipe")["state"] == "failed")


def test_a_growing_file_plays_on(service):
    (folder := service.media / "stills").mkdir()

    def add_pictures(numbers):
        for number in numbers:
            cv2.imwrite(str(service.media / "draft.png"), disc_frame([], number).pixels)
            (service.media / "draft.png").rename(folder / f"{number}.png")

    add_pictures(range(3))
    channel = service.websocket()
    pid = service.add("walk", "stills", fps=20)["pid"]
    first = until(channel, state="ended")[-1]
    add_pictures(range(3, 6))
    last = until(channel, type="tracks", position=5)[-1]
    assert (first["frame"], last["frame"], last["time_s"]) == (2, 5, 0.25)
    wait_for(lambda: service.stream("walk")["frames"] == 6)
    for number in range(3):  # as a camera does that keeps only its newest pictures
        (folder / f"{number}.png").unlink()
        add_pictures([6 + number])
    last = until(channel, type="tracks", position=8)[-1]
    assert (last["frame"], go(service, position=0, paused=True)["position"]) == (8, 3)
    assert service.stream("walk")["pid"] == pid


def test_a_looping_still_shows_each_picture_that_takes_its_place(service):
    def write(temp_c):
        cv2.imwrite(str(service.media / "draft.png"), disc_frame([(40, 120, temp_c)]).pixels)
        (service.media / "draft.png").replace(service.media / "latest.png")

    def reads(temp_c):
        return (
            abs(service.call("GET", "/streams/walk/temperature?x=40&y=120")["temp_c"] - temp_c) < 1
        )

    write(30)
    pid = service.add("walk", "latest.png", scale=0.01, fps=10, loop=True)["pid"]
    for temp_c in (90, 30):
        write(temp_c)
        wait_for(partial(reads, temp_c))
    assert service.stream("walk")["pid"] == pid


@pytest.mark.parametrize(("loop", "frames"), [(False, 12), (False, 6), (True, 6)])
def test_a_file_that_is_replaced_plays_from_its_start(service, loop, frames):
    def write(temps_c):
        stack = [disc_frame([(32, 24, c)], n, size=(64, 48)).pixels for n, c in enumerate(temps_c)]
        tifffile.imwrite(service.media / "draft.tif", np.stack(stack), photometric="minisblack")
        (service.media / "draft.tif").replace(service.media / "latest.tif")

    area = [[0, 0], [64, 0], [64, 48], [0, 48]]
    hot = {"name": "hot", "kind": "temperature", "points": area, "above_c": 60, "for_s": 0}
    write([30] * 6)
    service.add("walk", "latest.tif", scale=0.01, fps=20, loop=loop, rules=[hot])
    wait_for(lambda: service.stream("walk")["frame"] >= 5)
    write([90] + [30] * (frames - 1))
    wait_for(lambda: service.events("type=temperature.alarm"))
    wait_for(lambda: service.stream("walk")["frames"] == frames)
