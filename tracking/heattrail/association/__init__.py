"""From detections to tracks that keep their identity."""

from heattrail.association.associator import Associator, DetectionCounts
from heattrail.association.gaps import fill_gaps
from heattrail.association.linking import MAX_DETECTIONS, RULES

__all__ = ["MAX_DETECTIONS", "RULES", "Associator", "DetectionCounts", "fill_gaps"]
