"""Writing files so that a failure leaves what was there."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from heattrail import InputError


def check_targets(targets: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    taken = {os.path.realpath(path): "an input" for path in inputs if path}
    for target in filter(None, targets):
        real = os.path.realpath(target)
        if real in taken:
            raise InputError(f"{target} is also {taken[real]}, and would be lost. Name another.")
        taken[real] = "another output"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, with the same suffix, which takes its place on success."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path == Path("-") or (path.exists() and not path.is_file()):
        yield path  # a pipe or device, which cannot be replaced
        return
    target = path.resolve()
    draft = target.with_name(f".heattrail-{secrets.token_hex(4)}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def text_output(path: Path | None) -> contextlib.AbstractContextManager[TextIO]:
    if path is None or path == Path("-"):
        return contextlib.nullcontext(sys.stdout)
    return path.open("w", encoding="utf-8", newline="")
