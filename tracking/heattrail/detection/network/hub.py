"""Model files, on this machine or on the Hugging Face hub."""

from __future__ import annotations

import hashlib
import logging
import re
from pathlib import Path

from heattrail.errors import InputError

ZOO_REPOSITORY, ZOO_FILE = "onnxmodelzoo/FasterRCNN-12", "FasterRCNN-12.onnx"
# From the file's Git LFS pointer in github.com/onnx/models. It pins the bytes on any revision.
ZOO_SHA256 = "789104f5a47f008450a37e02da8a8d3642766ed10d91238312b1532fe72789a6"
DEFAULT_FILE = "model.onnx"
FILE_SUFFIXES = (".onnx", ".pt", ".pth", ".ckpt", ".bin", ".safetensors")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w./-]*))?(?:@(\w[\w.-]*))?", re.ASCII)


def find_model(model: str | Path) -> Path:
    """The ONNX file that `model` names."""
    if model == ZOO_REPOSITORY:
        return _zoo_model()
    remedy = "If it holds PyTorch weights, convert them with `heattrail model export`."
    return find_file(model, DEFAULT_FILE, remedy)


def find_file(name: str | Path, default_file: str, remedy: str) -> Path:
    """A path, or OWNER/NAME[:FILE][@REVISION]. What looks like a path is never sent to the hub."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.exists():
        raise InputError(f"{name} is not a file. Name the model's file.")
    match = parse_hub_name(name) if isinstance(name, str) else None
    if match is None:
        raise InputError(f"There is no file {name}. Give a path, or a hub name as OWNER/NAME.")
    return download(match[1], match[2] or default_file, match[3], remedy)


def parse_hub_name(name: str) -> re.Match[str] | None:
    """Its groups are the repository, the file and the revision."""
    match = _HUB_NAME.fullmatch(name)
    return match if match and not match[1].lower().endswith(FILE_SUFFIXES) else None


def download(repository: str, file: str, revision: str | None, remedy: str) -> Path:
    """A file that is in the hub's cache is used without asking the hub again."""
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError:
        raise InputError(
            f"There is no file {repository}, and downloading it needs the detect extra. "
            "Install heattrail again with it: in a clone, `pip install -e '.[detect]'`."
        ) from None
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it warns of every retry
    try:
        cached = try_to_load_from_cache(repository, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the hub's, its HTTP client's and the disk's share no base class
        raise InputError(
            f"Cannot download {file} from {repository} on the Hugging Face hub "
            f"({summary(error.__cause__ or error)}). Check the name and the connection. {remedy}"
        ) from None


def summary(error: BaseException) -> str:
    """A library's message, cut to fit in one of ours."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".: ") or type(error).__name__


def _zoo_model() -> Path:
    remedy = "Or give --model a file from `heattrail model fetch`, `export` or `train`."
    path = download(ZOO_REPOSITORY, ZOO_FILE, None, remedy)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != ZOO_SHA256:
            raise InputError(
                f"{path} is not the published {ZOO_FILE}: its SHA-256 differs. Delete "
                f"{path.resolve()} to download it again, or name it with --model if you trust it."
            )
    return path
