"""The page, opened from the disk in Chromium."""

import csv
import io
import os
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from survey.nights import LEFT, RIGHT, Animal, crossing, frames, record, survey

from heattrail_tools.survey.state import open_cache
from heattrail_tools.survey.writing import Outputs, write_all
from support.commands import csv_rows
from support.needs import chromium

expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
NAME = "=kākā \"1\", <b>; 'x'"
# It leaves, and is back after 14 s.
NIGHT = [crossing(2, seconds=10), Animal([(26, RIGHT), (36, LEFT)], celsius=34)]


@pytest.fixture(scope="module")
def open_page():
    """Each page has a browser profile of its own."""

    def open_one(path, script="", **options):
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(script)
        page.goto(path.as_uri())
        return page

    errors, path = [], chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield open_one
    assert errors == []


@pytest.fixture
def night(tmp_path):
    record(tmp_path / "n/b.tiff", frames(NIGHT, 0, 38))
    return tmp_path / "n"


def visit(page, number):
    return page.locator("main").get_by_role("article", name=f"Visit {number}", exact=True)


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save table").click()
    assert download.value.suggested_filename.endswith(".checked.csv")
    return download.value.path().read_text("utf-8-sig")


def marks(page):
    return [(row["visit"], row["verdict"], row["name"]) for row in csv_rows(saved(page))]


def load(page, content):
    file = {"name": "t.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("[type=file]").set_input_files(file)


def test_marks_outlast_a_reload_and_surveys_with_other_files_and_options(night, open_page):
    table = night.parent / "v.csv"
    survey(night, table)
    page = open_page(table.with_suffix(".html"))
    visit(page, 1).get_by_role("button", name="Real").click()
    visit(page, 1).get_by_label("Name").fill(NAME)
    visit(page, 1).get_by_role("button", name="Play clip").click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("f")
    page.reload()
    expect(visit(page, 1).get_by_label("Name")).to_have_value(NAME)
    assert marks(page) == [("1", "real", "'" + NAME), ("2", "false", "")]

    record(night / "a.tiff", frames([crossing(1, seconds=8)], 0, 10, day=1))
    survey(night, table, every_s=None, merge_gap_s=30)  # the two become one
    page.reload()
    expect(visit(page, 2)).to_contain_text("marked differently")
    assert sorted(marks(page)) == [
        *[("", "false", ""), ("", "real", "'" + NAME)],
        *[("1", "", ""), ("2", "", "")],
    ]

    table.with_suffix(".checked.csv").write_text(saved(page), "utf-8")
    survey(night, table, every_s=None)
    elsewhere = open_page(table.with_suffix(".html"))
    expect(visit(elsewhere, 2).get_by_label("Name")).to_have_value(NAME)
    expect(elsewhere.locator("#tally")).to_have_text("1 real, 1 false, 1 to check")
    visit(elsewhere, 3).get_by_role("button", name="False").click()  # takes it back
    elsewhere.reload()
    assert marks(elsewhere) == [("1", "", ""), ("2", "real", "'" + NAME), ("3", "", "")]

    rows = list(csv.reader(io.StringIO(saved(elsewhere))))
    rows[1][-3:-1] = "FALSE", "wind; rain"
    csv.writer(edited := io.StringIO(), delimiter=";").writerows([["Gate"], [], *rows])
    load(page, edited.getvalue().encode())
    expect(page.locator("#loaded")).to_contain_text("t.csv: 2")
    assert marks(page)[0] == ("1", "false", "wind; rain")
    for content, words in {
        edited.getvalue().replace("FALSE", "maybe").encode(): "Row 4 has the verdict “maybe”",
        edited.getvalue().encode("utf-16"): "CSV UTF-8",
        table.read_bytes(): "needs the columns",
    }.items():
        load(page, content)
        expect(page.get_by_role("alert")).to_contain_text(words)


def test_on_a_phone_odd_names_stay_text_and_the_clip_plays(tmp_path, open_page):
    name = '=1+1,"a" \'<img src=x onerror=alert(1)><!--<script>\n' + os.fsdecode(b"\xff.tiff")
    shown = name.replace("\n", "\\n").replace("\udcff", "\\xff")
    record(tmp_path / "n" / name, frames([crossing(2)], 0, 20))
    record(tmp_path / "n/<i>empty.tiff", frames([], 0, 2, day=1))
    (tmp_path / "n/<b>bad.seq").write_text("?")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path / "n")
        survey(Path(), table := tmp_path / "#1 ?.csv")
    assert [row["file"] for row in csv_rows(table.read_text())] == ["'" + shown]
    no_room = "Storage.prototype.setItem = () => { throw new Error() }"
    page = open_page(table.with_suffix(".html"), no_room, **PHONE)
    expect(page.locator(".file")).to_contain_text(shown)
    expect(page.locator("#damage b")).to_have_text("<b>bad.seq")
    expect(page.locator("#empty b")).to_have_text("<i>empty.tiff")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("button", name="Play clip").tap()
    playing = "v => new Promise(on => v.currentTime ? on() : v.ontimeupdate = on)"
    page.locator("video").evaluate(playing)
    page.get_by_role("dialog").get_by_role("button", name="Real").tap()
    page.get_by_role("button", name="Close").tap()
    expect(page.get_by_text("cannot keep your marks")).to_be_visible()
    (row,) = csv_rows(saved(page))
    assert (row["file"], row["verdict"]) == ("'" + shown, "real")

    page.goto(table.with_suffix(".html").rename(tmp_path / "n/alone.html").as_uri())
    assert page.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") > 100
    page.get_by_role("button", name="Play clip").tap()
    expect(page.get_by_text("clip cannot be played")).to_be_visible()


def test_thousands_of_visits_can_be_paged_sorted_and_filtered(night, open_page):
    report = survey(night, table := night.parent / "v.csv")
    one = replace(report.visits[0], film=None, stretches={})
    report.visits[:] = (
        replace(one, last=replace(one.first, sitting_s=one.first.sitting_s + n), label=f"k{n % 10}")
        for n in range(1, 3001)
    )
    for number, each in enumerate(report.visits):
        each.best = replace(one.best, frame=number)
    with open_cache(table) as cache:
        write_all(report, Outputs.beside(table), cache)
    page = open_page(table.with_suffix(".html"))
    shown, top = page.locator("#range"), page.locator("main h2").first
    page.get_by_role("button", name="Next", exact=True).click()
    expect(shown).to_have_text("61 to 120 of 3000")
    page.get_by_label("Order").select_option("Longest")
    expect(top).to_contain_text("Visit 3000")
    page.get_by_label("Search").fill("K7 2025-06")
    page.get_by_text("More filters").click()
    page.get_by_label("Least duration").fill("2500")
    expect(shown).to_have_text("1 to 50 of 50")
    visit(page, 2997).get_by_role("button", name="False").click()
    page.get_by_label("Show").select_option("To check")
    expect(top).to_contain_text("Visit 2987")
    page.get_by_label("Least peak").fill("99")
    expect(shown).to_have_text("No visits")
