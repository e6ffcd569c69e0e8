"""Events: numbered, stored with their evidence, then announced. The store keeps other state too."""

from heattrail_service.events.hub import Hub
from heattrail_service.events.keeper import Store, open_store
from heattrail_service.events.query import EventKind, EventQuery
from heattrail_service.events.report import NotSaved, Report
from heattrail_service.events.saved import Saved

__all__ = ["EventKind", "EventQuery", "Hub", "NotSaved", "Report", "Saved", "Store", "open_store"]
