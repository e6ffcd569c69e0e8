"""Running a model file on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message

from heattrail import InputError
from heattrail.arrays import Array
from heattrail.detection.network import zoo
from heattrail.detection.network.card import INPUT, METADATA_KEY, OUTPUTS, ModelCard
from heattrail.detection.network.detector import NetworkDetector
from heattrail.detection.network.hub import summary

# Best first. TensorRT is left out: it compiles for minutes, and again for each picture size.
PROVIDERS = (
    "CUDAExecutionProvider",
    "MIGraphXExecutionProvider",
    "DmlExecutionProvider",
    "CPUExecutionProvider",
)
MAX_FILE_BYTES = 2**31 - 1  # the most that an ONNX file can hold
FATAL_ONLY = 4  # other errors come as exceptions, and would be printed twice
REMEDY = "Give a file from `heattrail model fetch`, `export` or `train`."


def open_detector(path: Path, classes: Sequence[str] | None, threads: int) -> NetworkDetector:
    network = OnnxNetwork(path, threads)
    return NetworkDetector(network, network.card, classes)


class OnnxNetwork:
    def __init__(self, path: Path, threads: int) -> None:
        self._path = path
        self._session = _start(_read(path), path, threads)
        description = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        inputs = [(each.name, each.type, len(each.shape)) for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._from_zoo = description is None
        if self._from_zoo and inputs == [(zoo.INPUT, "tensor(float)", 3)] and len(outputs) == 3:
            self.card = zoo.CARD
        elif self._from_zoo:
            raise InputError(f"{path} is an ONNX file, but not one of heattrail's. {REMEDY}")
        else:
            self.card = ModelCard.from_json(description, str(path))
            if inputs != [(INPUT, "tensor(uint8)", 3)] or tuple(outputs) != OUTPUTS:
                raise InputError(f"{path} has the wrong inputs or outputs. {REMEDY}")

    def __call__(self, picture: Array) -> Sequence[Array]:
        feed = {zoo.INPUT: zoo.to_input(picture)} if self._from_zoo else {INPUT: picture}
        try:
            boxes, labels, scores = self._session.run(None, feed)
            count = len(scores)
            return boxes.reshape(count, 4), labels.reshape(count), scores.reshape(count)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{self._path} fails on a picture of {picture.shape[1]}×{picture.shape[0]} "
                f"({summary(error)}). {REMEDY}"
            ) from None


def _read(path: Path) -> bytes:
    """Read once, so that the bytes which run are the bytes which were checked."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over 2 GiB, which no ONNX file is. {REMEDY}")
        content = path.read_bytes()
        model = onnx.ModelProto.FromString(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from None
    except DecodeError:
        raise InputError(f"{path} is damaged, or is not an ONNX file. {REMEDY}") from None
    if _reaches_outside(model):
        raise InputError(
            f"{path} uses external data or non-standard operators, which could read other "
            f"files. {REMEDY}"
        )
    return content


def _reaches_outside(part: Message) -> bool:
    """Tensors also sit in attributes, subgraphs and functions, so every field is walked."""
    if isinstance(part, onnx.TensorProto):
        return bool(part.data_location == onnx.TensorProto.EXTERNAL or part.external_data)
    if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
        return True
    return any(
        _reaches_outside(child)
        for field, value in part.ListFields()
        if field.message_type is not None
        for child in ([value] if isinstance(value, Message) else value)
    )


def _start(content: bytes, path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    try:
        # Its fallback prints to standard output, where results go.
        return onnxruntime.InferenceSession(content, options, providers, enable_fallback=False)
    except Exception as error:
        raise InputError(f"ONNX Runtime cannot load {path} ({summary(error)}). {REMEDY}") from None
