"""Reading a label file's text, and naming a fault in it."""

from __future__ import annotations

import re
from pathlib import Path

from heattrail import InputError

LARGEST_FILE_BYTES = 2**29  # COCO's own training labels take 450 MiB


def fault(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def class_name(text: str, path: Path) -> str:
    """With plain spaces, so that it equals the name that a user types into a rule."""
    name = " ".join(text.split())
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise InputError(f"{path}: the class {name[:40]!r} holds a control character. Remove it.")
    return name


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path} is larger than {LARGEST_FILE_BYTES >> 20} MiB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise fault(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
