from heattrail_service.formats.messages import *  # noqa: F403
