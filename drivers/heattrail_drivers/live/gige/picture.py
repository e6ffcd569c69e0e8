"""The format and rate of a camera's pictures."""

from __future__ import annotations

import re

from heattrail import InputError
from heattrail_drivers.live.gige.device import GigeDevice

# FLIR's cameras name their rates: Rate30Hz, or PAL25Hz and NTSC30HZ on the Ax5.
_NAMED_RATES = ("IRFrameRate", "SensorVideoStandard")
_FREE_RATES = ("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
_HERTZ = re.compile(r"(\d+)hz$", re.I)
NAME_ROUNDING_HZ = 0.5  # Rate7Hz is 7.5
READ_BACK_HZ = 1.0  # a camera rounds a rate to its clock, and telegenicam may cut its fraction
SPARE_ROWS = 3  # what an A70 can send beyond its 4:3 picture, of unknown content


def is_ax5(device: GigeDevice) -> bool:
    return device.has("CMOSBitDepth") or (
        device.has("DigitalOutput") and device.has("SensorGainMode")
    )


def has_header_row(device: GigeDevice) -> bool:
    """FLIR's cooled cameras send one row more than their sensor has, with the frame's data."""
    is_cooled = re.search(r"\bA67\d\d|Xsc ?Series", device.info.model) is not None
    return is_cooled and (device.number("Height") or 0) % 2 == 1


def usable_format(device: GigeDevice) -> str:
    """Changes nothing. Raises InputError for a camera that cannot be used."""
    offered = device.entries("PixelFormat")
    for name in ("Mono14", "Mono16") if is_ax5(device) else ("Mono16", "Mono14"):
        if name in offered:
            return name
    raise InputError(
        f"{device.name} has neither Mono14 nor Mono16 pixels. It offers "
        f"{', '.join(offered) or 'no format'}. Send its frames to pipe:// with another grabber."
    )


def set_format(device: GigeDevice) -> None:
    # These come first, since a camera may offer 16 bits only for its thermal picture.
    device.choose("VideoSourceSelector", "IR")
    device.choose("ImageMode", "Thermal")
    device.choose("ImageCompressionMode", "Off")
    device.choose("AcquisitionMode", "Continuous")
    if not device.choose("PixelFormat", name := usable_format(device)):
        raise InputError(f"{device.name} offers {name} pixels but refuses them. Restart it.")
    rows = device.link.get_integer("Width") * 3 // 4
    if device.has("IRFormat") and device.number("Height") == rows + SPARE_ROWS:
        device.set_integer("Height", rows)


def frame_rate(device: GigeDevice) -> float | None:
    if device.text("SensorFrameRate") == "Slow":  # an Ax5 held under 9 Hz, whatever its standard
        return None
    for feature in _NAMED_RATES:  # before the usual feature, which an A35 rejects
        if hertz := _HERTZ.search(device.text(feature) or ""):
            return float(hertz[1])
    return next((rate for feature in _FREE_RATES if (rate := device.number(feature))), None)


def set_frame_rate(device: GigeDevice, wanted: float) -> float:
    refusal = f"{device.name} does not take frame_rate={wanted:g}."
    for feature in _NAMED_RATES:
        rates = {e: int(hz[1]) for e in device.entries(feature) if (hz := _HERTZ.search(e))}
        for entry, rate in rates.items():
            if abs(rate - wanted) <= NAME_ROUNDING_HZ and device.choose(feature, entry):
                return rate
        if rates:
            listed = ", ".join(map(str, sorted(set(rates.values()))))
            raise InputError(f"{refusal} It lists {listed}.")
    for feature in filter(device.has, _FREE_RATES):
        device.set_flag("AcquisitionFrameRateEnable", True)
        device.set_number(feature, wanted)
        if (taken := device.number(feature)) is not None and abs(taken - wanted) <= READ_BACK_HZ:
            return wanted
    raise InputError(f"{refusal} Give another rate, or leave it out.")
