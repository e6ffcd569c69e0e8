"""What a stream keeps through a restart of the service."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from heattrail_drivers.live.drivers import is_camera
from heattrail_service.events.journal import Journal
from heattrail_service.messages import Json
from heattrail_service.rule_specs import MAX_RULES, RuleSpec
from heattrail_service.streams.settings import Settings, StreamSpec
from heattrail_service.validation import describe_problems

log = logging.getLogger(__name__)

Spec = TypeVar("Spec", StreamSpec, RuleSpec)


def saved_streams(journal: Journal) -> list[StreamSpec]:
    """Those that were made through the API."""
    saved = (fields for key, fields in journal.notes.items() if key.startswith("stream/"))
    return [spec for old in saved for spec in _valid(StreamSpec, old, f"The stream {old['id']}")]


def _valid(kind: type[Spec], fields: Json, name: str) -> Iterator[Spec]:
    """Another version may have saved it."""
    try:
        yield kind.model_validate(fields)
    except ValidationError as error:
        log.warning("%s is no longer valid: %s", name, describe_problems(error.errors()))


class Memory:
    """Of a configured stream it keeps only the rules that the configuration does not name."""

    def __init__(
        self, spec: StreamSpec, journal: Journal, settings: Settings, *, is_configured: bool
    ) -> None:
        self._journal, self._is_configured, self._name = journal, is_configured, spec.id
        self._is_erased = False  # a request that was under way must not bring it back
        self._configured_rules = {rule.name for rule in spec.rules}
        # A camera keeps its view when its address changes. Another file is another view.
        self._view = "camera" if is_camera(spec.source) else spec.source
        self._file = Path(spec.source) if is_configured else settings.media_folder / spec.source

    def restored(self, spec: StreamSpec) -> StreamSpec:
        saved = self._journal.notes.get(f"rules/{self._name}")
        if not (self._is_configured and saved and saved["view"] == self._view):
            return spec
        added = [
            rule.model_dump()
            for fields in saved["rules"]
            if fields["name"] not in self._configured_rules
            for rule in _valid(RuleSpec, fields, f"The rule {fields['name']} of {self._name}")
        ]
        return spec.changed({"rules": [*spec.model_dump()["rules"], *added][:MAX_RULES]})

    def save(self, spec: StreamSpec) -> None:
        if self._is_erased:
            return
        fields = spec.model_dump(mode="json")
        if not self._is_configured:
            self._journal.note(f"stream/{self._name}", fields)
        else:
            added = [rule for rule in fields["rules"] if rule["name"] not in self._configured_rules]
            self._journal.note(f"rules/{self._name}", {"view": self._view, "rules": added})

    def end(self) -> Json | None:
        """Where this very recording ended, if it has."""
        saved = self._journal.notes.get(f"ended/{self._name}")
        return saved["place"] if saved and saved["file"] == self._fingerprint() else None

    def save_end(self, place: Json | None) -> None:
        ended = place and {"place": place, "file": self._fingerprint()}
        self._journal.note(f"ended/{self._name}", ended)

    def erase(self) -> None:
        self._is_erased = True
        self.save_end(None)
        self._journal.note(f"blind/{self._name}", None)
        if not self._is_configured:
            self._journal.note(f"stream/{self._name}", None)

    def _fingerprint(self) -> str:
        try:
            status = self._file.stat()
        except (OSError, ValueError):  # a scene
            return self._view
        return f"{self._view} {status.st_size} {status.st_mtime_ns}"
