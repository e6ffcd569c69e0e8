import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from support import yard
from support.service import wait_for

from .driving import on_screen, open_stream, press
from .touching import PHONE, swipe


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def metres_at(page, point):
    page.mouse.move(*point)
    text = page.get_by_label("Metres under the pointer").text_content()
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


def test_points_put_streams_on_one_plan_over_a_drawing(page, service, tmp_path):
    gate = {"name": "gate", "kind": "line", "points": [[160, 230], [160, 20]]}
    yard.add_yard(service, "a", rules=[gate])
    open_stream(page, service, "a")
    press(page, "Calibrate")
    for number, (x, y, x_m, y_m) in enumerate(yard.ground_points(), 1):
        page.mouse.click(*on_screen(page, (x, y)))
        page.get_by_label(f"x of point {number}").fill(f"{x_m}")
        page.get_by_label(f"y of point {number}").fill(f"{y_m + 5 * (number == 3)}")
    expect(page.locator(".handle[aria-invalid]")).to_have_attribute("data-number", "3")
    expect(page.locator(".grid-minor")).to_have_count(0)
    page.get_by_label("y of point 3").fill("22")
    page.get_by_label("y of point 5").fill("14.8")  # two slips that a wide lens could explain
    page.get_by_label("x of point 3").fill("8")
    expect(page.get_by_text("The points disagree by up to")).to_be_visible()
    page.get_by_label("y of point 5").fill("14")
    page.get_by_label("x of point 3").fill("7")
    expect(page.get_by_text("The points disagree by up to")).to_have_count(0)
    expect(page.locator(".editor [role=status]")).to_contain_text(
        re.compile(r"(5\.9|6\.[01]) m up")
    )
    expect(page.locator(".handle[aria-invalid]")).to_have_count(0)
    expect(page.locator(".grid-minor")).to_be_visible()
    feet = 160, 192
    head = yard.VIEW.to_picture(*yard.VIEW.to_ground(*feet), 1.7)
    figure = page.locator(".person").evaluate("figure => figure.getBoundingClientRect().toJSON()")
    wanted = [on_screen(page, point)[1] for point in (head, feet)]
    assert [figure["top"], figure["bottom"]] == pytest.approx(wanted, abs=3)
    press(page, "Save")
    page.get_by_role("link", name="On the plan").click()

    beside = {"size": yard.SIZE, "points": yard.ground_points((20, 0))}
    yard.add_yard(service, "b", detector=None, ground=beside)
    yard.step_through(service, "a", 15)
    expect(page.locator(".plan [data-stream]")).to_have_count(2)
    expect(page.locator(".plan .rule")).to_have_text("gate")
    camera = page.locator("[data-stream=b] rect")
    assert metres_at(page, middle(camera)) == pytest.approx([20, 0], abs=0.4)
    dots = page.locator(".plan .track circle")
    expect(dots).to_have_count(3)
    track = service.tracks("a")[0]
    place = pytest.approx([track["x_m"], track["y_m"]], abs=0.4)
    wait_for(lambda: metres_at(page, middle(dots.first)) == place)
    page.get_by_label("Period").select_option("Today")
    expect(page.locator(".legend span")).to_have_count(6)
    assert page.locator(".plan .traffic").bounding_box()["width"] > 0

    Image.new("RGB", (400, 200), "white").save(tmp_path / "site.png")
    page.locator("input[type=file]").set_input_files(tmp_path / "site.png")
    expect(page.get_by_label("Its width")).to_be_visible()
    sheet = page.locator(".plan image").bounding_box()
    for share in 0.25, 0.75:
        page.mouse.click(sheet["x"] + share * sheet["width"], sheet["y"] + sheet["height"] / 2)
    typed = {"x of mark 1": 10, "y of mark 1": 30, "From mark 1 to 2": 20, "Turn": 90}
    for caption, value in typed.items():
        page.get_by_label(caption).fill(f"{value}")
    press(page, "Save")
    expect(page.get_by_role("button", name="Place", exact=True)).to_be_visible()
    placement = service.call("GET", "/plans")[0]["drawing"]["placement"]
    assert list(placement.values()) == pytest.approx([10, 20, 40, 90], abs=0.3)
    assert metres_at(page, middle(page.locator(".plan image"))) == pytest.approx([10, 20], abs=0.4)

    service.call("PATCH", "/streams/b", {"ground": yard.MOUNTING})
    expect(page.locator(".plan [data-stream]")).to_have_count(1)
    page.get_by_role("combobox", name="Plan").select_option("b alone")
    expect(page.locator(".plan [data-stream]")).to_have_attribute("data-stream", "b")
    expect(page.locator(".plan image")).to_have_count(0)


def test_a_phone_calibrates_from_walkers_and_moves_the_plan(open_browser, service):
    yard.add_yard(service, "a")
    yard.step_through(service, "a")
    page = open_browser(**PHONE)
    open_stream(page, service, "a")
    press(page, "Calibrate")
    page.get_by_role("combobox", name="From").select_option("walkers")
    press(page, "Estimate")
    height = page.get_by_role("spinbutton", name="Height (m)")
    expect(height).to_be_visible()
    assert float(height.input_value()) == pytest.approx(6, rel=0.15)
    for caption, value in {"Height": 6, "Tilt": 25, "Field of view": 50, "Roll": 0}.items():
        page.get_by_role("spinbutton", name=caption).fill(f"{value}")
    page.locator("#picture").scroll_into_view_if_needed()
    page.touchscreen.tap(*on_screen(page, yard.VIEW.to_picture(-2, 10)))
    expect(page.locator(".editor [role=status]")).to_contain_text(
        re.compile(r"x -2\.0 m, y (9\.9|10\.[01]) m")
    )
    assert page.locator(".split").evaluate("view => view.scrollWidth") == 360
    page.get_by_label("The camera has moved").check()
    with page.expect_response("**/streams/a/traffic"):
        press(page, "Save")
    assert yard.MOUNTING.items() <= service.stream("a")["ground"].items()

    page.get_by_role("link", name="On the plan").tap()
    expect(page.get_by_text("this camera’s own foot")).to_be_visible()
    camera = page.locator("[data-stream=a] rect")
    x, y = middle(camera)
    swipe(page, (180, 300), (140, 250))
    assert middle(camera) == pytest.approx((x - 40, y - 50), abs=1)
    page.get_by_label("Period").select_option("Last hour")
    expect(page.get_by_text("No track was on this plan")).to_be_visible()
    assert page.locator(".split").evaluate("view => view.scrollWidth") == 360
