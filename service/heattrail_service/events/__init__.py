"""Events: numbered, stored with their evidence, then announced. The store keeps other state too."""

from heattrail_service.events.backlog import Backlog
from heattrail_service.events.hub import Hub
from heattrail_service.events.query import EventKind, EventQuery
from heattrail_service.events.report import NotSaved, Report, StoreUnreadable
from heattrail_service.events.saved import Saved
from heattrail_service.events.store import Store, open_store

__all__ = [
    "Backlog",
    "EventKind",
    "EventQuery",
    "Hub",
    "NotSaved",
    "Report",
    "Saved",
    "Store",
    "StoreUnreadable",
    "open_store",
]
