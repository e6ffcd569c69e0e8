"""`heattrail model train`, from labels to tracks."""

import json
import re

import cv2
import numpy as np
import pytest

from heattrail import Box, Frame, InputError
from heattrail.detection.network import open_network
from heattrail.evaluation.detection import LabelledBox
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import LabelledPicture, read_coco
from heattrail_tools.training.crops import Crops, read_frame
from heattrail_tools.training.plan import plan_training
from heattrail_tools.training.validation import hold_out
from support.commands import box_of, csv_rows, output
from support.needs import data, missing

WIDTH, HEIGHT = 160, 120
FROM_SCRATCH = ["--weights", "none"]


def figure_at(x, y, rng):
    """16-bit counts with one warm, upright figure, and its box."""
    counts = rng.normal(29000, 5, (HEIGHT, WIDTH)) + np.linspace(0, 300, WIDTH)
    cv2.ellipse(counts, (int(x), int(y)), (7, 15), 0, 0, 360, 30800, -1)
    return counts.astype(np.uint16), Box(int(x) - 7, int(y) - 15, 15, 31)


def write_labels(folder, count=12):
    rng = np.random.default_rng(0)
    labels = {"images": [], "annotations": [], "categories": [{"id": 5, "name": "person"}]}
    for n in range(count):
        counts, box = figure_at(*rng.uniform(20, (WIDTH - 20, HEIGHT - 20)), rng)
        cv2.imwrite(str(folder / f"{n}.png"), counts)
        labels["images"] += [{"id": n, "file_name": f"{n}.png", "width": WIDTH, "height": HEIGHT}]
        labels["annotations"] += [{"image_id": n, "category_id": 5, "bbox": list(box)}]
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder / "labels.json"


def as_yolo(path, name):
    labels = json.loads(path.read_text())
    for each in labels["annotations"]:
        box = Box(*each["bbox"])
        shares = np.divide([*box.centre, box.w, box.h], (WIDTH, HEIGHT) * 2)
        (path.parent / f"{each['image_id']}.txt").write_text(" ".join(map(str, [0, *shares])))
    (path.parent / "classes.txt").write_text(name)
    return path.parent


def test_the_built_in_weights_learn_a_new_class_from_a_yolo_folder(
    torch, model_command, tmp_path, capsys
):
    path = tmp_path / "site.onnx"
    model_command("train", as_yolo(write_labels(tmp_path), "buoy"), "-o", path, "--steps", 40)
    assert float(re.search(r"pictures: ([\d.]+);", capsys.readouterr().out)[1]) > 0.9
    assert open_network("onnx", path).labels == ("buoy",)

    rng = np.random.default_rng(1)
    frames, boxes = zip(*(figure_at(30 + 2 * n, 60, rng) for n in range(20)), strict=True)
    cv2.imwritemulti(str(tmp_path / "walk.tiff"), frames)
    options = ["--detector", "faster-rcnn", "--model", path]
    rows = csv_rows(output("track", tmp_path / "walk.tiff", *options))
    assert len({row["track_id"] for row in rows}) == 1
    assert len(rows) >= 15
    assert all(box_of(row).iou(boxes[int(row["frame"])]) > 0.5 for row in rows)


def test_training_starts_where_the_built_in_weights_stand(torch):
    from heattrail_tools.training.starting import from_built_in

    picture = cv2.imread(str(data("detection/osu_rain/img_00029.bmp")))
    expected = open_network("faster-rcnn").detect(Frame(picture))[0]
    with torch.no_grad():
        network = from_built_in("resnet18", ["fox", "Person"])
        corners, labels, scores = network(torch.from_numpy(picture))
    boxes = [Box(x, y, right - x, bottom - y) for x, y, right, bottom in corners.tolist()]
    same = np.argmax([box.iou(expected.box) for box in boxes])
    assert boxes[same].iou(expected.box) > 0.8
    assert (labels[same], scores[same]) == (1, pytest.approx(expected.score, abs=0.1))


def test_resnet101_goes_through_the_same_steps(torch, model_command, tmp_path):
    path, labels = tmp_path / "site.onnx", write_labels(tmp_path, 2)
    options = ["--backbone", "ResNet101", "--steps", 1, *FROM_SCRATCH]
    model_command("train", labels, "-o", path, *options)
    assert path.stat().st_size > 100e6  # ResNet-50 takes under 70 MB
    output("track", tmp_path / "0.png", "--detector", "faster-rcnn", "--model", path)


