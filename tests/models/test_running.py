"""`open_network` on real ONNX files."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from heattrail import Box, Frame, InputError
from heattrail.detection.network import open_network, zoo
from heattrail.detection.network.detector import NetworkDetector
from support.networks import blob_model, write_blob_model, write_zoo_stand_in

TARGET = Box(100, 50, 20, 40)


def frame_with_target(shape=(240, 320), dtype=np.uint8, ground=20, target=220):
    pixels = np.full(shape, ground, dtype)
    pixels[TARGET.region(shape[1], shape[0])] = target
    return Frame(pixels)


def saved(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def blob(tmp_path):
    return write_blob_model(tmp_path / "blob.onnx")


@pytest.mark.parametrize("kind", ["onnx", "faster-rcnn"])
@pytest.mark.parametrize(
    "frame",
    [
        frame_with_target(),
        frame_with_target((120, 160, 3)),
        frame_with_target((512, 640), np.uint16, 29000, 30500),
        frame_with_target((97, 333), np.float32, 15.0, 31.0),
    ],
)
def test_boxes_come_in_sensor_pixels(blob, kind, frame):
    (found,) = open_network(kind, blob).detect(frame)
    assert tuple(found.box) == pytest.approx(tuple(TARGET), abs=2)
    assert (found.label, found.score) == ("person", pytest.approx(1))


def test_an_empty_scene_gives_nothing(blob):
    assert open_network("onnx", blob).detect(frame_with_target(target=20)) == []


def test_boxes_are_clipped_and_unusable_ones_dropped():
    rows = [
        ((-10, -10, 30, 30), 0.05),
        ((300, 200, 400, 400), 0.9),
        ((0, 0, 9, 9), 0.049),
        ((0, 0, 9, 9), np.nan),
        ((np.nan, 0, 9, 9), 0.9),
        ((9, 9, 0, 0), 0.9),
        ((400, 0, 500, 9), 0.9),
    ]
    corners, scores = map(np.array, zip(*rows, strict=True))
    answer = corners / (320, 240, 320, 240), np.zeros(len(rows), int), scores
    detector = NetworkDetector(SimpleNamespace(classes=["person"], find=lambda _: answer))
    boxes = [each.box for each in detector.detect(frame_with_target())]
    assert boxes == [Box(300, 200, 20, 40), Box(0, 0, 30, 30)]


@pytest.mark.parametrize(
    ("known", "wanted", "labels"),
    [
        (("Person", "car"), None, []),
        (("Person", "car"), ["CAR", " person"], ["car"]),
        (("car", "Person"), None, ["Person"]),
        (("fox", "deer"), None, ["deer"]),
    ],
)
def test_people_are_the_default_class_where_there_is_one(tmp_path, known, wanted, labels):
    path = write_blob_model(tmp_path / "blob.onnx", classes=known)
    found = open_network("onnx", path, classes=wanted).detect(frame_with_target())
    assert [each.label for each in found] == labels


def test_an_unknown_class_is_refused_with_the_choices(blob):
    with pytest.raises(InputError, match=r"no class 'dog'. Choose from person"):
        open_network("onnx", blob, classes=["dog"])


def test_the_zoo_model_gets_bgr_planes_less_the_mean_and_padded():
    planes = zoo.to_input(np.full((33, 64, 3), (10, 20, 30), np.uint8))
    assert (planes.shape, planes.dtype) == ((3, 64, 64), np.float32)
    assert planes[:, 32, 0] == pytest.approx([10 - 102.9801, 20 - 115.9465, 30 - 122.7717])
    assert not planes[:, 33:].any()
    assert len(zoo.CARD.classes) == 81


def test_a_file_with_the_zoo_interface_runs_without_a_card(tmp_path):
    detector = open_network("faster-rcnn", write_zoo_stand_in(tmp_path / "zoo.onnx"))
    (found,) = detector.detect(frame_with_target(ground=(100, 0, 0), shape=(240, 320, 3)))
    assert tuple(found.box) == pytest.approx(tuple(TARGET), abs=1)
    assert found.label == "person"


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_cut_file_is_refused(blob, share):
    blob.write_bytes(blob.read_bytes()[: int(share * blob.stat().st_size)])
    with pytest.raises(InputError, match=r"blob\.onnx"):
        open_network("onnx", blob)


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"format": 3}, "format 3"),
        ({"format": 1, "classes": [], "area_px": 9999}, "damaged"),
        ({"format": 1, "classes": [7], "area_px": 9999}, "damaged"),
        ({"format": 1, "classes": ["person"], "area_px": 10**12}, "damaged"),
        ("person", "damaged"),
        (None, "names no classes"),
    ],
)
def test_a_wrong_card_is_refused(tmp_path, card, message):
    model = blob_model()
    model.metadata_props[0].value = json.dumps(card)
    if card is None:
        model.metadata_props.pop()
    with pytest.raises(InputError, match=message):
        open_network("onnx", saved(model, tmp_path))


@pytest.mark.parametrize("place", ["initializer", "attribute", "subgraph", "operator"])
def test_a_model_cannot_name_other_files(tmp_path, monkeypatch, place):
    model = blob_model()
    graph = model.graph
    if place == "operator":
        graph.node.add(op_type="EPContext", domain="com.microsoft")
    else:
        tensor = {
            "initializer": lambda: graph.initializer.add(),
            "attribute": lambda: next(n for n in graph.node if n.output == ["one"]).attribute[0].t,
            "subgraph": lambda: graph.node.add(op_type="If").attribute.add().g.initializer.add(),
        }[place]()
        tensor.data_location = tensor.EXTERNAL
        tensor.external_data.add(key="location", value="other.bin")
    (tmp_path / "other.bin").write_bytes(bytes(4))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="could read other files"):
        open_network("onnx", saved(model, tmp_path))


@pytest.mark.parametrize(
    ("model", "message"),
    [(None, "needs a model"), ("models/site.onnx", "no file"), (".", "not a file")],
)
def test_a_missing_model_is_refused(blob, model, message):
    with pytest.raises(InputError, match=message):
        open_network("onnx", model)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"pip install -e '\.\[detect\]'"):
        open_network("onnx", "owner/name")


def test_the_command_line_loads_no_network_library():
    code = "import sys, heattrail_tools.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "heattrail_tools.cli.model" in loaded
    assert not {"onnx", "onnxruntime", "torch", "huggingface_hub"} & set(loaded)
