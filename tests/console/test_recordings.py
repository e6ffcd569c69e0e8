"""A researcher's work: a recording goes in, and corrected tracks come out."""

import csv
import filecmp
import re

from playwright.sync_api import expect

from support.discs import disc_box, walker_x
from support.service import wait_for

from .driving import drag, keys, open_stream, press

FILE_NAME = """=<img src=x> "a" 'b'.tiff"""
DROP = """name => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["no recording"], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_recording_is_uploaded_and_what_it_does_not_say_is_supplied(page, service, excuse):
    file = (service.media / "walk.tiff").rename(service.data.parent / FILE_NAME)
    dialog, facts = page.get_by_role("dialog"), page.locator("#source")
    page.route("**/media/stuck.seq", lambda route: None)  # held for good: to unroute would send it
    page.goto(service.url)
    expect(page.get_by_text("No streams yet")).to_be_visible()
    with page.expect_request("**/media/stuck.seq"):
        page.evaluate(DROP, "stuck.seq")
    expect(dialog).to_contain_text(f"up to 16 GiB here, or copy it into {service.media}.")
    expect(dialog.get_by_role("progressbar")).to_be_visible()
    press(page, "Close")
    expect(page.locator("#banners")).to_contain_text("stuck.seq")  # it goes on
    with page.expect_event("requestfailed", lambda request: request.url.endswith("stuck.seq")):
        press(page, "Cancel upload")
    expect(page.get_by_role("progressbar")).to_be_hidden()

    press(page, "Add a camera or recording")
    with page.expect_file_chooser() as picker:
        press(page, "Upload a recording…")
    picker.value.set_files(file)
    expect(page.get_by_role("listbox")).to_have_value(FILE_NAME)
    page.evaluate(DROP, FILE_NAME)
    expect(dialog).to_contain_text(f"There is a file named {FILE_NAME} already")
    assert [path.name for path in service.media.iterdir()] == [FILE_NAME]
    assert filecmp.cmp(file, service.media / FILE_NAME, shallow=False)
    page.get_by_label("Name").fill("walk")
    page.get_by_label("Start paused").check()
    expect(page.get_by_label("Detector")).to_have_value("thermal")
    page.get_by_label("Detector").select_option("Off")
    press(page, "Add")
    expect(facts).to_contain_text("30 frames a second is a guess")
    expect(facts).to_contain_text("No temperatures")

    gate = {"kind": "line", "points": [[70, 230], [70, 10]]}
    service.call("PUT", "/streams/walk/rules/gate", gate)
    press(page, "Source…")
    page.get_by_label("Frames a second").fill("9")
    page.get_by_label("°C at count 0").fill("-100")
    press(page, "Apply")
    expect(dialog.get_by_role("alert")).to_contain_text("“°C at count 0” cannot take effect")
    page.get_by_label("°C at count 0").clear()
    page.get_by_label("Scale").fill("0.01")
    press(page, "Apply")
    expect(facts).to_have_text(re.compile(r"9 frames a second9\.\d to 34\.\d °C so farSource…"))
    expect(page.locator("#rules li")).to_contain_text("gate")

    press(page, "Source…")
    service.call("PATCH", "/streams/walk", {"fps": 8})
    page.get_by_label("Frames a second").fill("7")
    press(page, "Apply")
    expect(dialog.get_by_role("alert")).to_contain_text("Someone else")
    assert service.stream("walk")["fps"] == 8
    excuse("status of 4(09|12|22)")


def test_tracks_are_kept_corrected_and_exported(page, service):
    def go_to(position):
        page.get_by_label("Position").fill(str(position))
        expect(place).to_contain_text(f"Frame {position} / 239")

    def step_to(position):
        for before in range(service.stream("walk")["position"], position):
            service.call("PATCH", "/streams/walk", {"step": True})
            wait_for(lambda at=before: service.stream("walk")["position"] > at)

    def export(name):
        with page.expect_download() as download:
            page.get_by_role("link", name=name, exact=True).click()
        return download.value.path().read_text("utf-8-sig").splitlines()

    service.add("walk", "walk.tiff", scale=0.01, fps=10, paused=True)
    open_stream(page, service, "walk")
    place, kept = page.locator(".place"), page.locator("#kept li")
    go_to(20)
    service.seed("walk", disc_box(walker_x(20), 120))
    step_to(26)
    press(page, "Step back")
    expect(place).to_have_text("Frame 25 / 239 0:02.50")
    page.reload()
    expect(kept).to_have_text([re.compile("Track #1.*20–26")])

    go_to(23)
    kept.get_by_text("Track #1").click()
    press(page, "Split at frame 23")
    expect(kept).to_have_text([re.compile("#1.*20–22"), re.compile("#2.*23–26")])
    press(page, "Join")
    expect(kept).to_have_text([re.compile("#1.*20–26")])
    page.get_by_label("Label").fill("=fox")
    keys(page, "Enter")
    expect(kept).to_contain_text("=fox #1")
    expect(page.locator("#tracks li")).to_contain_text("=fox #1")
    press(page, "Draw again")
    drag(page, (43, 100), (83, 140))
    expect(kept).to_have_text([re.compile("=fox #1.*20–23")])

    rows = list(csv.DictReader(export("CSV")))
    assert [(row["frame"], row["label"]) for row in rows] == [
        (f"{n}", "'=fox") for n in range(20, 24)
    ]
    assert round(float(rows[-1]["w"])) == 40
    assert [line.split(",")[:2] for line in export("All as MOT")] == [
        [f"{n}", "1"] for n in range(21, 25)
    ]
    press(page, "Go to the first frame of track 1")
    expect(place).to_contain_text("Frame 20 /")
    page.on("dialog", lambda question: question.accept())
    press(page, "Delete")
    expect(kept).to_have_count(0)
    expect(page.locator("#tracks li")).to_have_count(0)

    service.call("PATCH", "/streams/walk", {"position": 238, "paused": False})
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    go_to(5)
    assert service.stream("walk")["state"] == "paused"
