"""Logs as JSON lines."""

from __future__ import annotations

import logging
from datetime import UTC, datetime

from heattrail_service.formats.messages import dumps, rfc3339


class JsonFormatter(logging.Formatter):
    def __init__(self, **fields: str) -> None:
        super().__init__()
        self._fields = fields

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": rfc3339(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **self._fields,
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return dumps(line)


def log_as_json(**fields: str) -> None:
    """`fields` go into every line."""
    logging.captureWarnings(True)
    for handler in logging.getLogger().handlers:
        handler.setFormatter(JsonFormatter(**fields))
