"""Takes a worker's snapshots, and its clips picture by picture, so that its death loses neither."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from heattrail_service.events import Hub
from heattrail_service.events.evidence import SUFFIXES, Name
from heattrail_service.protocol import ClipPart, Evidence, EvidenceKind, Snapshot


class EvidenceCollector:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._files = hub, hub.store.evidence
        self._promised: dict[int, Name] = {}  # by the worker's numbers
        self._clips: defaultdict[int, list[ClipPart]] = defaultdict(list)

    def promise(self, kind: EvidenceKind, number: int | None) -> str | None:
        """The address of the evidence of the event that is published next."""
        if number is None:
            return None
        name = self._promised.setdefault(number, (self._hub.next_event_id, SUFFIXES[kind]))
        self._files.promise(name)
        return f"api/v1/events/{name[0]}/{kind}{name[1]}"

    def take(self, evidence: Evidence) -> None:
        if isinstance(evidence, Snapshot):
            if name := self._promised.pop(evidence.number, None):
                self._files.add_pair(name, evidence.marked, evidence.plain)
            return
        for number in self._promised.keys() & evidence.clips:
            self._files.promise(self._promised[number])  # it is waited for while it grows
            if evidence.marked:
                self._clips[number].append(evidence)
            if evidence.reaches_event and (parts := self._clips.get(number)):
                self._files.draft_pair(self._promised[number], partial(_mp4_pair, parts.copy()))
            if evidence.is_last:
                self._finish(number)

    def finish_all(self) -> None:
        """For a worker that is gone: its clips end here."""
        for number in list(self._promised):
            self._finish(number)

    def _finish(self, number: int) -> None:
        name = self._promised.pop(number)
        if parts := self._clips.pop(number, None):
            self._files.make_pair(name, partial(_mp4_pair, parts))
        else:
            self._files.withdraw(name)


def _mp4_pair(parts: list[ClipPart]) -> tuple[bytes, bytes]:
    from heattrail_service.worker.clips import mp4  # it loads FFmpeg

    marked = [picture for part in parts for picture in part.marked]
    plain = [picture for part in parts for picture in part.plain]
    return mp4(marked), mp4(plain)
