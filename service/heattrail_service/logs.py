from heattrail_service.formats.logs import *  # noqa: F403
