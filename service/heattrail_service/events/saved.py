"""What the store keeps besides events."""

from __future__ import annotations

import logging
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from heattrail_service.events.journal import Journal
from heattrail_service.validation import describe_problems

log = logging.getLogger(__name__)

T = TypeVar("T")


class Saved(Generic[T]):
    """A table of values by name. Reading touches no disk, and gives a copy."""

    def __init__(self, journal: Journal, table: str, kind: type[T]) -> None:
        self._journal, self._prefix, self._adapter = journal, f"{table}/", TypeAdapter(kind)

    def get(self, name: str) -> T | None:
        if (value := self._journal.notes.get(self._prefix + name)) is None:
            return None
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:  # another version may have saved it
            problems = describe_problems(error.errors())
            log.warning("The saved %s%s is no longer valid: %s", self._prefix, name, problems)
            return None

    def items(self) -> list[tuple[str, T]]:
        keys = [key for key in self._journal.notes if key.startswith(self._prefix)]
        names = [key.removeprefix(self._prefix) for key in keys]
        return [(name, value) for name in names if (value := self.get(name)) is not None]

    def set(self, name: str, value: T | None, *, urgent: bool = True) -> None:
        """None deletes. It is committed with the events that are published before the next
        `await`; unless it is urgent, it waits up to half a second for company."""
        plain = None if value is None else self._adapter.dump_python(value, mode="json")
        self._journal.note(self._prefix + name, plain, urgent=urgent)
