"""Plans of a site: what its calibrated streams see from above, and where tracks went."""

from heattrail_service.plans.plans import Plans, open_plans

__all__ = ["Plans", "open_plans"]
