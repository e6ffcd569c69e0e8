"""What the user may say about a source."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from heattrail import InputError

# Those that describe what lies between the camera and its target.
SCENE_OPTIONS = ("emissivity", "distance_m", "reflected_c", "air_c", "humidity")
# Lowest and highest value, and what the number means.
_RANGES = {
    "fps": (0.001, 10_000.0, "frames a second"),
    "scale": (0.0001, 1.0, "kelvin per count"),
    "offset_c": (-273.15, 2000.0, "the °C of count 0"),
    "emissivity": (0.01, 1.0, "a fraction"),
    "distance_m": (0.0, 10_000.0, "metres"),
    "reflected_c": (-273.0, 2000.0, "°C"),
    "air_c": (-100.0, 100.0, "°C"),
    "humidity": (0.0, 1.0, "a fraction (0.5 for 50%)"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceOptions:
    """None leaves a setting to the source. The names are those of the command line and REST."""

    fps: float | None = None
    scale: float | None = None
    offset_c: float | None = None
    unit: str | None = None
    emissivity: float | None = None
    distance_m: float | None = None
    reflected_c: float | None = None
    air_c: float | None = None
    humidity: float | None = None
    calibration: str | None = None

    def __post_init__(self) -> None:
        for name, (lowest, highest, meaning) in _RANGES.items():
            value = getattr(self, name)
            if value is None:
                continue
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if not (is_number and lowest <= value <= highest):
                given = value if is_number else f"{value!r}, not a number"
                raise InputError(
                    f"{name} is {given}. Give {meaning} from {lowest:g} to {highest:g}."
                )
        for name in ("unit", "calibration"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} is {value!r}. Give it as text.")

    @property
    def radiometry(self) -> dict[str, Any]:
        """Those that are set, and bear on temperatures."""
        return {k: v for k, v in asdict(self).items() if v is not None and k != "fps"}
