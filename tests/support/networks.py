"""Tiny real ONNX files, built without PyTorch."""

from importlib.util import find_spec

from onnx import parser

from heattrail.detection.network.card import METADATA_KEY, ModelCard
from heattrail_drivers.extras import EXTRAS
from support.needs import missing

# One box around the pixels in the upper half of the picture's range. Its score is that range.
_BLOB = """
    darkest = ReduceMin<keepdims = 0>(grey)
    brightest = ReduceMax<keepdims = 0>(grey)
    middle = Mean(darkest, brightest)
    bright = GreaterOrEqual(grey, middle)
    found = NonZero(bright)
    places = Cast<to = 1>(found)
    first = ReduceMin<axes = [1], keepdims = 0>(places)
    last = ReduceMax<axes = [1], keepdims = 0>(places)
    one = Constant<value = float {1}>()
    end = Add(last, one)
    rows_first = Concat<axis = 0>(first, end)
    order = Constant<value = int64[1, 4] {1, 0, 3, 2}>()
    boxes = Gather(rows_first, order)
    labels = Constant<value = int64[1] {1}>()
    range = Sub(brightest, darkest)
    faint = Constant<value = float[1] {60}>()
    excess = Sub(range, faint)
    scores = Sigmoid(excess)
"""
_OUTPUTS = "(float[n, 4] boxes, int64[n] labels, float[n] scores)"


def need_extra(extra):
    if not all(find_spec(module) for module in EXTRAS[extra]):
        missing(f"the {extra} extra")


def parse_model(signature, body):
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    return parser.parse_model(f"{header} detector {signature} => {_OUTPUTS} {{ {body} }}")


def blob_model(classes=(None, "person"), area_px=320 * 240):
    grey = "real = Cast<to = 1>(picture) grey = ReduceMean<axes = [2], keepdims = 0>(real)"
    model = parse_model("(uint8[height, width, 3] picture)", grey + _BLOB)
    model.metadata_props.add(key=METADATA_KEY, value=ModelCard(classes, area_px).to_json())
    return model


def write_blob_model(path, **card):
    """A model that finds one `person`: the box around whatever is bright, if anything is."""
    path.write_bytes(blob_model(**card).SerializeToString())
    return path


def write_zoo_stand_in(path):
    """The same detector behind the model zoo's interface. It looks at the first plane alone."""
    grey = "blue = Constant<value = int64 {0}>() grey = Gather(image, blue)"
    model = parse_model("(float[3, height, width] image)", grey + _BLOB)
    path.write_bytes(model.SerializeToString())
    return path
