"""Requests that are well formed and still cannot be met."""


class NotFound(Exception):
    """There is no such stream or track."""


class Conflict(Exception):
    """The stream's present state does not allow it."""
