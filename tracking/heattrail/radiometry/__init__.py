"""From pixel values to temperatures."""

from heattrail.radiometry.blackbody import TwoPointCalibration
from heattrail.radiometry.calibration import (
    ZERO_C_IN_K,
    Calibration,
    CountCalibration,
    LinearCalibration,
    UnitCalibration,
    WideCalibration,
)
from heattrail.radiometry.flir import FlirCalibration

__all__ = [
    "ZERO_C_IN_K",
    "Calibration",
    "CountCalibration",
    "FlirCalibration",
    "LinearCalibration",
    "TwoPointCalibration",
    "UnitCalibration",
    "WideCalibration",
]
