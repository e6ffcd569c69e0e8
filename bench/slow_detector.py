"""A live stream whose network takes half a second a frame, beside the same without a detector."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

from common import print_table
from heattrail.detection.choice import open_detector
from support.commands import box_of
from support.identities import ids_by_person, scene
from support.service import Service, messages

SCENE, FRAMES = "walkers?seed=0", 900


def watch(*options: object) -> tuple[float, list[int]]:
    """States a second, and how many IDs each walker had while it stood clear of the others."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), "--source", f"sim://{SCENE}", "--paused", *options) as service,
    ):
        channel, states = service.websocket(), []
        service.play("walkers")
        for message in messages(channel):
            if message["type"] == "tracks" and not message["stale"]:
                states.append(message)
            if message["frame"] >= FRAMES:
                break
    seen = {
        state["position"]: {
            track["id"]: box_of(track["box"])
            for track in state["tracks"]
            if track["state"] == "tracking"
        }
        for state in states
    }
    rate = (len(states) - 1) / (states[-1]["time_s"] - states[0]["time_s"])
    return rate, [len(ids) for ids in ids_by_person(scene(SCENE), seen).values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="from `heattrail model export facebook/detr-resnet-50`")
    model = parser.parse_args().model
    detector, frame = open_detector("onnx", model, threads=1), scene(SCENE).frame(0)
    detector.detect(frame)
    started_s = time.perf_counter()
    detector.detect(frame)
    cost_s = time.perf_counter() - started_s
    plain, _ = watch()
    rate, ids = watch("--detector", "onnx", "--model", model)
    print_table(
        ["Network, s a frame", "States a second", "Against no detector", "IDs of each walker"],
        [[f"{cost_s:.2f}", f"{rate:.1f}", f"{rate / plain:.3f}", ids]],
    )


if __name__ == "__main__":
    main()
