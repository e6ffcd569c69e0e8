"""The built-in detector on real video. Name parts to run only those: tracks, pictures, cost, live.

`cost` needs the benchmarks' environment, for CSRT.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil
from capacity import FPS, SETTLING_S, WATCH_S, measure, site

from common import DATA, HEATTRAIL, print_table, write_scene
from heattrail import Frame
from heattrail.arrays import Array
from heattrail.detection.network import open_network
from heattrail.evaluation.detection import average_precision
from heattrail.evaluation.multi import Paths, score_tracks
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import read_coco
from heattrail_drivers.labels.mot import read_truth
from heattrail_drivers.recorder import Recorder
from support.commands import csv_rows, output

HELD_OUT = ("camel_05", "camel_19")
LINES = [((x, 256), (x, 0)) for x in (84, 168, 252)] + [((0, y), (336, y)) for y in (128, 192)]
SWAY_PX = 4  # a label must get this far beyond a line to have crossed it
FORMS: dict[str, Callable[[Array], Array]] = {
    "white-hot": lambda grey: grey,
    "black-hot": lambda grey: 255 - grey,
    "16-bit": lambda grey: 7000 + 9 * grey.astype(np.uint16),
    "inferno": lambda grey: cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO),
    "jet": lambda grey: cv2.applyColorMap(grey, cv2.COLORMAP_JET),
}
LIVE_STREAMS, ENTRY_S = 4, 6


def labelled_crossings(paths: Paths) -> int:
    """Of the labels' feet, over all the lines."""
    count = 0
    for target in np.unique(paths.ids):
        x, y, w, h = paths.boxes[paths.ids == target].T
        for (x0, y0), (x1, _) in LINES:
            beyond = x + w / 2 - x0 if x0 == x1 else y + h - y0
            count += int(np.count_nonzero(np.diff(beyond[np.abs(beyond) >= SWAY_PX] > 0)))
    return count


def tracked(name: str, detector: str, folder: Path) -> list[object]:
    rules, events = folder / "lines.toml", folder / "events.jsonl"
    rules.write_text(
        "".join(
            f'[[rules]]\nname = "line{n}"\nkind = "line"\npoints = {json.dumps(points)}\n'
            for n, points in enumerate(LINES)
        )
    )
    options = ["--detector", detector, "--rules", rules, "--events", events, "-o", folder / "t.csv"]
    output("track", DATA / "thermal" / name / "video.mp4", *options)
    columns = ("frame", "track_id", *"xywh")
    rows = np.array(
        [[r[c] for c in columns] for r in csv_rows((folder / "t.csv").read_text())], "f8"
    )
    truth = read_truth(DATA / "thermal" / name / "gt" / "gt.txt")
    scores = score_tracks(truth, Paths(rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2:]))
    crossings = events.read_text().count('"line.crossed"')
    figures = (f"{100 * each:.1f}" for each in (scores.hota, scores.idf1))
    return [name, detector, *figures, crossings, labelled_crossings(truth.paths)]


def tracks(folder: Path) -> None:
    rows = (
        tracked(n, detector, folder) for detector in ("thermal", "faster-rcnn") for n in HELD_OUT
    )
    print_table(["Sequence", "Detector", "HOTA", "IDF1", "Line crossings", "Labelled"], rows)


def pictures(_: Path) -> None:
    detector = open_network("faster-rcnn")
    labelled = read_coco(DATA / "detection" / "osu_rain" / "annotations.json").pictures
    greys = [(cv2.imread(str(each.path), cv2.IMREAD_GRAYSCALE), each.boxes) for each in labelled]
    precisions = (
        average_precision(
            (detector.detect(Frame(form(np.asarray(g)))), boxes) for g, boxes in greys
        )
        for form in FORMS.values()
    )
    print_table(["AP at IoU 0.5", *FORMS], [["osu_rain", *(f"{ap:.3f}" for ap in precisions)]])


def cost(_: Path) -> None:
    """Processor time. Ours is the whole command's, and CSRT's only that of `update`."""
    cv2.setNumThreads(1)
    rows = []
    for name in HELD_OUT:
        video = DATA / "thermal" / name / "video.mp4"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [HEATTRAIL, "track", str(video), "--detector", "thermal"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        with open_source(video) as source:
            frames = [each.pixels for each in source]
        ours_ms = 1000 * (sum(after[:2]) - sum(before[:2])) / len(frames)
        labels, spent_s = read_truth(video.with_name("gt") / "gt.txt").paths, []
        for target in np.unique(labels.ids)[:10]:
            own = labels.ids == target
            first, *later = labels.frames[own][:60]
            peer = cv2.TrackerCSRT.create()  # type: ignore[attr-defined,unused-ignore]
            peer.init(frames[first], labels.boxes[own][0].round().astype(int).tolist())
            for index in later:
                start_s = time.process_time()
                peer.update(frames[index])
                spent_s.append(time.process_time() - start_s)
        peer_ms = 1000 * float(np.mean(spent_s))
        rows.append([name, f"{ours_ms:.1f}", f"{peer_ms:.1f}", f"{ours_ms / peer_ms:.2f}"])
    print_table(["Sequence", "`thermal`, ms a frame", "CSRT", "Ratio"], rows)


def write_entry(path: Path) -> Path:
    """camel_05 at 640×480. Its view is empty at first, and then its walkers appear at once."""
    with open_source(DATA / "thermal" / "camel_05" / "video.mp4") as source:
        frames = [cv2.resize(np.atleast_3d(each.pixels)[..., 0], (640, 480)) for each in source]
    empty = np.median(frames[::10], axis=0).astype(np.uint8)
    rng = np.random.default_rng(0)
    with Recorder(path) as recorder:
        for index, grey in enumerate([empty] * (ENTRY_S * FPS) + frames[100:220]):
            counts = (
                7000 + 9 * grey.astype(np.uint16) + rng.integers(9, size=grey.shape, dtype="u2")
            )
            recorder.add(Frame(counts, index, index / FPS))
    return path


def live(folder: Path) -> None:
    streams: list[dict[str, object]] = [{"detector": "thermal"}] * LIVE_STREAMS
    film = write_scene(folder / "yard.tiff", "walkers?seed=1", FPS * (WATCH_S + 3 * SETTLING_S))
    with site(film, streams) as (service, names):
        result = measure(service, names, WATCH_S)
        workers = psutil.Process(service.process.pid).children()
        worker_mb = max(each.memory_info().rss for each in workers) / 1e6
        rates = [
            float(line.split()[-1])
            for line in httpx.get(f"{service.url}/metrics").text.splitlines()
            if line.startswith("heattrail_detections_per_second")
        ]
    with site(write_entry(folder / "entry.tiff"), streams) as (service, names):
        subscriber, waits_s = service.subscribe(), dict[str, float]()
        for name in names:
            service.play(name)
        while len(waits_s) < len(names):
            state = json.loads(subscriber.recv_multipart()[1])
            walkers = [track for track in state.get("tracks", []) if track["box"]["h"] > 100]
            if walkers and state["frame"] >= ENTRY_S * FPS:
                waits_s.setdefault(state["stream"], state["frame"] / FPS - ENTRY_S)
    header = ["Streams", "Frames tracked", "Looks a second", "First track, s", "A worker, MB"]
    figures = f"{min(rates):.1f}", f"{max(waits_s.values()):.2f}", f"{worker_mb:.0f}"
    print_table(header, [[result.streams, f"{result.tracked_share:.2%}", *figures]])


def main() -> None:
    parts = {each.__name__: each for each in (tracks, pictures, cost, live)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
