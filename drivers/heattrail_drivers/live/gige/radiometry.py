"""Switches a camera's radiometric output on, and reads what its counts mean."""

from __future__ import annotations

from typing import Any

from heattrail import FlirCalibration, InputError
from heattrail.radiometry.calibration import ZERO_C_IN_K
from heattrail_drivers.live.camera import CameraFacts
from heattrail_drivers.live.gige.device import GigeDevice
from heattrail_drivers.live.gige.picture import is_ax5

FINE_LIMIT_K = 655.35  # where 16 bits end at 10 mK a count
_FINE, _COARSE = "TemperatureLinear10mK", "TemperatureLinear100mK"
_SCALES = {_FINE: 0.01, _COARSE: 0.1, "High": 0.04, "Low": 0.4}
AX5_14_BIT_OUTPUT = 3
_SCENE = {
    "ObjectEmissivity": "emissivity",
    "ObjectDistance": "distance_m",
    "RelativeHumidity": "humidity",
    "ExtOpticsTransmission": "window_transmission",
    "WindowTransmission": "window_transmission",
    "X": "air_x",
    "alpha1": "air_alpha1",
    "alpha2": "air_alpha2",
    "beta1": "air_beta1",
    "beta2": "air_beta2",
}
_SCENE_KELVIN = {
    "ReflectedTemperature": "reflected_c",
    "AtmosphericTemperature": "air_c",
    "ExtOpticsTemperature": "window_c",
    "WindowTemperature": "window_c",
}
# An Ax5 describes these by formulas that telegenicam divides as integers or cannot parse.
# For each: the register behind it, and that register's units in one of the feature's.
_AX5_REGISTERS = {
    "B": ("BInternalReg", 1000),
    "F": ("FInternalReg", 1000),
    "O": ("OInternalReg", 1000),
    "ObjectEmissivity": ("EmissInternalReg", 8192),
    "WindowTransmission": ("WindowTaoInternalReg", 8192),
    "AtmosphericTransmission": ("AtmTaoInternalReg", 8192),
    "ReflectedTemperature": ("ReflectedTempInternalReg", 100),
    "WindowTemperature": ("WindowTempInternalReg", 100),
    "AtmosphericTemperature": ("AtmTempInternalReg", 100),
}
_FARTHEST_M = 100_000.0


class _Unreadable(Exception):
    """The camera has this feature, and gives no value for it."""


def switch_on(device: GigeDevice, output: str) -> CameraFacts:
    """Linear output is the camera's own reckoning. Its signal lets us apply another emissivity."""
    try:
        if is_ax5(device):
            return _ax5(device, output)
        if device.has("IRFormat"):
            return _a_series(device, output)
    except _Unreadable as feature:
        return _unknown(f"has a setting {feature} that cannot be read")
    return _unknown("names no radiometric mode that heattrail knows")


def _ax5(device: GigeDevice, output: str) -> CameraFacts:
    if (device.has("CMOSBitDepth") and not device.choose("CMOSBitDepth", "bit14bit")) or (
        device.has("DigitalOutput") and not device.set_integer("DigitalOutput", AX5_14_BIT_OUTPUT)
    ):
        return _unknown("refuses 14-bit output")
    mode, resolution = "TemperatureLinearMode", "TemperatureLinearResolution"
    if output == "linear" and device.choose(mode, "On"):
        # High resolution ends at 382 °C, which only the high-gain range stays under.
        fits = device.text("SensorGainMode") == "HighGainMode"
        device.choose(resolution, "High" if fits else "Low")
        return _linear(device.text(resolution))
    if device.has(mode) and not device.choose(mode, "Off"):
        return _unknown("refuses to give its signal")
    return _signal(device, gain=1.0, offset=_read(device, "O"), air="AtmosphericTransmission")


def _a_series(device: GigeDevice, output: str) -> CameraFacts:
    if output == "linear":
        for entry in (_FINE, _COARSE) if _range_fits_fine_steps(device) else (_COARSE, _FINE):
            if device.choose("IRFormat", entry):
                return _linear(entry)
    if not device.choose("IRFormat", "Radiometric"):
        return _unknown("refuses to give its signal")
    gain = _read(device, "J1")
    # telegenicam divides integers without the remainder, and no measured gain is a whole number.
    if gain and gain % 1 == 0:
        return _unknown("states its gain in a form that cannot be read exactly")
    return _signal(device, gain=gain, offset=_read(device, "J0"), air="EstimatedTransmission")


def _range_fits_fine_steps(device: GigeDevice) -> bool:
    case = device.number("CurrentCase")
    if case is None or not device.set_integer("QueryCase", int(case)):
        return False
    return 0 < (device.number("QueryCaseHighLimit") or 0) <= FINE_LIMIT_K


def _linear(entry: str | None) -> CameraFacts:
    if entry not in _SCALES:
        return _unknown("does not state the step of its linear output")
    return CameraFacts(scale=_SCALES[entry])


def _signal(device: GigeDevice, gain: float | None, offset: float | None, air: str) -> CameraFacts:
    """T = B / ln(R × gain / (S − offset) + F), so R2 = 1 / gain and O = −offset.

    `air` is the feature that may fix the air's transmission.
    """
    r, b, f = (_read(device, feature) for feature in "RBF")
    if r is None or b is None or f is None or offset is None or not gain:
        return _unknown("does not state its Planck constants")
    fields: dict[str, Any] = {
        "planck_r1": r,
        "planck_r2": 1 / gain,
        "planck_b": b,
        "planck_f": f,
        "planck_o": -offset,
    }
    try:
        FlirCalibration(**fields)
    except InputError:
        return _unknown("states impossible Planck constants")
    for features, zero in ((_SCENE, 0.0), (_SCENE_KELVIN, ZERO_C_IN_K)):
        for feature, field in features.items():
            if (value := _read(device, feature)) is not None:
                fields[field] = value - zero
    if transmission := _read(device, air):
        fields["distance_m"] = _distance_m(fields, transmission)
    return CameraFacts(constants=tuple(fields.items()))


def _read(device: GigeDevice, feature: str) -> float | None:
    """None only for a feature that the camera lacks, so that no default stands in for another."""
    if not device.has(feature):
        return None
    register, units = _AX5_REGISTERS.get(feature, ("", 1))
    is_ax5s = device.has(register)
    if (value := device.number(register if is_ax5s else feature)) is None:
        raise _Unreadable(feature)
    if not is_ax5s:
        return value
    if feature in _SCENE_KELVIN:  # in °C, whose sign may be that of 16 bits
        return ((value + 2**15) % 2**16 - 2**15) / units + ZERO_C_IN_K
    return value / units


def _distance_m(fields: dict[str, Any], transmission: float) -> float:
    """At which FLIR's air model lets this share through. The option distance_m can replace it."""
    near_m, far_m = 0.0, _FARTHEST_M
    while far_m - near_m > 1e-6:
        middle_m = (near_m + far_m) / 2
        try:
            trial: dict[str, Any] = fields | {"distance_m": middle_m, "emissivity": 1}
            is_too_near = FlirCalibration(**trial).air_transmission > transmission
        except InputError:  # nothing comes through
            is_too_near = False
        near_m, far_m = (middle_m, far_m) if is_too_near else (near_m, middle_m)
    return near_m


def _unknown(reason: str) -> CameraFacts:
    return CameraFacts(
        note=f"The camera {reason}. For temperatures, set scale (kelvin per count) if its counts "
        "are linear, or else calibration."
    )
