"""YOLO's label folders, as Ultralytics, Roboflow, CVAT and labelImg leave them."""

import cv2
import numpy as np
import pytest

from heattrail import InputError
from heattrail_drivers.labels.yolo import read_yolo

ROW = "1 0.5 0.25 0.1 0.5\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            cv2.imwrite(str(folder / name), np.zeros((40, 100), np.uint8))
        else:
            (folder / name).write_text(text, encoding="utf-8")
    return folder


LAYOUTS = {
    "ultralytics": {
        "data.yaml": "path: /elsewhere/set\ntrain: images/train\nnames:\n  0: person\n  1: fox\n",
        "images/train/a.png": None,
        "labels/train/a.txt": ROW,
    },
    "roboflow": {
        "data.yaml": "train: ../train/images\nnc: 2\nnames: ['person', 'fox']\n",
        "train/images/a.png": None,
        "train/labels/a.txt": "1 0.45 0 0.55 0 0.55 0.5 0.45 0.5\n",
    },
    "listed": {
        "data.yml": "train: train.txt\nnames: [person, fox]\n",
        "train.txt": "data/images/a.png\n",
        "images/a.png": None,
        "labels/a.txt": ROW,
    },
    "labelimg": {
        "classes.txt": "\ufeffperson\r\nfox\r\n\r\n",
        "a.PNG": None,
        "a.txt": "\r\n1\t0.5 0.25  0.1 0.5 \r\n\r\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_box(tmp_path, layout):
    labels, validation = read_yolo(write(tmp_path, LAYOUTS[layout]))
    ((label,),) = (each.boxes for each in labels.pictures)
    assert (labels.classes, label.label, validation) == (("fox",), "fox", None)
    assert tuple(label.box) == pytest.approx((45, 0, 10, 20))


def test_the_validation_split_stays_apart_and_a_bare_picture_is_background(tmp_path):
    files = LAYOUTS["ultralytics"] | {"images/train/b.png": None, "images/val/c.png": None}
    files |= {"labels/val/c.txt": ROW, "data.yaml": files["data.yaml"] + "val: images/val\n"}
    labels, validation = read_yolo(write(tmp_path, files) / "data.yaml")
    assert [(p.path.stem, len(p.boxes)) for p in labels.pictures] == [("a", 1), ("b", 0)]
    assert [p.path.stem for p in validation.pictures] == ["c"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a.txt": "1 50 10 10 20"}, "line 1: the numbers are not shares"),
        ({"a.txt": "\n1 0,5 0,25 0,1 0,5"}, "line 2: '0,5' has a decimal comma"),
        ({"a.txt": "2 0.5 0.25 0.1 0.5"}, "no class 2"),
        ({"a.txt": "1 0.5 0.25 0.1 0.5 0.9"}, "6 numbers"),
        ({"a.txt": ""}, "labels no box in its 1 pictures"),
        ({"data.yaml": "train: .\n"}, "does not name its classes"),
        ({"data.yaml": "names: [a, b]\ntrain: absent\n"}, "'absent', which does not exist"),
        ({"data.yaml": "names: [a, b"}, "is not YAML"),
        ({"data.yaml": 'names: [a, "b\\0"]'}, "control character"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_yolo(write(tmp_path, LAYOUTS["labelimg"] | changes))
