from heattrail_service.formats.files import *  # noqa: F403
