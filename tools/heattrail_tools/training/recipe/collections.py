"""The labelled pictures that the built-in weights learn from, as the network's input planes."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from heattrail import Box, Frame
from heattrail.detection import Detection
from heattrail.detection.network.changes import Changes, still_planes
from heattrail.detection.network.picture import to_picture
from heattrail.detection.network.thermal_model import LEAST_AREA_PX
from heattrail.detection.palettes import to_grey
from heattrail.evaluation.detection import LabelledBox
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import read_coco
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.sim import open_sim
from heattrail_tools.training.crops import Example, read_frame, scaled
from heattrail_tools.training.recipe.teacher import teach

CLASSES = PERSON, VEHICLE, ANIMAL = "person", "vehicle", "animal"
MOST_AREA_PX = 640 * 512  # larger frames are shrunk to this

# Each one's share of the crops. camel_05, camel_19 and osu_rain are for scoring, and stay out.
CAMEL_SHARES = {
    "01": 2.5, "02": 1.5, "03": 4.5, "06": 4, "09": 3.5, "11": 4.5,
    "12": 2.5, "13": 3.5, "14": 2.5, "15": 2.5, "17": 2.5,
}  # fmt: skip
CAMEL_CLASSES = {1: PERSON, 3: VEHICLE}  # bicycles are too few to learn
LOOKS = ((0, 3), (1 / 3, 7), (2 / 3, 14))  # a start, as a share of the video; and a step in frames
ANIMAL_CLIPS = ("hedgehog.cptv", "possum02.cptv", "rat.cptv")
OTHER_CLIPS = ("noise_01.cptv", "noise_02.cptv", "20240507-074536.cptv")
ANIMAL_COUNTS = 90.0  # above the frame's median; each clip's animal is the only thing that warm
BAT_GREY = 10  # above the sky
SCENES, SEEDS = ("walkers", "crossing", "occlusion", "panning", "windy"), range(100, 106)
MARGIN_PX, MARGIN_PER_HEIGHT = np.array([1.6, 1.3]), np.array([0.02, 0.012])  # across, and down
SURE_SCORE, SAME_IOU = 0.85, 0.4  # of the teacher


@dataclass(frozen=True, slots=True)
class Collection:
    name: str
    examples: Sequence[Example]
    share: float
    is_thermal: bool = True
    is_close_up: bool = False  # its targets fill the picture, and are shrunk to any size


def collect(data: Path, work: Path) -> list[Collection]:
    training = data / "training"
    taught_sets = [training / name / "images" for name in ("aau_harbour", "coco", "oi_vehicles")]
    taught = teach((p for s in taught_sets for p in sorted(s.iterdir())), work / "teacher.json")

    def stills(name: str, to_add: Sequence[str] = (), unsure: Sequence[str] = ()) -> list[Example]:
        """The teacher adds the classes `to_add`. Those `unsure` may still lack a box."""
        return [
            Example(
                still_planes(to_grey(read_frame(each).pixels)),
                _loosened(_completed(each.boxes, taught.get(each.path, []), to_add)),
                frozenset(unsure),
            )
            for each in read_coco(training / name / "annotations.json").pictures
        ]

    return [
        *(
            Collection(f"camel_{number}", _camel(data / "thermal" / f"camel_{number}"), share)
            for number, share in CAMEL_SHARES.items()
        ),
        Collection("aau_harbour", stills("aau_harbour", [VEHICLE], unsure=[VEHICLE]), 10),
        Collection("hit_uav", stills("hit_uav"), 6),
        Collection("dogs_people", stills("dogs_people", unsure=[VEHICLE]), 5, is_close_up=True),
        Collection("cheetahs", stills("cheetahs"), 1.5, is_close_up=True),
        Collection(
            "coco", stills("coco", [VEHICLE, ANIMAL]), 18, is_thermal=False, is_close_up=True
        ),
        Collection(
            "oi_vehicles", stills("oi_vehicles", CLASSES), 14, is_thermal=False, is_close_up=True
        ),
        Collection(
            "oi_animals",
            stills("oi_animals", unsure=[PERSON]),
            4,
            is_thermal=False,
            is_close_up=True,
        ),
        Collection("wildlife", _wildlife(data / "wildlife"), 3.5),
        Collection("bats", _bats(data / "wildlife" / "bats.mp4"), 2),
        Collection("simulated", _simulated(), 3),
    ]


def person_outlines(data: Path) -> list[tuple[Path, list[np.ndarray]]]:
    """COCO's masks, each as its picture and its polygons."""
    folder = data / "training" / "coco"
    file = json.loads((folder / "annotations.json").read_text())
    paths = {each["id"]: folder / each["file_name"] for each in file["images"]}
    return [
        (paths[each["image_id"]], [np.reshape(p, (-1, 2)) for p in each["segmentation"]])
        for each in file["annotations"]
        if each["category_id"] == 1 and not each["iscrowd"] and each.get("segmentation")
    ]


