"""On PYTHONPATH, this lets the service's workers run OpenCV's CSRT as one more tracker."""

from heattrail.trackers import TRACKERS
from heattrail_tools.evaluation.peers import peer

TRACKERS["csrt"] = peer("csrt")
