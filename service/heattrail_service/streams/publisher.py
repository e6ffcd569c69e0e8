"""The latest that is known of a stream, and the messages that tell of it."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from heattrail import Engine
from heattrail.schedule import Site
from heattrail_drivers import SourceInfo
from heattrail_service.config import StreamSpec
from heattrail_service.events import Hub
from heattrail_service.events.evidence import SUFFIXES
from heattrail_service.formats.messages import (
    EventJson,
    Json,
    Stamp,
    TrackJson,
    clock_time,
    event_json,
    rfc3339,
)
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.protocol import EvidenceKind, Status, StepReport
from heattrail_service.streams.evidence import EvidenceCollector
from heattrail_service.streams.ongoing import SilentAlarms
from heattrail_service.streams.saved import SavedStream

log = logging.getLogger(__name__)

STALE_EVERY_S = 1.0
SAVE_EVERY_S = 2.0  # a checkpoint that comes without an event; each save is a write to the disk

ALARM_TYPES = {"line": "line.crossed", "zone": "zone.dwell", "temperature": "temperature.alarm"}


class StreamPublisher:
    def __init__(self, stream_id: str, hub: Hub, saved: SavedStream, site: Site) -> None:
        self._id, self._hub, self._saved, self._site = stream_id, hub, saved, site
        self.checkpoint = saved.checkpoint()
        self.evidence = EvidenceCollector(hub)
        self._silent = SilentAlarms(stream_id, hub.store)
        self._second: int | None = None  # of the frame at which they were last judged
        self.info: SourceInfo | None = None
        self.tracks: list[TrackJson] = []
        self.stamp: Stamp | None = None
        self.stamped_s: float | None = None  # when that frame came, on the monotonic clock
        self.position: int | None = None
        self.position_s: float | None = None
        self._status = Status("starting")
        self._in_ffc = False
        self._unended: dict[int, TrackJson] = {}  # as their last events had them
        self._is_announced = False  # a stream that is refused leaves no message behind
        self._published_s = self._saved_s = time.monotonic()

    def publish_step(self, step: StepReport, spec: StreamSpec) -> None:
        is_new_frame = False
        if step.stamp is not None:
            is_new_frame = self.stamp is None or self.stamp["frame"] != step.stamp["frame"]
            self.stamp, self.position, self._in_ffc = step.stamp, step.position, step.in_ffc
            self.position_s, self._is_announced = step.position_s, True
        if is_new_frame:
            self.stamped_s = time.monotonic()
        for event in step.events:
            self._publish_engine_event(event, step.evidence, spec, of_new_frame=is_new_frame)
        if is_new_frame and self.stamp and (second := int(self.stamp["time_s"])) != self._second:
            self._second = second
            for body in self._silent.take_due(partial(self._is_alarm, spec, of_new_frame=True)):
                self._publish_event(body, of_new_frame=True)
        was_blind, self.checkpoint = self.checkpoint.blind, step.checkpoint or self.checkpoint
        if blindness_changed := self.checkpoint.blind != was_blind:
            kind = "stream.clear" if was_blind else "stream.blind"
            self._publish_event({"type": kind}, of_new_frame=is_new_frame)
        if step.events or blindness_changed or time.monotonic() - self._saved_s > SAVE_EVERY_S:
            self._save_checkpoint()
        if step.tracks is not None:
            self.tracks = step.tracks
            self._publish_tracks(stale=not is_new_frame and self._status.state != "running")

    def publish_status(self, status: Status) -> None:
        if status == self._status:
            return
        self._status = status
        self._is_announced |= status.state == "reconnecting"
        if self._is_announced:
            self._publish_event(
                {"type": "stream.state", "state": status.state, "error": status.error}
            )
            if status.error:
                log.warning("%s: %s", self._id, status.error)

    def publish_arming(self, armed: bool, until: str | None, reason: str) -> None:
        kind = "stream.armed" if armed else "stream.disarmed"
        self._publish_event({"type": kind, "until": until, "reason": reason})

    def worker_gone(self, reason: str) -> None:
        """Its tracks and clips end with it. Its rules go on from the checkpoint."""
        self.evidence.finish_all()
        tracks = self._unended | {t["id"]: t for t in self.tracks if t["id"] in self._unended}
        self.tracks, self._unended = [], {}
        for track in tracks.values():
            self._publish_event({"type": "track.ended", "track": track, "reason": reason})
        if tracks:
            self._publish_tracks(stale=True)

    def conclude(self, spec: StreamSpec, reason: str, *, clears_alarms: bool) -> None:
        """With no worker to do it, an engine takes up the checkpoint and ends what is open."""
        engine = Engine(
            rules=[rule.to_rule() for rule in spec.rules],
            ground=spec.ground.to_ground() if spec.ground else None,
            checkpoint=self.checkpoint,
        )
        events = engine.close(reason).events
        if clears_alarms:
            engine.set_rules(())
        for event in (*events, *engine.report().events):
            self._publish_engine_event(event_json(event), {}, spec, of_new_frame=False)
        self.checkpoint = engine.checkpoint()
        self._save_checkpoint()

    def repeat_tracks(self, new_subscriptions: list[bytes]) -> None:
        """Say the state again while no frame comes."""
        topic = f"{self._id}/tracks".encode()
        awaited = self._status.state != "running" and any(map(topic.startswith, new_subscriptions))
        is_due = time.monotonic() - self._published_s >= STALE_EVERY_S
        if self._is_announced and (awaited or is_due):
            self._publish_tracks(stale=True)

    def alarm_state(self, rule: RuleSpec, *, armed: bool) -> dict[str, bool | None]:
        """For an event in the next frame."""
        when = clock_time(self._dated(now=True))
        kind = ALARM_TYPES[rule.kind]
        return {
            "in_schedule": rule.is_scheduled(when, self._site) if rule.schedule else None,
            "would_alarm": rule.is_alarm(kind, when, self._site, armed=armed),
        }

    def _save_checkpoint(self) -> None:
        self._saved_s = time.monotonic()
        self._saved.save_checkpoint(self.checkpoint)

    def _publish_engine_event(
        self,
        event: EventJson,
        evidence: Mapping[EvidenceKind, int],
        spec: StreamSpec,
        *,
        of_new_frame: bool,
    ) -> None:
        body: dict[str, Any] = {**event}
        if event.get("rule"):
            body["alarm"] = self._is_alarm(spec, body, of_new_frame=of_new_frame)
            body |= {kind: self.evidence.promise(kind, evidence.get(kind)) for kind in SUFFIXES}
            self._silent.hear(body)
        elif event["type"] == "track.ended":
            self._unended.pop(event["track"]["id"], None)
            self.tracks = [t for t in self.tracks if t["id"] != event["track"]["id"]]
        else:
            self._unended[event["track"]["id"]] = event["track"]
        self._publish_event(body, of_new_frame=of_new_frame)

    def _is_alarm(self, spec: StreamSpec, event: Json, *, of_new_frame: bool) -> bool:
        when = clock_time(self._dated(now=not of_new_frame))
        return any(
            rule.is_alarm(event["type"], when, self._site, armed=spec.armed)
            for rule in spec.rules
            if rule.name == event["rule"]
        )

    def _dated(self, *, now: bool) -> dict[str, Any]:
        stamp: dict[str, Any] = {**(self.stamp or dict.fromkeys(Stamp.__annotations__))}
        if now or self.stamp is None:
            stamp["timestamp"] = rfc3339(datetime.now(UTC))
        return stamp

    def _publish_event(self, body: dict[str, Any], *, of_new_frame: bool = False) -> None:
        """One that no new frame has caused is dated now, however old the frame on screen is."""
        self._hub.publish_event(self._id, self._dated(now=not of_new_frame), body)

    def _publish_tracks(self, *, stale: bool) -> None:
        self._published_s = time.monotonic()
        body = {
            "tracks": self.tracks,
            "width": self.info and self.info.width,
            "height": self.info and self.info.height,
            "position": self.position,
            "position_s": self.position_s,
            "stale": stale,
            "ffc": self._in_ffc,
        }
        self._hub.publish_tracks(self._id, self._dated(now=False), body)
