"""What the benchmarks share."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("HEATTRAIL_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
HEATTRAIL = str(Path(sys.executable).with_name("heattrail"))
FENCE_RULES: list[dict[str, object]] = [
    {"name": "gate", "kind": "line", "points": [[320, 480], [320, 0]]},
    {"name": "yard", "kind": "zone", "points": [[0, 200], [250, 200], [250, 480], [0, 480]]},
    {"name": "hot", "kind": "temperature", "points": [[0, 0], [640, 0], [320, 200]], "above_c": 80},
]

# The tests' writers of recordings and their handle on a running service serve here too.
sys.path.insert(0, str(REPOSITORY / "tests"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for docs/validation.md."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def write_scene(path: Path, scene: str, frames: int) -> Path:
    """As a recording, which costs far less to play than a scene does to render."""
    from heattrail_drivers import open_source
    from heattrail_drivers.recorder import Recorder

    with open_source(f"sim://{scene}&frames={frames}") as source, Recorder(path) as recorder:
        for frame in source:
            recorder.add(frame)
    return path
