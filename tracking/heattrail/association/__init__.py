"""From detections to tracks that keep their identity."""

from heattrail.association.appearance import Appearance, Histograms
from heattrail.association.associator import MAX_DETECTIONS, RULES, Associator, DetectionCounts
from heattrail.association.hindsight import with_hindsight

__all__ = [
    "MAX_DETECTIONS",
    "RULES",
    "Appearance",
    "Associator",
    "DetectionCounts",
    "Histograms",
    "with_hindsight",
]
