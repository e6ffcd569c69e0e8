"""A recording's tracks last, can be corrected, and are exported as the command line gives them."""

import contextlib
import sqlite3
from dataclasses import asdict

import numpy as np
import pytest
import tifffile

from heattrail_service.protocol import SeedTrack
from heattrail_service.streams import kept
from support.commands import csv_rows, output
from support.discs import disc_box, disc_frame, write_flicker
from support.identities import scene
from support.networks import write_blob_model
from support.service import Service, until, wait_for

FRAMES = 60
GROUND = {"height_m": 6, "tilt_deg": 30, "hfov_deg": 45}


def upper(position):
    return disc_box(30 + position, 35)


def lower(position):
    return disc_box(130 - position, 85)


class Researcher:
    """At a stream of her own, on two discs that walk past each other."""

    def __init__(self, service, name, from_frame=0, **fields):
        self.service, self.name, self.path = service, name, f"/streams/{name}"
        self.file = service.media / f"pair{from_frame}.tiff"
        if not self.file.exists():
            discs = [[(*box(n).centre, 34) for box in (upper, lower)] for n in range(FRAMES)]
            discs[:from_frame] = [[]] * from_frame
            stack = [disc_frame(two, n, size=(160, 120)).pixels for n, two in enumerate(discs)]
            tifffile.imwrite(self.file, np.stack(stack), photometric="minisblack")
        service.add(name, self.file.name, **{"paused": True, "speed": 64, **fields})

    def change(self, **fields):
        return self.service.call("PATCH", self.path, fields)

    def seed(self, box, **fields):
        return self.service.seed(self.name, box, **fields)["id"]

    def step_to(self, position):
        for _ in range(position - self.service.stream(self.name)["position"]):
            self.change(step=True)
        wait_for(lambda: self.service.stream(self.name)["position"] == position)

    def play(self, **fields):
        self.change(paused=False, **fields)
        wait_for(lambda: self.service.stream(self.name)["state"] == "ended")

    def shown(self, position):
        self.change(position=position, paused=True)
        return [(track["id"], track["label"]) for track in self.service.tracks(self.name)]

    def export(self, name="tracks.csv"):
        return self.service.api.get(f"{self.path}/{name}").raise_for_status().text

    def spans(self):
        tracks = self.service.call("GET", f"{self.path}/kept-tracks")["tracks"]
        return {t["id"]: (t["first"], t["last"], t["frames"]) for t in tracks}

    def edit(self, method, path, body=None, status=None):
        reply = self.service.api.request(method, f"{self.path}/{path}", json=body)
        assert reply.status_code == status if status else reply.is_success, reply.text
        return reply.json() if reply.content else None


def places(table):
    return [line.split(",")[:9] for line in table.splitlines()]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("kept")) as running:
        yield running


def test_an_export_equals_the_command_lines_at_any_speed_and_after_new_options(service, tmp_path):
    she = Researcher(service, "equal", fps=10_000)  # far more than any machine keeps up with
    she.seed(upper(0))
    she.play()
    command = ("track", she.file, "--roi", upper(0), "--fps", 10_000)
    assert she.export() == output(*command)
    assert she.export("tracks.txt") == output(*command, "--format", "mot")

    boxes = [row[2:] for row in places(she.export())]
    she.change(fps=9, scale=0.01)
    she.change(ground=GROUND)
    assert [row[2:] for row in places(she.export())] == boxes
    last = csv_rows(she.export())[-1]
    assert float(last["time_s"]) == pytest.approx(59 / 9)
    assert float(last["temp_mean_c"]) == pytest.approx(34, abs=0.1)
    assert float(last["y_m"]) > 0 < float(last["speed_m_s"])


def test_a_late_box_misses_no_frame_although_playing_has_dropped_some(service):
    she = Researcher(service, "late", fps=10_000)
    she.play()
    assert service.stream("late")["dropped_frames"]
    she.seed(upper(7), frame=7)
    assert she.export() == output("track", she.file, "--roi", f"{upper(7)}@7", "--fps", 10_000)


def test_temperatures_do_not_depend_on_what_was_played_before(service):
    she = Researcher(service, "again", scale=0.01, fps=9)
    she.play()
    she.shown(0)
    she.seed(upper(0))
    she.step_to(12)
    she.play(position=3)  # which takes the track up after frame 12
    assert she.export() == output("track", she.file, "--roi", upper(0), "--scale", 0.01, "--fps", 9)


