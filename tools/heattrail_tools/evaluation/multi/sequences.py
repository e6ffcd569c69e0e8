"""From the user's SEQUENCE arguments to sequences with everyone labelled."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from heattrail import Frame, InputError
from heattrail.evaluation.multi import Paths, Truth
from heattrail_drivers import open_source
from heattrail_drivers.labels.mot import SequenceInfo, find_sequence_info, layout, read_truth
from heattrail_drivers.source import DEFAULT_FPS
from heattrail_tools.evaluation.sequences import (
    check_labels_option,
    folder_name,
    read_frames,
    scene_truths,
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class MultiSequence:
    name: str
    truth: Truth
    frames: int | None  # None where neither pictures nor seqinfo.ini tell
    fps: float
    pictures: Callable[[], Iterator[Frame]] | None
    detections_file: Path | None = None
    inputs: tuple[Path | None, ...] = ()  # the files that no output may replace


def find_multi_sequences(
    given: Sequence[str], labels: Path | None = None, **options: Any
) -> list[MultiSequence]:
    """All labels are checked now. `options` are the source options."""
    check_labels_option(given, labels)
    found: list[tuple[str, MultiSequence]] = []
    for text in dict.fromkeys(given):
        if "://" in text:
            found.append((text, _scene(text, options)))
        elif labels and not layout.sequence_folders(Path(text)):
            info = find_sequence_info(labels)
            found.append((text, _labelled(Path(text).stem, labels, info, Path(text), options)))
        elif folders := layout.sequence_folders(Path(text)):
            found += [(str(folder), _folder(folder, labels, options)) for folder in folders]
        else:
            raise InputError(
                f"Neither {text} nor a folder in it holds gt/gt.txt. Check the path, name the "
                "labels with --labels, or choose a --tracker to score one target."
            )
    uses = Counter(sequence.name for _, sequence in found)
    return [s if uses[s.name] == 1 else replace(s, name=full) for full, s in found]


def _folder(folder: Path, labels: Path | None, options: dict[str, Any]) -> MultiSequence:
    own_labels = layout.truth_file(folder)
    assert own_labels is not None  # it is what makes this a sequence's folder
    info = find_sequence_info(own_labels)
    pictures = layout.find_pictures(folder, info.pictures_folder if info else None)
    sequence = _labelled(folder_name(folder), labels or own_labels, info, pictures, options)
    detections = layout.detections_file(folder)
    return replace(sequence, detections_file=detections, inputs=(*sequence.inputs, detections))


def _labelled(
    name: str,
    labels: Path,
    info: SequenceInfo | None,
    pictures: Path | None,
    options: dict[str, Any],
) -> MultiSequence:
    # seqinfo.ini outranks the recording, whose rate is often just an encoder's default.
    fps = options.get("fps", info and info.fps)
    frames, read = info.frames if info else None, None
    if pictures is not None:
        options = options | {"fps": fps}
        with open_source(pictures, **options) as source:
            frames, fps = source.count_frames() or 0, source.info.fps
            if info:
                _check_match(info, pictures, (frames, source.info.width, source.info.height))
        read = partial(read_frames, str(pictures), options, 0, frames)
    elif fps is None:
        _log.warning("%s states no frame rate, so it runs at %g; see --fps.", name, DEFAULT_FPS)
    elif not 0 < fps < np.inf:
        raise InputError(f"--fps is {fps:g}. Give a number above 0.")
    truth = read_truth(labels, frames, mot20=name.upper().startswith("MOT20"))
    inputs = (labels, pictures, info.path if info else None)
    return MultiSequence(name, truth, frames, fps or DEFAULT_FPS, read, inputs=inputs)


def _check_match(info: SequenceInfo, pictures: Path, found: tuple[int, int, int]) -> None:
    stated = (info.frames, info.width, info.height)
    for key, said, real in zip(("seqLength", "imWidth", "imHeight"), stated, found, strict=True):
        if said not in (None, real):
            raise InputError(
                f"{info.path} has {key}={said}, but in {pictures.name} it is {real}. "
                "Correct it, or use the pictures that were labelled."
            )


def _scene(url: str, options: dict[str, Any]) -> MultiSequence:
    """Someone wholly hidden need not be found, and a track that coasts on them is no fault."""
    info, truths = scene_truths(url, options)
    people = [(index, person) for index, everyone in enumerate(truths) for person in everyone]
    rows = ((index, p.id, *p.box.clipped(info.width, info.height)) for index, p in people)
    seen = np.array([person.visible > 0 for _, person in people], bool)
    read = partial(read_frames, url, options, 0, len(truths))
    return MultiSequence(url, Truth(Paths.of_rows(rows), seen, ~seen), len(truths), info.fps, read)
