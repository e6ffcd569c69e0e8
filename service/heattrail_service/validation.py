from heattrail_service.formats.validation import *  # noqa: F403