@pytest.mark.parametrize("drawn_at", [20, 26])
def test_a_walker_drawn_during_play_and_taken_up_again_is_as_the_command_line_gives_him(
    service, drawn_at
):
    """Unlike a disc, he is warmer in some places than in others, and walks slowly."""
    she, address = Researcher(service, f"walker{drawn_at}"), "walkers?seed=1&frames=70"
    box = scene(address).truth(20)[0].box
    she.change(source=f"sim://{address}")
    she.step_to(drawn_at)
    she.seed(box, frame=service.stream(she.name)["frame"] - (drawn_at - 20))
    she.step_to(33)
    she.play(position=7)
    command = ("track", f"sim://{address}", "--roi", f"{box}@20")
    assert she.export().splitlines() == output(*command).splitlines()

    she.change(emissivity=0.8)
    corrected, tracked_again = csv_rows(she.export()), output(*command, "--emissivity", 0.8)
    for row, wanted in zip(corrected, csv_rows(tracked_again), strict=True):
        assert float(row["temp_mean_c"]) == pytest.approx(float(wanted["temp_mean_c"]), abs=0.3)


def test_an_export_during_play_reaches_the_frame_on_screen(service):
    she = Researcher(service, "playing", fps=10, speed=1)
    she.seed(upper(0))
    she.change(paused=False)
    wait_for(lambda: service.stream("playing")["position"] >= 3)
    assert len(csv_rows(she.export())) > 3
    she.change(paused=True)


@pytest.mark.parametrize("choice", [{"detector": "warm"}, {"detector": "onnx", "model": "b.onnx"}])
def test_a_detectors_tracks_have_every_frame_at_any_speed(service, choice):
    write_blob_model(service.data / "models" / "b.onnx")
    she = Researcher(service, choice["detector"], from_frame=3, scale=0.01, fps=2, **choice)
    she.play()
    first, last, frames = she.spans()[1]
    assert (first < 10, last, first + frames) == (True, FRAMES - 1, FRAMES)


def test_a_track_outlasts_seeks_a_loop_and_a_kill_and_goes_on_as_if_unbroken(tmp_path):
    with Service(tmp_path) as service:
        she = Researcher(service, "walk", scale=0.01)
        she.seed(upper(0), label="=fox")
        she.step_to(5)
        back = she.change(step=-1)
        assert (back["position"], back["position_s"]) == (4, pytest.approx(4 / 30, abs=1e-6))
        assert service.tracks("walk")[0]["box"]["x"] == pytest.approx(upper(4).x, abs=1)
        she.step_to(9)
        assert (she.shown(30), she.shown(9)) == ([], [(1, "=fox")])
        service.process.kill()
    with Service(tmp_path) as service:
        she.service = service
        assert (she.shown(3), she.spans()) == ([(1, "=fox")], {1: (0, 9, 10)})
        she.play()
        whole = she.export()
        assert places(whole) == places(
            output("track", she.file, "--roi", upper(0), "--scale", 0.01)
        )
        assert {row["label"] for row in csv_rows(whole)} == {"'=fox"}
        channel = service.websocket()
        she.change(loop=True, speed=1)
        again = until(channel, position=0)[-1]
        she.change(position=0, paused=True)
        assert ([track["id"] for track in again["tracks"]], she.export()) == ([1], whole)
        she.file.rename(aside := tmp_path / "aside.tiff")
        write_flicker(she.file)  # another recording takes its name, for a while
        she.change(fps=20)
        assert she.spans() == {}
        aside.replace(she.file)
        she.change(fps=None)
        assert places(she.export()) == places(whole)
        assert len(list(service.data.glob("tracks/walk/*.db"))) == 1
        service.call("DELETE", "/streams/walk")
        assert not list((service.data / "tracks").iterdir())


