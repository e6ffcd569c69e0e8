from heattrail_service.formats.rules import *  # noqa: F403
