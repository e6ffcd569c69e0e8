"""Files shaped as Ultralytics exports them. bench/yolo.py checks real exports."""

import numpy as np
import onnx
import pytest

from heattrail import Frame, InputError
from heattrail.detection.network import open_network

NAMES = "{0: 'person', 1: 'fox'}"
WIDE = Frame(np.zeros((100, 200), np.uint8))  # in a square of 64: scaled by 0.32, and 16 px down
# Centre, size and two scores; the second box repeats the first, and the last is too faint.
CLASSIC = np.array(
    [
        [16, 32, 32, 16, 0.9, 0.1],
        [17, 32, 32, 16, 0.8, 0.1],
        [48, 24, 16, 8, 0.0, 0.6],
        [40, 40, 8, 8, 0.01, 0.0],
        [40, 40, 8, 8, 0.0, 0.0],
    ]
).T
END_TO_END = np.array([[0, 24, 32, 40, 0.9, 0], [40, 20, 56, 28, 0.6, 1], [0, 0, 0, 0, 0, 0]])


def export(folder, rows, shape=(1, 3, 64, 64), gate="", **metadata):
    """Its answer is `rows`, times whatever `gate` works out from the picture."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        f"yolo (float[{','.join(map(str, shape))}] images) => "
        f"(float[1,{','.join(map(str, rows.shape))}] output0) "
        f"{{ {gate or 'gate = Constant<value = float {1}>()'} output0 = Mul(rows, gate) }}"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(rows[None].astype("f4"), "rows"))
    stated = {"names": NAMES, "task": "detect", "imgsz": "[64, 64]", "stride": "32"} | metadata
    onnx.helper.set_model_props(model, {key: value for key, value in stated.items() if value})
    onnx.save(model, folder / "yolo.onnx")
    return folder / "yolo.onnx"


@pytest.mark.parametrize(
    ("rows", "metadata"),
    [
        (CLASSIC, {}),
        (np.vstack([CLASSIC, np.ones((32, 5))]), {"task": "segment"}),
        (END_TO_END, {"end2end": "True"}),
        (END_TO_END, {"args": "{'nms': True}"}),
        (np.vstack([END_TO_END, np.zeros((3, 6))]), {"end2end": "True"}),  # square, like a classic
    ],
)
def test_both_outputs_give_named_boxes_in_sensor_pixels(tmp_path, rows, metadata):
    path = export(tmp_path, rows, **metadata)
    found = open_network("onnx", path, classes=["person", "FOX"]).detect(WIDE)
    assert [each.label for each in found] == ["person", "fox"]
    assert np.array([(*each.box, each.score) for each in found]) == pytest.approx(
        np.array([(0, 25, 100, 50, 0.9), (125, 12.5, 50, 25, 0.6)])
    )


def test_a_dynamic_export_is_padded_only_to_its_stride(tmp_path):
    path = export(tmp_path, END_TO_END, ("batch", 3, "height", "width"), end2end="True")
    (found,) = open_network("onnx", path).detect(WIDE)
    assert tuple(found.box) == pytest.approx((0, 75, 100, 25))


def test_the_network_gets_red_first_from_0_to_1_on_grey_padding(tmp_path):
    gate = (
        "zero = Constant<value = int64 {0}>() red = Gather<axis = 1>(images, zero) "
        "gate = ReduceMean<keepdims = 0>(red)"
    )
    red = Frame(np.full((100, 200, 3), (0, 0, 255), np.uint8))
    (found,) = open_network("onnx", export(tmp_path, CLASSIC, gate=gate)).detect(red)
    assert found.score == pytest.approx(0.9 * (1 + 114 / 255) / 2, abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (np.zeros((9, 40)), {}, r"neither \(1, 6, n\).*gives 'output0' \[1, 9, 40\]"),
        (CLASSIC, {"task": "obb"}, "task 'obb'"),
        (CLASSIC, {"names": ""}, r"names no classes.*takes 'images' \[1, 3, 64, 64\]"),
        (CLASSIC, {"names": "__import__('os')"}, "class names"),
        (CLASSIC, {"shape": (4, 3, 64, 64)}, "batch=4"),
        (CLASSIC, {"shape": (1, 64, 64, 3)}, "1 or 3 planes"),
        (CLASSIC, {"shape": (1, 3, "h", "w"), "imgsz": "[99999, 99999]"}, "picture size"),
    ],
)
def test_another_shape_is_refused_with_what_was_found_and_what_is_accepted(
    tmp_path, rows, options, message
):
    with pytest.raises(InputError, match=f"{message}.*Give an Ultralytics"):
        open_network("onnx", export(tmp_path, rows, **options))
