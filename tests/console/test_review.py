"""A guard counts, and reviews alarms, at a desk in another time zone and on a phone at the site."""

import csv
import re
import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from support.discs import disc_box, walker_x
from support.service import Service, wait_for

from .driving import press

ZONE = "Asia/Kolkata"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LABEL = "=1+1 <b>fox</b>"


@pytest.fixture
def service(tmp_path, walk_tiff, browser):
    with Service(tmp_path, env={"HEATTRAIL_TIMEZONE": ZONE}) as running:
        shutil.copy(walk_tiff, running.media)
        yield running
        for context in browser.contexts:
            context.close()


def line(name, x, **fields):
    return {"name": name, "kind": "line", "points": [[x, 230], [x, 10]], **fields}


def walk_over(service, rules):
    service.add("walk", "walk.tiff", paused=True, speed=2, rules=rules)
    service.seed("walk", disc_box(walker_x(0), 120), label=LABEL)
    service.play("walk")
    wait_for(lambda: len(service.events("type=line.crossed")) == len(rules))
    service.play("walk", False)


def site_date(event):
    return datetime.fromisoformat(event["timestamp"]).astimezone(ZoneInfo(ZONE)).date().isoformat()


def fits(page):
    """No control is cut off, by the screen or by its own box."""
    return page.locator(".filters :is(input, select, a):visible").evaluate_all(
        """all => all.every((one) => one.getBoundingClientRect().right <= innerWidth
            && one.clientWidth >= (one.type === "date" ? 150 : 100))"""
    )


def test_counts_for_a_period_keep_their_sides_and_a_new_rule_starts_at_0(open_browser, service):
    page = open_browser(**PHONE)
    page.goto(service.url)
    page.get_by_role("link", name="Counts").click()
    expect(page.get_by_text("nothing to count yet")).to_be_visible()
    gate = line("gate", 55, right_name="in", left_name="<i>out")
    walk_over(service, [gate])
    totals, counter = page.locator(".totals li"), page.locator(".counter")
    page.get_by_label("Period").select_option("Last hour")
    expect(totals).to_have_text(["1in", "0<i>out"])

    turned = gate | {"points": gate["points"][::-1], "right_name": "out", "left_name": "in"}
    service.call("PUT", "/streams/walk/rules/gate", turned)
    expect(totals).to_have_text(["0out", "1in"])
    expect(counter).to_contain_text("0 out, 1 in")

    (crossing,) = service.events("type=line.crossed")
    page.get_by_label("Period").select_option("range")
    for end in "From", "Until":
        page.get_by_label(f"{end} date").fill(site_date(crossing))
    expect(page.locator(".bars > div")).to_have_count(24)
    hour = datetime.fromisoformat(crossing["timestamp"]).astimezone(ZoneInfo(ZONE)).hour
    expect(page.locator(".bars > div:has(.some)")).to_have_attribute(
        "title", re.compile(f"{hour:02}:00")
    )
    assert fits(page)
    page.get_by_label("Bars").select_option("Days")
    expect(page.locator("td")).to_have_text([re.compile("20"), "0", "1"])
    page.once("dialog", lambda question: question.accept())
    press(page, "Reset")
    expect(counter).to_contain_text("0 out, 0 in")
    expect(totals).to_have_text(["0out", "1in"])

    service.call("DELETE", "/streams/walk/rules/gate")
    service.call("PUT", "/streams/walk/rules/gate", gate)
    expect(totals).to_have_text(["0in", "0<i>out"])
    page.get_by_role("link", name="See the events").click()
    expect(page.locator(".event b")).to_have_text([f"{LABEL} #1 crossed gate (in)"])


def test_only_alarms_that_were_seen_are_acknowledged_and_a_night_is_reviewed(
    open_browser, service, excuse
):
    def waiting():
        return [alarm["rule"] for alarm in service.call("GET", "/alarms")]

    names = [f"fence-{number}" for number in range(12)]
    walk_over(
        service, [line("path", 49), *(line(n, 50 + i, alarm=True) for i, n in enumerate(names))]
    )
    names = waiting()
    desk, phone = open_browser(timezone_id="America/Lima"), open_browser(**PHONE)
    phone.goto(service.url)
    expect(phone.locator("#alarm")).to_contain_text(f"crossed {names[0]} to the right")
    press(phone, "Acknowledge")
    press(phone, "List all 11")
    assert waiting() == names[1:]
    phone.get_by_role("button", name=re.compile("Acknowledge [1-9] on screen")).click()
    left = wait_for(lambda: waiting() != names[1:] and waiting())
    assert left == names[-len(left) :] and len(left) >= 5
    expect(phone.locator(".event")).to_have_count(len(left))

    desk.goto(f"{service.url}/#/events?type=alarms")
    marks = ["Alarm, acknowledged"] * (12 - len(left)) + ["Alarm, not acknowledged"] * len(left)
    expect(desk.locator(".event .badge")).to_have_text(marks)
    expect(desk.locator("#clock")).to_contain_text("GMT+5:30")
    desk.locator(".event").nth(10).click()
    dialog = desk.get_by_role("dialog")
    dialog.get_by_role("button", name="Next").click()
    expect(dialog.get_by_role("heading")).to_contain_text(f"{names[11]} ")
    expect(dialog.get_by_role("button", name="Next")).to_be_disabled()
    dialog.get_by_role("button", name="Acknowledge").click()
    expect(dialog.get_by_text("Acknowledged")).to_be_visible()
    expect(phone.locator(".event")).to_have_count(len(left) - 1)
    dialog.get_by_label("Boxes and rules").uncheck()
    dialog.get_by_role("button", name="Previous").click()
    expect(dialog.get_by_role("heading")).to_contain_text(f"{names[10]} ")
    for saving in "Save clip", "Save snapshot":
        expect(dialog.get_by_role("link", name=saving)).to_have_attribute(
            "href", re.compile("overlay=false")
        )
    for path in service.data.glob("evidence/*/*.jpg"):
        path.unlink()
    with desk.expect_response("**/snapshot.jpg"):
        desk.reload()
    expect(dialog.get_by_role("link")).to_have_text(["Save clip", "walk"])
    press(desk, "Close")

    alarms = service.events("alarm=true")
    service.call("PATCH", "/streams/walk", {"armed": False})
    service.call("DELETE", "/streams/walk")
    phone.goto(f"{service.url}/#/events")
    phone.reload()
    expect(phone.locator(".event").get_by_text("Disarmed")).to_be_visible()
    phone.get_by_role("combobox", name="Stream").select_option("walk (deleted)")
    phone.get_by_label("Type").select_option("Alarms")
    phone.get_by_role("combobox", name="Rule").select_option(f"{alarms[0]['rule']} (deleted)")
    phone.get_by_label("Period").select_option("range")
    phone.get_by_label("Until date").fill("2001-01-01")
    expect(phone.get_by_text("No events match")).to_be_visible()
    phone.get_by_label("Until date").fill(site_date(alarms[0]))
    expect(phone.locator(".event")).to_have_count(1)
    assert fits(phone)
    with phone.expect_download() as download:
        phone.get_by_role("link", name="Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8").splitlines())
    assert (row["alarm"], row["acknowledged"], row["label"]) == ("True", "True", f"'{LABEL}")
    assert service.api.get(row["clip_link"]).headers["content-type"] == "video/mp4"
    desk.goto(row["link"])
    expect(dialog).to_contain_text(row["local_time"][11:])
    for page in desk, phone:
        page.close()  # each may still be asking for a snapshot that was deleted
    excuse("status of 404")
