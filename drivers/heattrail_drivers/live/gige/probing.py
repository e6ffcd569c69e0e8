"""Finding cameras, and describing one for a bug report."""

from __future__ import annotations

import math
from contextlib import closing
from typing import Any

import telegenic

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.gige import picture
from heattrail_drivers.live.gige.device import GigeDevice, model_name, translated_errors
from heattrail_drivers.live.gige.parameters import GigeParameters

DISCOVERY_S = 1.0  # GigE Vision gives a camera this long to answer
# A camera has thousands of nodes, and reading some has effects, so only these are read.
_TELLING = """
    PixelFormat Width Height OffsetY PayloadSize AcquisitionMode TriggerMode AcquisitionFrameRate
    AcquisitionFrameRateAbs IRFrameRate SensorVideoStandard SensorFrameRate IRFormat ImageMode
    VideoSourceSelector ImageCompressionMode CurrentCase CMOSBitDepth DigitalOutput SensorGainMode
    TemperatureLinearMode TemperatureLinearResolution R B F O J0 J1 ObjectEmissivity NUCMode
    GevSCPSPacketSize GevSCPD GevSCDA GevTimestampTickFrequency
"""


def discover() -> list[dict[str, Any]]:
    """Broadcasts on every network interface."""
    try:
        found = telegenic.discover(DISCOVERY_S)
    except telegenic.CameraError as error:
        if "no usable network adapter" in str(error):
            return []
        raise InputError(f"The search for GigE Vision cameras failed: {error}.") from None
    return [{"source": f"gige://{info.ip}", **_identity(info)} for info in found]


def probe(address: Address) -> dict[str, Any]:
    GigeParameters.parse(address)
    with closing(GigeDevice(address)) as device, translated_errors(device.name):
        report = {"source": device.name, **_identity(device.info)}
        try:
            picture.usable_format(device)
        except InputError as error:
            report["problem"] = str(error)
        present = list(filter(device.has, _TELLING.split()))
        return report | {
            "takes_ffc": device.has("NUCAction"),
            "values": {feature: _value(device, feature) for feature in present},
            "choices": {
                feature: found for feature in present if (found := device.entries(feature))
            },
            "features": " ".join(sorted(device.link.feature_names())),
        }


def _identity(info: telegenic.DeviceInfo) -> dict[str, Any]:
    return {
        "model": model_name(info),
        "serial": info.serial,
        "firmware": info.device_version,
    }


def _value(device: GigeDevice, feature: str) -> str | float | None:
    if (text := device.text(feature)) is not None or (number := device.number(feature)) is None:
        return text
    if not math.isfinite(number):
        return str(number)
    return int(number) if number % 1 == 0 else number
