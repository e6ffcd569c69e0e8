"""Collecting what is wrong with a file, without stopping for it."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heattrail import InputError

MOST_FAULTS = 3  # in one stretch of a file; each further bad frame tells nothing new


def legible(text: str | Path) -> str:
    """Bytes of a name that are not UTF-8, and control characters, are spelled out."""
    text = os.fsencode(text).decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


class Faults(list[str]):
    def note(self, text: str) -> None:
        if (text := legible(text)) not in self and len(self) < MOST_FAULTS:
            self.append(text)


@contextmanager
def noting_faults() -> Iterator[Faults]:
    """Takes the drivers' warnings, and an error that ends the block."""
    faults, log = Faults(), logging.getLogger("heattrail_drivers")

    def divert(record: logging.LogRecord) -> bool:
        # Those frames are not lost: their file is surveyed as a recording of its own.
        if getattr(record, "loses_frames", True):
            faults.note(record.getMessage())
        return False

    log.addFilter(divert)
    try:
        yield faults
    except (InputError, OSError) as error:
        faults.append(legible(str(error)))
    finally:
        log.removeFilter(divert)
