"""Who may use the service: tokens and sessions, hosts and proxies, and ZeroMQ's keys."""

from heattrail_service.access.guard import protect
from heattrail_service.access.settings import AccessSettings
from heattrail_service.access.tokens import Tokens

__all__ = ["AccessSettings", "Tokens", "protect"]