def test_a_track_is_drawn_again_split_joined_labelled_and_deleted(service):
    she = Researcher(service, "edits")
    first, second = she.seed(upper(0), label="hare"), she.seed(lower(0))
    she.step_to(4)
    she.edit("POST", "tracks", {"id": first, "box": {"x": 900, "y": 0, "w": 9, "h": 9}}, 422)
    third = she.edit("POST", f"kept-tracks/{second}/split", {"position": 3})["id"]
    she.edit("PATCH", f"kept-tracks/{third}", {"label": "fox"})
    she.play()  # both are still being followed
    assert she.spans() == {first: (0, 59, 60), second: (0, 2, 3), third: (3, 59, 57)}
    assert (
        "both in sight"
        in she.edit("POST", f"kept-tracks/{first}/join", {"other": third}, 422)["detail"]
    )
    she.edit("POST", f"kept-tracks/{second}/split", {"position": 0}, 422)
    she.edit("POST", f"kept-tracks/{second}/join", {"other": third})
    she.edit("PATCH", f"kept-tracks/{third}", {"label": "gone"}, 404)
    assert she.shown(20) == [(first, "hare"), (second, "fox")]

    she.edit("DELETE", f"tracks/{second}")
    assert she.seed(lower(20), id=first) == first
    she.play()
    assert she.spans() == {first: (0, 59, 60), second: (0, 19, 20)}
    rows = csv_rows(she.export(f"tracks.csv?track={first}"))
    assert [float(row["y"]) > 60 for row in rows] == [n >= 20 for n in range(FRAMES)]
    assert {row["label"] for row in rows} == {"hare"}

    whole = she.export()
    she.change(source="sim://walkers?frames=9")
    assert she.spans() == {}
    she.change(source=she.file.name, paused=True)
    assert she.export() == whole
    she.edit("DELETE", f"kept-tracks/{first}")
    assert [track["id"] for track in service.tracks("edits")] == [second]
    she.edit("DELETE", "kept-tracks")
    assert (she.spans(), service.tracks("edits")) == ({}, [])


def test_a_detectors_tracks_are_kept_once_and_only_the_corrected_outlast_it(service):
    she = Researcher(service, "found", from_frame=3, detector="warm", scale=0.01, fps=10)
    she.step_to(30)
    first, second = she.spans()
    she.edit("PATCH", f"kept-tracks/{first}", {"label": "fox"})
    she.play()
    whole = she.export()
    she.play(position=0)
    assert she.export() == whole
    for position in (30, 45):
        assert she.shown(position) == [(first, "fox"), (second, None)]
    she.change(sensitivity=0.6, position=0)
    assert list(she.spans()) == [first]
    she.step_to(30)
    assert len(she.spans()) == 2  # the fox is not found a second time


def test_a_file_that_is_full_or_newer_is_left_whole_and_tracking_goes_on(tmp_path):
    def problem():
        return service.call("GET", "/streams/full/kept-tracks")["problem"]

    with Service(tmp_path, env={"HEATTRAIL_MAX_TRACKS_MB": "0.04"}) as service:
        she = Researcher(service, "full")
        she.seed(upper(0))
        she.play()
        assert "max_tracks_mb" in wait_for(problem)
        first, last, frames = she.spans()[1]
        assert (first, last + 1, frames < FRAMES, len(service.tracks("full"))) == (
            0,
            frames,
            True,
            1,
        )
        again = {"id": 1, "box": asdict(upper(5)), "frame": service.stream("full")["frame"] - 54}
        assert "left as it is" in she.edit("POST", "tracks", again, status=409)["detail"]
        assert she.spans()[1] == (first, last, frames)
        (path,) = service.data.glob("tracks/full/*.db")
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 2")
            she.change(fps=9)
            assert "newer" in she.edit("GET", "tracks.csv", status=409)["detail"]
            assert she.seed(upper(59)) == 2
            assert database.execute("SELECT count(*) FROM boxes").fetchone() == (frames,)


@pytest.mark.anyio
@pytest.mark.parametrize(("limit", "value"), [("RECENT_S", 1.9), ("RECENT_BYTES", 2400)])
async def test_a_camera_keeps_its_latest_tracks(rig, monkeypatch, limit, value):
    def picture(index):
        return disc_frame([(*upper(index).centre, 34)], index, size=(160, 120))

    monkeypatch.setattr(kept, limit, value)
    options = {"tracker": None, "label": None}
    rig.start()
    rig.play(0.2, picture)
    await rig.stream.worker.ask(SeedTrack(lower(0), None, options | {"label": "fox"}))
    await rig.stream.worker.ask(SeedTrack(upper(0), None, options, track_id=1))
    rig.play(4, picture)
    rig.process.kill()
    frames = await rig.stream.kept.read(list)
    assert 8 <= len(frames) <= 12
    assert [frame.position for frame in frames] == list(range(22 - len(frames), 22))
    (track,) = frames[-1].tracks
    assert (track["id"], track["label"], track["box"]["y"] < 60) == (1, "fox", True)
