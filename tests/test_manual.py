"""Every Python block of the manual runs as it stands, and so does the YOLO example."""

import re
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from heattrail import Engine
from heattrail_drivers import open_source
from support.discs import disc_celsius
from support.flir_files import T650SC, write_seq
from support.needs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
BLOCKS = {page.name: found for page in PAGES if (found := BLOCK.findall(page.read_text("utf-8")))}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current one, with the files that the manual takes the reader to have."""
    monkeypatch.chdir(tmp_path)
    pictures = [T650SC.counts(disc_celsius([(40 + n, 120, 34)], seed=n)) for n in range(5)]
    write_seq(tmp_path / "walk.seq", [counts.astype(np.uint16) for counts in pictures])
    for name in ("gt.txt", "result.txt"):
        (tmp_path / name).write_text("1,1,10,10,20,50,1\n")
    return tmp_path


@pytest.mark.parametrize("page", BLOCKS)
def test_a_pages_blocks_run_in_turn(page, folder):
    for number, code in enumerate(BLOCKS[page], start=1):
        exec(compile(code, f"{page}, block {number}", "exec"), {"__name__": "__main__"})


def test_a_named_detector_and_rules_on_a_recording(folder):
    gate = {"name": "gate", "kind": "line", "points": [[160, 240], [160, 0]]}
    engine = Engine(detector="thermal", rules=[gate])
    steps = [engine.step(frame) for frame in open_source("walk.seq")]
    assert [step.xyxy.shape for step in steps] == [(len(step.ids), 4) for step in steps]
    assert [step.rules[0].problem for step in steps] == [None] * 5


def test_the_yolo_example_counts_what_its_model_finds(monkeypatch, capsys, walk_tiff):
    def predict(picture, **_):
        rows, columns = np.nonzero(picture[..., 0] > 200)
        xyxy = np.array([[columns.min(), rows.min(), columns.max(), rows.max()]], np.float32)
        found = SimpleNamespace(xyxy=xyxy, conf=np.array([0.9]), cls=np.array([1.0]))
        boxes = SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: found))
        return [SimpleNamespace(boxes=boxes, names={1: "fox"})]

    ultralytics = SimpleNamespace(YOLO=lambda _: SimpleNamespace(predict=predict))
    monkeypatch.setitem(sys.modules, "ultralytics", ultralytics)
    monkeypatch.setattr(sys, "argv", ["yolo_tracks.py", "model.pt", str(walk_tiff)])
    runpy.run_path(str(REPOSITORY / "examples/yolo_tracks.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith(" s: fox 1 went right\n")
