from heattrail_service.formats.names import *  # noqa: F403
