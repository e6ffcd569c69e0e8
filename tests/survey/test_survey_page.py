"""The page, opened from the disk in Chromium."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from survey.nights import crossing, frames, record

from heattrail import Box
from heattrail_tools.survey.job import Report
from heattrail_tools.survey.thumbnails import thumbnail
from heattrail_tools.survey.visits import Mark, Visit
from heattrail_tools.survey.writing import write_all
from support.commands import csv_rows, run
from support.needs import program


@pytest.fixture(scope="module")
def page():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page(offline=True)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def test_odd_names_stay_text_and_the_page_needs_no_other_file(tmp_path, page):
    name = '=1+1,"a" \'<img src=x onerror=alert(1)><!--<script>\n' + os.fsdecode(b"\xff.tiff")
    shown = name.replace("\n", "\\n").replace("\udcff", "\\xff")
    record(tmp_path / name, frames([crossing(2)], 0, 20))
    (tmp_path / "<b>bad.seq").write_text("?")
    assert run("survey", ".", "-o", "v.csv", "--jobs", 1, cwd=tmp_path).returncode == 3
    (row,) = csv_rows((tmp_path / "v.csv").read_text())
    assert row["file"] == "'" + shown
    (tmp_path / "alone").mkdir()
    page.goto((tmp_path / "v.html").rename(tmp_path / "alone/v.html").as_uri())
    expect(page.locator("td.file")).to_have_text(shown)
    expect(page.locator("#damage b")).to_have_text("<b>bad.seq")
    assert page.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") > 100


def test_thousands_of_rows_can_be_paged_sorted_and_filtered(tmp_path, page):
    box = Box(43, 31, 10, 10)
    jpeg = thumbnail(next(frames([crossing(0)], 8, 9)), box)
    visits = []
    for number in range(1, 5001):
        first = Mark(f"night{number % 10}.seq", 0, 0, None, box)
        last = replace(first, file_s=number, sitting_s=number)
        visits.append(Visit(first, last, None, 96, box.centre, jpeg=jpeg))
    write_all(Report(visits, [], {Path("x.seq"): "Cut off."}, []), tmp_path / "v.csv")
    page.goto((tmp_path / "v.html").as_uri())
    status, top = page.get_by_role("status"), page.locator("tbody td").first
    page.get_by_role("button", name="Next").click()
    expect(status).to_have_text("101 to 200 of 5000")
    for _ in range(2):
        page.get_by_role("button", name="Duration").click()
    expect(top).to_have_text("5000")
    page.get_by_label("File, label or date").fill("NIGHT7")
    page.get_by_label("Least duration").fill("4000")
    expect(status).to_have_text("1 to 100 of 100")
    expect(top).to_have_text("4997")
    page.get_by_label("Least peak").fill("0")
    expect(status).to_have_text("No visits")
