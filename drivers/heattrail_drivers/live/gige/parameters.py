"""What a gige:// URL may ask for."""

from __future__ import annotations

import math
from dataclasses import dataclass

from heattrail import InputError
from heattrail_drivers.live.address import Address

CONTROL_PORT = 3956  # fixed by GigE Vision
_RANGES = {
    "frame_rate": (0.1, 1000, "frames a second"),
    "packet_delay_us": (0, 10_000, "microseconds"),
    "packet_size": (576, 9000, "bytes"),  # from IPv4's least to a jumbo frame
}
_CHOICES = {"byte_order": ("auto", "little", "big"), "output": ("linear", "signal")}
_FORMS = {name: f"{low:g}..{high:g}" for name, (low, high, _) in _RANGES.items()} | {
    name: "|".join(choices) for name, choices in _CHOICES.items()
}


@dataclass(frozen=True, slots=True)
class GigeParameters:
    """None leaves a setting to the camera."""

    frame_rate: float | None
    packet_delay_us: float | None
    packet_size: float | None
    byte_order: str
    output: str

    @classmethod
    def parse(cls, address: Address) -> GigeParameters:
        is_bare = address.path in ("", "/") and address.user is None
        is_ipv4 = address.host and ":" not in address.host
        if not (is_bare and is_ipv4 and address.port in (None, CONTROL_PORT)):
            raise InputError(
                "Give gige://HOST with the camera's IPv4 address or name, and no login, port or "
                "path. `heattrail probe` lists cameras."
            )
        given = address.parameters(_FORMS)
        return cls(
            frame_rate=_number(given, "frame_rate"),
            packet_delay_us=_number(given, "packet_delay_us"),
            packet_size=_number(given, "packet_size"),
            byte_order=_choice(given, "byte_order"),
            output=_choice(given, "output"),
        )


def _number(given: dict[str, str], name: str) -> float | None:
    if name not in given:
        return None
    low, high, unit = _RANGES[name]
    try:
        value = float(given[name])
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise InputError(f"{name} is {given[name][:40]!r}. Give {unit} from {low:g} to {high:g}.")
    return value


def _choice(given: dict[str, str], name: str) -> str:
    choices = _CHOICES[name]
    value = given.get(name, choices[0]).strip().lower()
    if value not in choices:
        raise InputError(f"{name} is {value[:40]!r}. Give {' or '.join(choices)}.")
    return value
