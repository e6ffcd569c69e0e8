"""Frames, radiometry, trackers and rules. No threads, sockets or clocks."""

from heattrail.checkpoint import Checkpoint
from heattrail.detection import Detection
from heattrail.detections import Detections
from heattrail.engine import Engine
from heattrail.errors import InputError
from heattrail.frame import Frame
from heattrail.geometry import Box
from heattrail.ground import Ground
from heattrail.radiometry import (
    Calibration,
    FlirCalibration,
    LinearCalibration,
    TwoPointCalibration,
    UnitCalibration,
    WideCalibration,
)
from heattrail.rules import RuleEvent, RuleState
from heattrail.step import Step
from heattrail.trackers import start_tracker
from heattrail.tracks import Estimate, State, Track, TrackEvent

__all__ = [
    "Box",
    "Calibration",
    "Checkpoint",
    "Detection",
    "Detections",
    "Engine",
    "Estimate",
    "FlirCalibration",
    "Frame",
    "Ground",
    "InputError",
    "LinearCalibration",
    "RuleEvent",
    "RuleState",
    "State",
    "Step",
    "Track",
    "TrackEvent",
    "TwoPointCalibration",
    "UnitCalibration",
    "WideCalibration",
    "start_tracker",
]
