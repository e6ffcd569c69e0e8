"""From the user's SEQUENCE arguments to labelled sequences."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from natsort import natsorted

from heattrail import Frame, InputError
from heattrail.evaluation import LabelledSequence
from heattrail_drivers import open_source
from heattrail_drivers.labels import label_files, pictures_folder, read_labels
from heattrail_drivers.labels.mot import find_sequence_info, layout, read_truth
from heattrail_drivers.labels.mot.targets import read_targets
from heattrail_drivers.sim import SimSource
from heattrail_drivers.sim.scene import Truth
from heattrail_drivers.source import SourceInfo

ENDLESS_SCENE_FRAMES = 600  # 20 s, in which the walkers cross a few times
SEED_VISIBLE = 0.95  # with less in view, a tracker would learn what hides the target

Target = tuple[Path, Path]  # a recording or folder, and its label file


def find_sequences(
    given: Sequence[str], labels: Path | None = None, **source_options: Any
) -> tuple[list[LabelledSequence], list[Path]]:
    """The sequences, and the label files that they came from. All labels are checked now."""
    check_labels_option(given, labels)
    found: list[tuple[str, LabelledSequence]] = []
    files: list[Path] = []
    for text in dict.fromkeys(given):
        if "://" in text:
            found.append((text, _scene(text, source_options)))
            continue
        if not labels and (listed := layout.targets_files(Path(text))):
            for file in listed:
                stretches, inputs = _listed(file, source_options)
                found, files = found + stretches, files + inputs
            continue
        for path, file in [(Path(text), labels)] if labels else _targets(Path(text)):
            found.append((str(file), _recording(path, file, source_options)))
            files.append(file)
    uses = Counter(sequence.name for _, sequence in found)
    return [s if uses[s.name] == 1 else replace(s, name=full) for full, s in found], files


def check_labels_option(given: Sequence[str], labels: Path | None) -> None:
    if labels is not None and (len(given) != 1 or "://" in given[0]):
        raise InputError("--labels belongs to one recording or folder. Give exactly one.")


def _targets(path: Path) -> list[Target]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        raise InputError(f"{path} is not a labelled folder. Name its labels with --labels.")
    inner = natsorted(p for p in path.iterdir() if p.is_dir() and not p.name.startswith("."))
    folders = [path] if label_files(path) else inner
    if targets := [(folder, file) for folder in folders for file in label_files(folder)]:
        return targets
    raise InputError(
        f"Neither {path} nor a folder in it holds groundtruth_rect.txt, groundtruth.txt or "
        "gt/gt.txt with targets.csv. Name the labels with --labels."
    )


def _listed(
    file: Path, options: dict[str, Any]
) -> tuple[list[tuple[str, LabelledSequence]], list[Path]]:
    """The stretches in a targets.csv, each with a full name, and the files that they need."""
    labels = layout.truth_file(file.parent)
    assert labels is not None  # it is what makes this a list of targets
    info = find_sequence_info(labels)
    pictures = layout.find_pictures(file.parent, info.pictures_folder if info else None)
    if pictures is None:
        raise InputError(f"{file.parent} has no pictures to track in. Add img1/ or a recording.")
    with open_source(pictures, **options) as source:
        frames = source.count_frames() or 0
    size, fps = (source.info.width, source.info.height), options.get("fps", info and info.fps)

    def read(first: int, start: int, stop: int) -> Iterator[Frame]:
        return read_frames(str(pictures), options, first + start, first + stop)

    found = []
    for stretch in read_targets(file, read_truth(labels, frames), frames):
        name, first = f"{folder_name(file.parent)}#{stretch.id}", stretch.first_frame
        sequence = LabelledSequence(
            name, *size, stretch.boxes, partial(read, first), once=True, fps=fps
        )
        found.append((f"{file.parent}#{stretch.id}@{first + 1}", sequence))
    return found, [file, labels, pictures]


def folder_name(path: Path) -> str:
    """Also for `.` and `..`."""
    return Path(os.path.normpath(path.absolute())).name


def _recording(path: Path, labels: Path, options: dict[str, Any]) -> LabelledSequence:
    pictures = str(pictures_folder(path))
    with open_source(pictures, **options) as source:
        boxes = read_labels(labels, source.count_frames())
    target_number = "".join(labels.suffixes[-2:-1])  # the .2 of groundtruth_rect.2.txt
    name = folder_name(path) + target_number
    read = partial(read_frames, pictures, options)
    return LabelledSequence(name, source.info.width, source.info.height, boxes, read)


def scene_truths(url: str, options: dict[str, Any]) -> tuple[SourceInfo, list[list[Truth]]]:
    """Everyone in each of a scene's frames."""
    with open_source(url, **options) as source:
        if not isinstance(source, SimSource):
            raise InputError("A live source has no labels. Record it, and give --labels.")
        frames = source.count_frames() or ENDLESS_SCENE_FRAMES
        return source.info, [source.truth(index) for index in range(frames)]


def _scene(url: str, options: dict[str, Any]) -> LabelledSequence:
    info, everyone = scene_truths(url, options)
    if not all(everyone):
        raise InputError(f"{url} has no target to follow. Choose another scene.")
    truths = [people[0] for people in everyone]
    return LabelledSequence(
        url,
        info.width,
        info.height,
        boxes=[truth.box if truth.visible else None for truth in truths],
        read=partial(read_frames, url, options),
        partly_hidden=frozenset(i for i, t in enumerate(truths) if t.visible < SEED_VISIBLE),
    )


def read_frames(name: str, options: dict[str, Any], start: int, stop: int) -> Iterator[Frame]:
    """Opens the source anew, so that a hundred sequences hold no file or decoder between runs."""
    with open_source(name, **options) as source:
        for shot in islice(source.shots(start), stop - start):
            yield shot.decode()
            start += 1
    if start < stop:
        raise InputError(f"The recording ends before frame {start}. Copy or record it again.")
