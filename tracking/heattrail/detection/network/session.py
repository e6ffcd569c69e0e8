"""Running an ONNX file on ONNX Runtime."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnxruntime

from heattrail.arrays import Array
from heattrail.detection.network.hub import summary
from heattrail.errors import InputError

# Best first. TensorRT is left out: it compiles for minutes, and again for each picture size.
PROVIDERS = (
    "CUDAExecutionProvider",
    "MIGraphXExecutionProvider",
    "DmlExecutionProvider",
    "CPUExecutionProvider",
)
MAX_FILE_BYTES = 2**31 - 1  # the most that an ONNX file can hold
FATAL_ONLY = 4  # other errors come as exceptions, and would be printed twice
MOST_LISTED = 4  # inputs or outputs, in a message
REMEDY = (
    "Give an Ultralytics YOLO detector that was exported with format=onnx, or a file from "
    "`heattrail model fetch`, `export` or `train`."
)


class Session:
    """A `trusted` file is not searched for references to other files, which saves an import."""

    def __init__(self, path: Path, threads: int, trusted: bool = False) -> None:
        self.path = path
        content = _read(path)  # once, so that the bytes which run are the bytes which were checked
        if not trusted:
            _check_self_contained(content, path)
        self._session = _start(content, path, threads)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs, self.outputs = self._session.get_inputs(), self._session.get_outputs()

    def run(self, picture: Array) -> list[Array]:
        try:
            return list(self._session.run(None, {self.inputs[0].name: picture}))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise self.refusal(f"fails on the shape {picture.shape} ({summary(error)})") from None

    def refusal(self, cause: str) -> InputError:
        takes, gives = (
            ", ".join(f"{each.name[:40]!r} {each.shape}" for each in ends[:MOST_LISTED])
            for ends in (self.inputs, self.outputs)
        )
        return InputError(f"{self.path} {cause}. It takes {takes} and gives {gives}. {REMEDY}")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over 2 GiB, which no ONNX file is. {REMEDY}")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from None
    if content.startswith(b"PK\3\4"):
        raise InputError(f"{path} is a ZIP archive, as PyTorch's weights are, not ONNX. {REMEDY}")
    return content


def _check_self_contained(content: bytes, path: Path) -> None:
    import onnx
    from google.protobuf.message import DecodeError, Message

    def reaches_outside(part: Message) -> bool:
        """Tensors also sit in attributes, subgraphs and functions, so every field is walked."""
        if isinstance(part, onnx.TensorProto):
            return bool(part.data_location == onnx.TensorProto.EXTERNAL or part.external_data)
        if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
            return True
        return any(
            reaches_outside(child)
            for field, value in part.ListFields()
            if field.message_type is not None
            for child in ([value] if isinstance(value, Message) else value)
        )

    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise InputError(f"{path} is damaged, or is not an ONNX file. {REMEDY}") from None
    if reaches_outside(model):
        raise InputError(
            f"{path} uses external data or non-standard operators, which could read other "
            f"files. {REMEDY}"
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
