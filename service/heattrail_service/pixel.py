from heattrail_service.formats.pixel import *  # noqa: F403
