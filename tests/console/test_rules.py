import pytest
from playwright.sync_api import expect

from support.discs import disc_box, walker_x
from support.service import wait_for

from .driving import drag, keys, on_screen, open_stream, press
from .touching import PHONE, swipe

MOUNTING = {"height_m": 6, "tilt_deg": 30, "hfov_deg": 60}


def saved(page, service, name):
    press(page, "Save")
    expect(page.locator(".editor")).to_have_count(0)
    return service.call("GET", f"/streams/walk/rules/{name}")


def flat(rule):
    return pytest.approx([value for point in rule["points"] for value in point], abs=1)


def test_a_zone_is_moved_and_alarms_on_a_stay_alone_in_its_hours(page, service, excuse):
    service.add("walk", "walk.tiff", paused=True, fps=30, ground=MOUNTING)
    service.seed("walk", disc_box(walker_x(0), 120))
    open_stream(page, service, "walk")
    expect(page.locator("#tracks li")).to_have_count(1)
    press(page, "New zone rule")
    expect(page.get_by_text("Feet are what counts")).to_be_visible()
    (box,) = (track["box"] for track in service.tracks("walk"))
    feet = f"M{box['x'] + box['w'] / 2:g} {box['y'] + box['h']:g}h0"
    expect(page.locator(".marks .feet")).to_have_attribute("d", feet)
    drag(page, (100, 100), (160, 160))
    drag(page, (130, 130), (150, 235))  # it stops at the lower edge
    drag(page, (20, 20), (60, 60))  # beside it, a drag adds nothing
    page.get_by_label("Sound the alarm").check()
    page.get_by_label("Only for a stay").check()
    press(page, "Save")
    expect(page.locator(".editor .problem")).to_contain_text("after how many seconds")
    page.get_by_label("Report a stay").fill("5")
    page.get_by_label("Quiet time").fill("300")
    press(page, "Add hours")
    for day in "Sat", "Sun":
        page.get_by_label(day, exact=True).uncheck()
    page.get_by_label("From", exact=True).select_option("sunset")
    page.get_by_label("From, minutes later").fill("-30")
    page.get_by_text("Only some targets").click()
    page.get_by_label("Shortest").fill("2")
    page.get_by_label("Tallest").fill("1")
    press(page, "Save")
    expect(page.locator(".editor .problem")).to_contain_text("“Shortest”")
    page.get_by_label("Tallest").fill("")
    page.get_by_label("Fastest").fill("3")
    with page.expect_request("**/rules/zone") as saving:
        press(page, "Save")
    assert saving.value.post_data_json["schedule"] == ["mon,tue,wed,thu,fri sunset-30m-06:00"]
    expect(page.locator(".editor .problem")).to_contain_text("latitude and longitude")
    page.get_by_label("From", exact=True).select_option("Time")
    page.get_by_label("From, time").fill("21:30")
    zone = saved(page, service, "zone")
    assert flat(zone) == [120, 180, 180, 180, 180, 240, 120, 240]
    wanted = {"dwell_s": 5, "dwell_only": True, "quiet_s": 300, "min_height_m": 2}
    wanted |= {"max_speed_m_s": 3, "schedule": ["mon,tue,wed,thu,fri 21:30-06:00"]}
    assert wanted.items() <= zone.items()

    press(page, "Edit zone")
    expect(page.get_by_label("Sat", exact=True)).not_to_be_checked()
    never = ["sun 03:00-03:01"] if zone["in_schedule"] else ["mon 01:00-01:01"]
    service.call("PUT", "/streams/walk/rules/zone", zone | {"schedule": never})
    press(page, "Save")
    expect(page.locator(".editor .problem")).to_contain_text("changed")
    press(page, "Cancel")
    expect(page.locator("#rules li")).to_contain_text(f"Outside its hours ({never[0]})")
    counts = page.get_by_role("link", name="Counts ›")
    expect(counts).to_have_attribute("href", "#/counts?stream=walk&rule=zone")
    excuse("status of 4[12]2")

    page.get_by_role("button", name="New zone rule").focus()
    keys(page, "Enter", "Enter", *["ArrowRight"] * 4, "Enter", *["ArrowDown"] * 4, "Enter")
    keys(page, "Tab", "ArrowLeft")
    assert saved(page, service, "zone-2")["points"] == [[152, 120], [192, 120], [192, 152]]
    page.get_by_role("button", name="New line rule").focus()
    keys(page, "Enter", "Enter", "Escape")
    expect(page.get_by_role("button", name="New line rule")).to_be_focused()
    expect(page.locator(".handle")).to_have_count(0)


def test_a_finger_moves_and_names_a_line_and_its_fields_are_kept(open_browser, service):
    kept = {"labels": ["a, b"], "min_size_px": 5, "alarm": True, "quiet_s": 5}
    kept["schedule"] = ["weekdays 10pm to 6am", "sat,sun 08:00-24:00"]
    gate = {"name": "gate", "kind": "line", "points": [[140, 40], [140, 400]], "size": [640, 480]}
    service.add("walk", "walk.tiff", paused=True, rules=[gate | kept])
    page = open_browser(**PHONE)
    open_stream(page, service, "walk")
    expect(page.locator("#rules li")).to_contain_text("← 0 to the left")
    page.get_by_role("button", name="Edit gate").tap()
    swipe(page, on_screen(page, (75, 110)), on_screen(page, (175, 120)))
    swipe(page, on_screen(page, (170, 30)), on_screen(page, (200, 60)))
    page.get_by_label("Name for →").fill("<b>in</b>")
    expect(page.locator(".way-names span")).to_have_text(["to the left", "<b>in</b>"])
    assert page.locator(".split").evaluate("view => view.scrollWidth") == 360
    line = saved(page, service, "gate")
    assert flat(line) == [200, 60, 170, 210]
    assert (kept | {"size": [320, 240], "left_name": "<b>in</b>"}).items() <= line.items()
    expect(page.locator("#rules li")).to_contain_text("→ 0 <b>in</b>")

    page.get_by_role("button", name="Edit gate").tap()
    swipe(page, on_screen(page, (60, 200)), on_screen(page, (60, 40)))  # the other way round
    page.get_by_role("combobox", name="Count").select_option("Only <b>in</b> →")
    line = saved(page, service, "gate")
    assert (flat(line), line["direction"]) == ([60, 40, 60, 200], "left")

    page.on("dialog", lambda question: question.accept())
    wait_for(lambda: "to the left" not in page.locator("#rules li").text_content())
    page.get_by_role("button", name="Edit gate").tap()
    page.get_by_role("button", name="Delete").tap()
    expect(page.locator("#rules li")).to_have_count(0)
