"""What outlives the service: events, their evidence, and notes such as streams and counters."""

from heattrail_service.events.query import EventQuery

__all__ = ["EventQuery"]
