"""Level ground in metres: positions, speeds and heights from boxes in a picture."""

from heattrail.ground.ground import Ground, ground_from_fields
from heattrail.ground.meter import GroundMeter
from heattrail.ground.points import PointError
from heattrail.ground.view import PERSON_M, GroundView

__all__ = ["PERSON_M", "Ground", "GroundMeter", "GroundView", "PointError", "ground_from_fields"]