def test_resnet101_starts_from_resnet50_if_its_own_weights_fail(torch, monkeypatch, caplog):
    from heattrail.detection.network import hub
    from heattrail_tools.training.starting import from_resnet

    try:
        path = hub.download("timm/resnet50.a1_in1k", "model.safetensors", None, "")
    except InputError as error:
        missing(f"the Hugging Face hub: {error}")

    def download(repository, *_):
        if "resnet101" in repository:
            raise InputError("Cannot download")
        return path

    monkeypatch.setattr(hub, "download", download)
    features = torch.rand(1, 512, 4, 4)
    shallow, deep = (
        from_resnet(name, None, 1).pyramid.stages[2].eval()(features)
        for name in ("resnet50", "resnet101")
    )
    assert torch.allclose(shallow, deep)
    assert "Starting from ResNet-50" in caplog.text


def test_a_radiometric_jpeg_is_trained_on_as_the_detector_sees_it():
    path = data("flir/rjpeg_ax8_small_png.jpg")
    with open_source(path) as source:
        frame = next(iter(source))
    read = read_frame(LabelledPicture(path, frame.width, frame.height, ()))
    assert read.is_raw
    assert np.array_equal(read.pixels, frame.pixels)


def test_mistakes_show_before_training(torch, model_command, tmp_path):
    labels, path = write_labels(tmp_path), tmp_path / "site.onnx"
    torch.save({"conv1.weight": torch.zeros(3)}, tmp_path / "other.pth")
    for options, message in [
        (["-o", labels], "also an input"),
        (["-o", tmp_path / "3.png"], "also an input"),
        (["-o", tmp_path / "absent" / "site.onnx"], "Cannot write"),
        (["-o", path, "--weights", "thermal", "--backbone", "resnet50"], "are a resnet18"),
        (["-o", path, "--device", "abacus"], "no device"),
        (["-o", path, "--weights", tmp_path / "other.pth"], "does not fit resnet18"),
    ]:
        with pytest.raises(InputError, match=message):
            model_command("train", labels, *options)
    cv2.imwrite(str(tmp_path / "3.png"), np.zeros((60, 80), np.uint8))
    with pytest.raises(InputError, match="80×60, but was labelled at 160×120"):
        model_command("train", labels, "-o", path)
    assert not path.exists()


def test_labels_move_with_their_crops(tmp_path, monkeypatch):
    monkeypatch.setattr("heattrail_tools.training.crops.AS_RECORDED_SHARE", 1)
    pictures = read_coco(write_labels(tmp_path)).pictures
    crops = Crops(pictures, plan_training(pictures), np.random.default_rng(0))
    overlaps = [
        label.box.iou(Box(*cv2.boundingRect((crop.picture[..., 0] > 170).astype(np.uint8))))
        for crop in (crops.draw() for _ in range(100))
        for label in crop.labels
        if not label.crowd
    ]
    assert len(overlaps) > 50
    assert min(overlaps) > 0.7
    assert np.mean(overlaps) > 0.88


def labelled(count, width=640, height=480, box=(0, 0, 15, 40)):
    boxes = (LabelledBox(Box(*box), "person"),)
    return [LabelledPicture(f"{n}.png", width, height, boxes) for n in range(count)]


def test_the_work_grows_more_slowly_than_the_labels_and_not_with_the_pictures():
    usual, large = plan_training(labelled(400)), plan_training(labelled(40_000, 4000, 3000))
    assert large.steps == 10 * usual.steps
    assert large.crop_px == usual.crop_px
    near = plan_training(labelled(10, 1280, 960, box=(0, 0, 64, 256)))
    assert near.area_px == 320 * 240


@pytest.mark.parametrize("count", [2, 3, 31, 5000])
def test_validation_pictures_are_not_trained_on(count):
    kept, held = ({each.path for each in part} for part in hold_out(labelled(count)))
    assert len(kept) + len(held) == len(kept | held) == count
    assert 1 <= len(held) <= min(len(kept), 200)
