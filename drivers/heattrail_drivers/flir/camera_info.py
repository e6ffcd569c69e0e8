"""The record with a frame's calibration, camera and time."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from functools import lru_cache

from heattrail.radiometry import ZERO_C_IN_K
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.reader import Constants
from heattrail_drivers.flir.container import Record, record_order

_SHORTEST, _LONGEST_USED = 0x310, 0x466
_LENS_ANGLE = re.compile(r" \d+__$")  # a T1030sc adds it to its name, with __ for the degree sign
_FLOATS = {
    "emissivity": 0x20,
    "distance_m": 0x24,
    "reflected_c": 0x28,
    "air_c": 0x2C,
    "window_c": 0x30,
    "window_transmission": 0x34,
    "humidity": 0x3C,
    "planck_r1": 0x58,
    "planck_b": 0x5C,
    "planck_f": 0x60,
    "air_alpha1": 0x70,
    "air_alpha2": 0x74,
    "air_beta1": 0x78,
    "air_beta2": 0x7C,
    "air_x": 0x80,
}


@dataclass(frozen=True, slots=True)
class CameraInfo:
    constants: Constants
    model: str | None
    unix_ms: int | None
    nominal_fps: int  # 0 if not stated


def read_camera_info(blob: Blob, record: Record) -> CameraInfo | None:
    """None if the record is not whole, or is no such record."""
    length = min(record.length, _LONGEST_USED)
    data = blob.read(record.offset, length)
    order = record_order(data)
    if order is None or len(data) < max(length, _SHORTEST):
        return None
    data = data.ljust(_LONGEST_USED, b"\0")
    seconds, milliseconds = struct.unpack_from(order + "II", data, 0x384)
    model = data[0xD4:0xF4].partition(b"\0")[0].decode(errors="replace")
    return CameraInfo(
        constants=_constants(order, data[:0x84], data[0x308:0x314]),
        model=_LENS_ANGLE.sub("", model).strip() or None,
        unix_ms=seconds * 1000 + (milliseconds & 0xFFFF) if seconds else None,
        nominal_fps=struct.unpack_from(order + "H", data, 0x464)[0],
    )


@lru_cache(maxsize=8)
def _constants(order: str, settings: bytes, planck: bytes) -> Constants:
    values = {k: struct.unpack_from(order + "f", settings, at)[0] for k, at in _FLOATS.items()}
    values["planck_o"], values["planck_r2"], max_count = struct.unpack(order + "if2xH", planck)
    if max_count:
        values["max_count"] = max_count
    for name in ("reflected_c", "air_c", "window_c"):
        values[name] -= ZERO_C_IN_K
    if values["humidity"] > 2:  # percent
        values["humidity"] /= 100
    return tuple(values.items())
