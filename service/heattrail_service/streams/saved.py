"""What streams keep through a restart of the service."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heattrail import Checkpoint, InputError
from heattrail_drivers import is_camera, redacted
from heattrail_service.config import DetectorSpec, Settings, SourceOptionsSpec, StreamSpec
from heattrail_service.events import Store
from heattrail_service.events.saved import Notes
from heattrail_service.formats.messages import Json
from heattrail_service.protocol import Place, RecordingProgress

log = logging.getLogger(__name__)

_SINGLE_PARTS = ("paused", "loop", "speed", "ground")


@dataclass(frozen=True, slots=True)
class _Change:
    configured: Any  # None for a rule that the configuration lacks
    value: Any  # None for a rule that was deleted


@dataclass(frozen=True, slots=True)
class _Changes:
    view: str
    parts: dict[str, _Change]


@dataclass(frozen=True, slots=True)
class _AddedRules:
    """Store format 1 has these in place of changes."""

    view: str
    rules: list[Json]


@dataclass(frozen=True, slots=True)
class _End:
    place: Place
    file: str


class SavedStreams:
    def __init__(self, store: Store | Notes, settings: Settings) -> None:
        self.settings = settings
        self.specs = store.saved("stream", StreamSpec)  # of those made through the API
        self.changes = store.saved("changes", _Changes)
        self.deleted = store.saved("deleted", dict[str, Any])
        self.checkpoints = store.saved("checkpoint", Checkpoint)
        self.ends = store.saved("ended", _End)
        self.recordings = store.saved("recording", RecordingProgress)
        self._migrate(store)

    def configured(self) -> list[StreamSpec]:
        """But for those that were deleted, and whose tables are still as they were then."""
        kept = []
        for spec in self.settings.streams:
            if self.deleted.get(spec.id) == _table(spec):
                log.warning(
                    "%s was deleted through the API. To have it back, change its table.", spec.id
                )
            else:
                self.deleted.set(spec.id, None)
                kept.append(spec)
        return kept

    def _migrate(self, store: Store | Notes) -> None:
        alarms, blind = store.saved("alarms_on", list[str]), store.saved("blind", bool)
        for name, _ in [*alarms.items(), *blind.items()]:
            state = Checkpoint(blind=bool(blind.get(name)), alarms_on=tuple(alarms.get(name) or ()))
            self.checkpoints.set(name, state)
        for name, _ in self.checkpoints.items():
            alarms.set(name, None)
            blind.set(name, None)
        added = store.saved("rules", _AddedRules)
        for name, old in added.items():
            parts = {f"rule {rule['name']}": _Change(None, rule) for rule in old.rules}
            self.changes.set(name, _Changes(old.view, parts))
            added.set(name, None)


class SavedStream:
    """Of a `configured` stream it keeps each change, until that part is configured otherwise."""

    def __init__(self, saved: SavedStreams, spec: StreamSpec, *, is_configured: bool) -> None:
        self._saved, self._id = saved, spec.id
        self.configured = spec if is_configured else None
        self._is_erased = False  # a request that was under way must not bring it back
        # A command line is typed anew each time, and means what it says.
        self._is_typed = spec.id in saved.settings.command_line_ids
        # A camera keeps its view when its address changes. Another file is another view.
        self._view = "camera" if is_camera(spec.source) else spec.source
        self._source = spec.source

    @property
    def has_configured_source(self) -> bool:
        return self.configured is not None and self._source == self.configured.source

    def restored(self, spec: StreamSpec) -> StreamSpec:
        if self.configured is not None and (changes := self._saved.changes.get(self._id)):
            configured = _parts(spec)
            for part, change in changes.parts.items():
                try:
                    if changes.view != self._view or configured.get(part) != change.configured:
                        raise InputError("The configuration has changed since.")
                    spec = _with_part(spec, part, change.value)
                except InputError as error:
                    if not part.startswith("size "):  # which nobody has changed
                        log.warning("%s: the change to %s is dropped. %s", self._id, part, error)
            self.save(spec)
        # Store format 1 may hold a paused camera.
        return spec.changed({"paused": False}) if is_camera(spec.source) else spec

    def save(self, spec: StreamSpec) -> None:
        self._source = spec.source
        if self._is_erased:
            return
        if self.configured is None:
            self._saved.specs.set(self._id, spec)
            return
        before, now = _parts(self.configured), _parts(spec)
        parts = {
            part: _Change(before.get(part), now.get(part))
            for part in before | now
            if not _is_alike(part, before.get(part), now.get(part))
            and not (part in ("paused", "source") and self._is_typed)
        }
        self._saved.changes.set(self._id, _Changes(self._view, parts) if parts else None)

    def checkpoint(self) -> Checkpoint:
        return self._saved.checkpoints.get(self._id) or Checkpoint()

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._saved.checkpoints.set(self._id, None if checkpoint == Checkpoint() else checkpoint)

    def recording(self) -> RecordingProgress | None:
        return self._saved.recordings.get(self._id)

    def save_recording(self, progress: RecordingProgress | None) -> None:
        self._saved.recordings.set(self._id, None if self._is_erased else progress)

    def end(self) -> Place | None:
        """Where this very recording ended, if it has."""
        end = self._saved.ends.get(self._id)
        return end.place if end and end.file == self._fingerprint() else None

    def save_end(self, place: Place | None) -> None:
        self._saved.ends.set(self._id, _End(place, self._fingerprint()) if place else None)

    def erase(self) -> None:
        self._is_erased, saved = True, self._saved
        for table in (saved.specs, saved.changes, saved.checkpoints, saved.ends, saved.recordings):
            table.set(self._id, None)
        if self.configured is not None and not self._is_typed:
            saved.deleted.set(self._id, _table(self.configured))

    def _fingerprint(self) -> str:
        folder = "" if self.has_configured_source else self._saved.settings.media_folder
        try:
            status = Path(folder, self._source).stat()
        except (OSError, ValueError):  # a scene
            return self._source
        return f"{self._source} {status.st_size} {status.st_mtime_ns}"


def _table(spec: StreamSpec) -> Json:
    """Without the defaults of keys that store format 1 lacks, so that its tables still match."""
    table = spec.model_dump(
        mode="json", exclude_none=True, exclude={"armed"} if spec.armed else None
    )
    rules = [rule.model_dump(mode="json", exclude_defaults=True) for rule in spec.rules]
    return table | {"source": redacted(spec.source), "rules": rules}


def _parts(spec: StreamSpec) -> Json:
    """All that can be changed, in the pieces that change together."""
    table = _table(spec)
    return {
        "source": spec.source,
        "armed": spec.armed,
        **{key: table.get(key) for key in (*SourceOptionsSpec.model_fields, *_SINGLE_PARTS)},
        "detector": {key: table[key] for key in DetectorSpec.model_fields if key in table},
        **{f"rule {rule['name']}": rule for rule in table["rules"]},
        # Of the picture that a rule first met. It holds while its source and points are as then.
        **{
            f"size {rule['name']}": [table["source"], rule["points"], rule.get("size")]
            for rule in table["rules"]
        },
    }


def _is_alike(part: str, configured: Any, now: Any) -> bool:
    """The size that a rule gets from the first picture is a part of its own."""
    if part.startswith("rule ") and configured and now and "size" not in configured:
        now = {key: value for key, value in now.items() if key != "size"}
    return bool(configured == now)


def _with_part(spec: StreamSpec, part: str, value: Any) -> StreamSpec:
    if part == "detector":
        return spec.changed(dict.fromkeys(DetectorSpec.model_fields) | value)
    if part.startswith("rule "):
        rules = {f"rule {rule.name}": rule.model_dump() for rule in spec.rules} | {part: value}
        return spec.changed({"rules": [rule for rule in rules.values() if rule is not None]})
    if part.startswith("size "):
        is_same = value is not None and _parts(spec).get(part, [])[:-1] == value[:-1]
        name = part.removeprefix("size ") if is_same else None
        sized = [rule.sized(value[-1]) if rule.name == name else rule for rule in spec.rules]
        return spec.model_copy(update={"rules": sized})
    return spec.changed({part: value})
