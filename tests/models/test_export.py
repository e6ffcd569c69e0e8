"""`heattrail model export`: the file must find what the PyTorch model finds."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from heattrail import Box, Frame, InputError
from heattrail.detection.network import open_network
from support.needs import data, missing

pytestmark = pytest.mark.usefixtures("torch")


@pytest.fixture
def checkpoint(torch, tmp_path):
    from torchvision.models.detection import FasterRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    model = FasterRCNN(backbone, 3, min_size=100, rpn_post_nms_top_n_test=300).eval()
    torch.save({"epoch": 3, "model": model.state_dict()}, tmp_path / "site.pth")
    return model, tmp_path / "site.pth"


def test_a_checkpoint_finds_the_same_after_export(torch, checkpoint, model_command, tmp_path):
    model, source = checkpoint
    path, names = tmp_path / "site.onnx", ["--class", "fox", "--class", "deer"]
    model_command("export", source, "-o", path, "--megapixels", 0.015, *names)
    bgr = np.random.default_rng(0).integers(256, size=(100, 150, 3), dtype=np.uint8)
    with torch.no_grad():
        (expected,) = model([torch.from_numpy(bgr[..., ::-1].copy()).permute(2, 0, 1) / 255])
    best = open_network("faster-rcnn", path).detect(Frame(bgr))[0]
    left, top, right, bottom = expected["boxes"][0].tolist()
    assert tuple(best.box) == pytest.approx((left, top, right - left, bottom - top), abs=0.1)
    assert best.score == pytest.approx(expected["scores"][0].item(), abs=1e-3)
    assert best.label == [None, "fox", "deer"][expected["labels"][0]]
    with pytest.raises(InputError, match="has 2 classes"):
        model_command("export", source, "-o", path)


@pytest.mark.parametrize("name", ["fasterrcnn_resnet50_fpn", "fasterrcnn_resnet50_fpn_v2"])
def test_torchvision_models_are_exported_by_name(name, model_command, tmp_path, monkeypatch):
    import torchvision

    untrained = torchvision.models.get_model(name, weights_backbone=None).state_dict()
    weights = torchvision.models.get_model_weights(name)
    monkeypatch.setattr(weights, "get_state_dict", lambda *_, **__: untrained)
    model_command("export", name, "-o", tmp_path / "coco.onnx", "--megapixels", 0.01)
    with pytest.raises(InputError, match="Choose from person, bicycle, car"):
        open_network("faster-rcnn", tmp_path / "coco.onnx", classes=["yeti"])


def test_detr_with_coco_weights_finds_a_person(model_command, tmp_path):
    picture = cv2.imread(str(data("single/otb_woman/img/0001.jpg")))
    path = tmp_path / "detr.onnx"
    try:
        model_command("export", "facebook/detr-resnet-50", "-o", path)
    except InputError as error:
        missing(f"the Hugging Face hub: {error}")
    best = open_network("onnx", path).detect(Frame(picture))[0]
    assert (best.label, best.score > 0.9) == ("person", True)
    assert best.box.iou(Box(213, 121, 21, 95)) > 0.5  # the sequence's first label


def test_code_in_a_checkpoint_is_not_run(torch, model_command, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save({"model": Touch()}, tmp_path / "site.pth")
    with pytest.raises(InputError, match="not safe to load"):
        model_command("export", tmp_path / "site.pth", "-o", tmp_path / "site.onnx")
    assert [each.name for each in tmp_path.iterdir()] == ["site.pth"]


def test_other_weights_are_refused_and_the_old_file_kept(torch, model_command, tmp_path):
    torch.save({"weight": torch.zeros(3)}, tmp_path / "other.pth")
    (path := tmp_path / "site.onnx").write_text("the old model")
    with pytest.raises(InputError, match="does not fit"):
        model_command("export", tmp_path / "other.pth", "-o", path)
    assert path.read_text() == "the old model"
