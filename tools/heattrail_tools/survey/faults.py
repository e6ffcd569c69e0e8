"""Collecting what is wrong with a file, without stopping for it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from heattrail import InputError

MOST_FAULTS = 3  # in one stretch of a file; each further bad frame tells nothing new


class Faults(list[str]):
    def note(self, text: str) -> None:
        if text not in self and len(self) < MOST_FAULTS:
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
        faults.append(str(error))
    finally:
        log.removeFilter(divert)
