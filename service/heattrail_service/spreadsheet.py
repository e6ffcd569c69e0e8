from heattrail_service.formats.spreadsheet import *  # noqa: F403
