import csv

from playwright.sync_api import expect

from support.commands import box_of
from support.discs import disc_box, walker_x
from support.service import wait_for

from .driving import drag, keys, on_screen, open_stream, press, shown_frame

LABEL = '=<img src="x" onerror="alert(1)">'
GATE = {"kind": "line", "points": [[70, 230], [70, 10]]}


def rules_of(service):
    return service.call("GET", "/streams/walk/rules")


def test_from_a_drawn_box_to_the_clip_of_a_crossing(page, service):
    service.add("walk", "walk.tiff", scale=0.01, paused=True)
    open_stream(page, service, "walk")
    page.mouse.move(*on_screen(page, (40, 120)))
    expect(page.locator(".probe")).to_contain_text("34.")

    drag(page, (52, 132), (28, 108))
    expect(page.locator("#tracks li")).to_contain_text("max 34.1")
    press(page, "New line rule")
    drag(page, (70, 230), (70, 10))
    page.get_by_label("Name", exact=True).fill("gate")
    press(page, "Save")
    expect(page.locator("#rules li")).to_contain_text("0 to the right")
    assert rules_of(service)[0]["size"] == [320, 240]

    page.get_by_label("Speed", exact=True).select_option("2")
    press(page, "Play")
    expect(page.locator("#rules li")).to_contain_text("1 to the right")
    assert page.locator(".chart.tempC path").get_attribute("d").count("L") >= 2
    page.locator(".event").first.scroll_into_view_if_needed()
    wait_for(lambda: page.locator(".thumb img").evaluate("image => image.naturalWidth"))
    page.get_by_text("Track #1 crossed gate to the right").click()
    video = page.locator("video")
    wait_for(lambda: video.evaluate("video => video.currentTime") > 0.3)
    assert video.evaluate("video => video.getVideoPlaybackQuality().totalVideoFrames") > 1
    page.go_back()
    expect(video).to_have_count(0)


def test_a_recording_is_stepped_sought_and_given_a_detector(page, service, excuse):
    service.add("walk", "walk.tiff", paused=True)
    open_stream(page, service, "walk")
    expect(page.get_by_role("button", name="New temperature rule")).to_be_disabled()
    drag(page, (100, 100), (200, 101))
    expect(page.locator("#notice")).to_contain_text("at least 3 px")
    excuse("status of 422")

    press(page, "Step one frame")
    expect(page.locator("#picture")).to_have_attribute("data-frame", "1")
    page.get_by_label("Position").fill("200")
    expect(page.locator(".place")).to_contain_text("Frame 200 / 239")
    assert service.stream("walk")["position"] == 200
    with page.expect_response("**/snapshot.jpg?palette=rainbow"):
        page.get_by_label("Palette").select_option("rainbow")
    press(page, "Detector: off")
    page.get_by_role("dialog").get_by_label("Detector").select_option("warm")
    page.get_by_label("Sensitivity").fill("0.8")
    page.get_by_label("Lowest score").fill("0.4")
    press(page, "Apply")
    expect(page.get_by_role("button", name="Detector: warm")).to_be_visible()
    assert {"sensitivity": 0.8, "min_score": 0.4}.items() <= service.stream("walk").items()
    page.on("dialog", lambda question: question.accept())
    press(page, "Details")
    press(page, "Remove stream")
    expect(page.get_by_text("No streams yet")).to_be_visible()
    excuse("status of 40[49].*streams/walk")


def test_the_picture_holds_still_and_the_seed_names_its_frame(page, service):
    service.add("walk", "walk.tiff", scale=0.01, speed=0.25)
    open_stream(page, service, "walk")
    with page.expect_request("**/tracks") as seeding:
        page.mouse.move(*on_screen(page, (200, 60)))
        page.mouse.down()
        held = shown_frame(page)
        wait_for(lambda: service.stream("walk")["frame"] > held + 10)
        assert shown_frame(page) == held
        page.mouse.move(*on_screen(page, (240, 100)))
        page.mouse.up()
    assert seeding.value.post_data_json["frame"] == held
    wait_for(lambda: shown_frame(page) > held + 10)
    press(page, "Stop track 1")
    expect(page.locator("#tracks li")).to_have_count(0)


def test_the_keyboard_alone_seeds(page, service):
    service.add("walk", "walk.tiff", scale=0.01, fps=30, paused=True)

    def tab_to(target):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys(page, "Tab")
        raise AssertionError("Tab never reaches it")

    page.goto(service.url)
    tab_to(page.locator(".tile"))
    keys(page, "Enter")
    expect(page.locator("#picture")).to_have_attribute("data-frame", "0")
    tab_to(page.locator("#picture"))
    keys(page, "Enter", *["ArrowRight", "ArrowDown"] * 3, "Shift+ArrowDown", "Enter")
    (track,) = wait_for(lambda: service.tracks("walk"))
    assert tuple(box_of(track["box"])) == (160, 120, 24, 25)


def test_the_timeline_filters_pages_back_and_exports_labels_as_text(page, service):
    service.add("walk", "walk.tiff", paused=True, rules=[{"name": "gate", **GATE}])
    for _ in range(30):
        track = service.seed("walk", disc_box(200, 60))
        service.call("DELETE", f"/streams/walk/tracks/{track['id']}")
    service.seed("walk", disc_box(walker_x(0), 120), label=LABEL)
    open_stream(page, service, "walk")
    expect(page.locator("#tracks li")).to_contain_text(LABEL)

    page.get_by_role("link", name="Events", exact=True).click()
    events = page.locator(".event")
    expect(events.first).to_contain_text("Stream paused")
    assert page.get_by_text("started").filter(visible=True).count() == 0
    page.get_by_label("Type").select_option("all")
    expect(events).to_have_count(48)
    press(page, "Older events")
    expect(events).to_have_count(len(service.events()))

    page.get_by_label("Rule", exact=False).last.select_option("gate")
    expect(page.get_by_text("No events match")).to_be_visible()
    service.play("walk")
    expect(events).to_contain_text([f"{LABEL} #31 crossed gate"])
    page.reload()
    expect(events).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert row["label"] == f"'{LABEL}"
    page.get_by_label("Period").select_option("Yesterday")
    expect(events).to_have_count(0)
    page.go_back()
    expect(events).to_have_count(1)
