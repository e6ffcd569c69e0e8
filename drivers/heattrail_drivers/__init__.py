"""Sources of frames."""

from heattrail_drivers.live.address import redacted
from heattrail_drivers.live.camera import CameraDown, LoginRefused
from heattrail_drivers.live.drivers import is_camera
from heattrail_drivers.opening import open_source
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.source import Shot, Source, SourceInfo

__all__ = [
    "CameraDown",
    "LoginRefused",
    "Shot",
    "Source",
    "SourceInfo",
    "SourceOptions",
    "is_camera",
    "open_source",
    "redacted",
]
