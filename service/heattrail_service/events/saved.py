"""What the store keeps besides events."""

from __future__ import annotations

import asyncio
import logging
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from heattrail_service.formats.validation import describe_problems

log = logging.getLogger(__name__)

T = TypeVar("T")


class Notes:
    """The table `notes`, held whole in memory. All but the event log reach it through `Saved`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.changed: set[str] = set()
        self.version = 0  # counts the changes
        self.commit_wanted = asyncio.Event()

    def saved(self, table: str, kind: type[T]) -> Saved[T]:
        return Saved(self, f"{table}/", kind)

    def put(self, key: str, value: Any, *, urgent: bool = True) -> None:
        if value == self.values.get(key):
            return
        if value is None:
            del self.values[key]
        else:
            self.values[key] = value
        self.changed.add(key)
        self.version += 1
        if urgent:
            self.commit_wanted.set()


class Saved(Generic[T]):
    """A table of values by name. Reading touches no disk, and gives a copy."""

    def __init__(self, notes: Notes, prefix: str, kind: type[T]) -> None:
        self._notes, self._prefix, self._adapter = notes, prefix, TypeAdapter(kind)

    def get(self, name: str) -> T | None:
        if (value := self._notes.values.get(self._prefix + name)) is None:
            return None
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:  # another version may have saved it
            problems = describe_problems(error.errors())
            log.warning("The saved %s%s is no longer valid: %s", self._prefix, name, problems)
            return None

    def items(self) -> list[tuple[str, T]]:
        keys = [key for key in self._notes.values if key.startswith(self._prefix)]
        names = [key.removeprefix(self._prefix) for key in keys]
        return [(name, value) for name in names if (value := self.get(name)) is not None]

    def set(self, name: str, value: T | None, *, urgent: bool = True) -> None:
        """None deletes. It is committed with the events that are published before the next
        `await`; unless it is urgent, it waits up to half a second for company."""
        plain = None if value is None else self._adapter.dump_python(value, mode="json")
        self._notes.put(self._prefix + name, plain, urgent=urgent)
