"""A visit frame by frame. The rows lie packed in the work cache, so that memory stays flat."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from heattrail import Box
from heattrail_tools.survey.state import WorkCache
from heattrail_tools.survey.visits import Sighting, Temperatures, Visit

_PACKED = struct.Struct("<q6d5f")


class Row(NamedTuple):
    frame: int
    time_s: float
    recorded_s: float  # since 1970; NaN if the file does not say
    box: Box
    temperatures: Temperatures


def packed(seen: Sighting, temperatures: Temperatures) -> bytes:
    recorded_s = seen.recorded_at.timestamp() if seen.recorded_at else math.nan
    return _PACKED.pack(seen.frame, seen.file_s, recorded_s, *seen.box, *temperatures)


def rows(visit: Visit, file: Path, cache: WorkCache) -> Iterator[Row]:
    for key in visit.stretches[file]:
        for frame, time_s, recorded_s, *rest in _PACKED.iter_unpack(cache.get(key, bytes) or b""):
            yield Row(frame, time_s, recorded_s, Box(*rest[:4]), Temperatures(*rest[4:]))
