import io
import re
import socket
from dataclasses import replace
from datetime import UTC, datetime

import av
import pytest
from playwright.sync_api import expect

from heattrail_drivers.recorder import Recorder
from support.discs import disc_box, disc_frame
from support.piped import piped_camera
from support.service import Service, wait_for

from .driving import open_stream, press, shown_frame


def test_an_absent_camera_is_added_and_says_what_is_wrong(page, service, excuse):
    page.goto(service.url)
    press(page, "Add stream")
    dialog, notice = page.get_by_role("dialog"), page.locator("#notice")
    dialog.get_by_role("combobox").first.select_option("camera")
    dialog.get_by_label("Detector").select_option("Off")
    dialog.get_by_label("Name").fill("Tür vorn")
    assert "Tur-vorn" in dialog.get_by_label("Name").evaluate("input => input.validationMessage")
    dialog.get_by_label("Name").fill("")
    with socket.socket() as closed:  # bound and not listening, so nobody else has the port
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        page.get_by_label("Address").fill(address)
        press(page, "Add")
        expect(dialog.get_by_role("alert")).to_contain_text("kind of camera")
        page.get_by_label("Address").fill(f"rtsp://viewer:secret@{address}/live")
        press(page, "Add")
        expect(page.locator(".stage")).to_contain_text("cannot be reached")

        press(page, "Details")
        expect(dialog).to_contain_text(f"rtsp://viewer:***@{address}/live")
        expect(page.locator("#source")).not_to_contain_text("temperatures")  # not known yet
        press(page, "Flat-field correction")
        expect(notice).to_have_attribute("data-tone", "bad")
        expect(notice).to_contain_text("camera")
        excuse("status of 409")
        page.get_by_role("link", name="Events", exact=True).click()
        expect(page.get_by_text("Export CSV")).to_be_visible()
        assert notice.is_hidden()


def test_a_camera_runs_on_behind_a_frozen_picture_and_its_silence_is_plain(page, tmp_path):
    hot = {"kind": "temperature", "above_c": 60, "points": [[0, 0], [64, 0], [64, 48], [0, 48]]}
    with (
        piped_camera(tmp_path) as camera,
        Service(tmp_path, "--source", camera.url, "--scale", 0.01) as service,
    ):
        service.call("PUT", "/streams/pipe/rules/motor", hot)
        open_stream(page, service, "pipe")
        press(page, "Freeze the picture")
        held = shown_frame(page)
        wait_for(lambda: service.stream("pipe")["frame"] > held + 10)
        assert (shown_frame(page), service.stream("pipe")["state"]) == (held, "running")
        press(page, "Go live")
        wait_for(lambda: shown_frame(page) > held + 10)
        expect(page.get_by_role("link", name="All as CSV")).to_be_visible()

        camera.sending.clear()
        expect(page.locator(".veil")).to_contain_text("Stalled")
        expect(page.locator("#rules li")).to_contain_text("Not watching. The stream is stalled.")
        expect(page.locator("#degraded")).to_contain_text("motor is not watching")
        camera.sending.set()
        expect(page.locator("#degraded")).to_be_hidden()
        expect(page.locator("#rules li")).not_to_contain_text("Not watching")
        page.close()


def test_a_finished_recording_is_named(page, service):
    service.add("walk", "walk.tiff", loop=True)
    open_stream(page, service, "walk")
    press(page, "Details")
    press(page, "Record")
    expect(page.locator(".player h2")).to_contain_text("recording")
    wait_for(lambda: service.stream("walk")["recording"]["frames"] > 1)
    press(page, "Details")
    press(page, "Stop recording")
    (file,) = service.media.glob("walk-*.tiff")
    expect(page.locator("#notice")).to_contain_text(f"{file.name} in the media folder has")
    expect(page.locator("#notice")).to_have_attribute("data-tone", "good")


def test_a_tile_and_an_events_evidence_have_the_shape_that_players_show(page, service):
    with Recorder(service.media / "wide.tiff", pixel_aspect=2) as recorder:
        for index in range(20):
            frame = disc_frame([(40, 40, 95, 8)], index, size=(80, 120))
            recorder.add(replace(frame, index=index, time_s=index / 10))
    hot = {"kind": "temperature", "above_c": 60, "points": [[0, 0], [80, 0], [80, 120], [0, 120]]}
    service.add("wide", "wide.tiff", paused=False, rules=[{"name": "hot", **hot}])
    page.goto(service.url)
    tile = page.locator("a.tile[href$=wide] canvas[data-frame]")
    assert tile.evaluate("canvas => canvas.width / canvas.height") == pytest.approx(4 / 3)
    (alarm,) = wait_for(lambda: service.call("GET", "/alarms"))
    for name in ("snapshot.jpg", "clip.mp4"):
        content = service.api.get(f"/events/{alarm['event_id']}/{name}").content
        with av.open(io.BytesIO(content)) as evidence:
            picture = next(evidence.decode(video=0))
        assert picture.width / picture.height == pytest.approx(4 / 3)


def test_a_stream_is_disarmed_in_plain_sight_and_its_tracks_are_in_metres(page, service):
    ground = {"height_m": 6, "tilt_deg": 20, "hfov_deg": 45}
    service.add("walk", "walk.tiff", fps=30, paused=True, ground=ground)
    service.seed("walk", disc_box(40, 120))
    open_stream(page, service, "walk")
    press(page, "Disarm…")
    page.get_by_label("How long").select_option("For 1 hour")
    press(page, "Disarm")
    expect(page.locator(".stage")).to_contain_text("Disarmed until")
    until = datetime.fromisoformat(service.stream("walk")["armed_until"])
    assert (until - datetime.now(UTC)).total_seconds() == pytest.approx(3600, abs=120)
    page.get_by_label("All streams").click()
    page.locator(".tile", has_text="Disarmed until").click()
    press(page, "Arm…")
    press(page, "Arm")
    expect(page.locator("#arming p")).to_have_text("Armed")
    expect(page.locator(".disarmed")).to_be_hidden()

    service.play("walk")
    in_metres = re.compile(r"at -?[\d.]+, [\d.]+ m · [\d.]+ m/s · [\d.]+ m tall")
    expect(page.locator("#tracks li")).to_contain_text(in_metres)