def _completed(
    given: Iterable[LabelledBox], taught: list[Detection], classes: Sequence[str]
) -> list[LabelledBox]:
    """What the teacher is sure of becomes a target. What it doubts is left out of the loss."""
    labels = list(given)
    for each in sorted(taught, key=lambda each: -each.score):
        if each.label in classes and all(each.box.iou(other.box) < SAME_IOU for other in labels):
            labels.append(LabelledBox(each.box, str(each.label), crowd=each.score < SURE_SCORE))
    return labels


def _loosened(labels: Iterable[LabelledBox]) -> list[LabelledBox]:
    """CAMEL leaves a margin round a person. Tight boxes beside those would blur every edge."""
    return [
        replace(each, box=each.box.grown(*(MARGIN_PX + MARGIN_PER_HEIGHT * each.box.h)))
        if each.label == PERSON
        else each
        for each in labels
    ]


def _camel(folder: Path) -> list[Example]:
    labels = defaultdict(list)
    for frame, _, *box, _, kind, _ in np.loadtxt(folder / "gt" / "gt.txt", delimiter=",").tolist():
        name = CAMEL_CLASSES.get(kind)
        labels[frame - 1].append(LabelledBox(Box(*box), name or VEHICLE, crowd=name is None))
    with open_source(folder / "video.mp4") as source:
        frames = [(each, labels[each.index]) for each in source]
    # Starting anew part-way shows the network the ghosts of those who were in the first frame.
    return [e for start, step in LOOKS for e in _video(frames[int(start * len(frames)) :: step])]


def _wildlife(folder: Path) -> list[Example]:
    examples = []
    for name in (*ANIMAL_CLIPS, *OTHER_CLIPS):
        with open_source(folder / name) as source:
            frames = list(source)[::2]
        labels = [_warmest(each) if name in ANIMAL_CLIPS else [] for each in frames]
        for each in _video(zip(frames, labels, strict=True)):
            unsure = not each.labels and not name.startswith("noise")
            examples.append(
                replace(scaled(each, LEAST_AREA_PX), unlabelled=frozenset([ANIMAL] * unsure))
            )
    return examples


def _warmest(frame: Frame) -> list[LabelledBox]:
    excess = cv2.blur(frame.pixels.astype(np.float32), (3, 3)) - np.median(frame.pixels)
    if excess.max() < ANIMAL_COUNTS:
        return []
    box = Box(*cv2.boundingRect((excess > 0.45 * excess.max()).astype(np.uint8)))
    return [LabelledBox(box.grown(0.5, 0.5), ANIMAL)]


def _bats(path: Path) -> list[Example]:
    """Whatever differs from the empty sky is a bat."""
    with open_source(path) as source:
        frames = [scaled(each, MOST_AREA_PX) for each in _video((f, []) for f in source)][::2]
    sky = np.median([each.picture[..., 0] for each in frames], axis=0)
    examples = []
    for each in frames:
        warm = (each.picture[..., 0] > sky + BAT_GREY).astype(np.uint8)
        blobs = cv2.connectedComponentsWithStats(cv2.dilate(warm, np.ones((3, 3), np.uint8)))[2]
        labels = [LabelledBox(Box(*row[:4]), ANIMAL) for row in blobs[1:].tolist()]
        examples.append(Example(each.picture, labels))
    return examples


def _simulated() -> list[Example]:
    examples = []
    for scene, seed in itertools.product(SCENES, SEEDS):
        source = open_sim(f"sim://{scene}?seed={seed}&frames=240", SourceOptions())
        examples += _video(
            (
                source.frame(index),
                _loosened(LabelledBox(t.box, PERSON, t.visible < 0.4) for t in source.truth(index)),
            )
            for index in range(0, 240, 15)
        )
    return [replace(each, unlabelled=frozenset([VEHICLE])) for each in examples]  # one is parked


def _video(frames: Iterable[tuple[Frame, list[LabelledBox]]]) -> list[Example]:
    changes = Changes()
    return [
        Example(changes.planes(to_grey(to_picture(frame)), frame.time_s), labels)
        for frame, labels in frames
    ]
