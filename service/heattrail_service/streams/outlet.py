"""The latest that is known of a stream, and the messages that tell of it."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json, rfc3339
from heattrail_service.rule_specs import RuleSpec
from heattrail_service.streams.rulebook import Rulebook

log = logging.getLogger(__name__)

STALE_EVERY_S = 1.0

StreamState = Literal["starting", "running", "paused", "reconnecting", "ended", "failed"]


class Outlet:
    def __init__(self, name: str, hub: Hub) -> None:
        self._name, self._hub = name, hub
        self.rulebook = Rulebook(name, hub)
        self._unlisted: dict[int, Json] = {}  # lost tracks, which have not ended
        self.state = "starting"
        self.error: str | None = None
        self.info: Json = {}
        self.tracks: list[Json] = []
        self.stamp: Json | None = None
        self.stamped_s: float | None = None  # when that frame came, on the monotonic clock
        self.position: int | None = None
        self._in_ffc = False
        self._is_announced = False  # a stream that is refused leaves no message behind
        self._published_s = time.monotonic()

    @property
    def is_blind(self) -> bool:
        """As it was last announced, in any run."""
        return f"blind/{self._name}" in self._hub.store.journal.notes

    def step(self, step: Json, rules: Sequence[RuleSpec]) -> None:
        is_new_frame = self.stamp is None or self.stamp["frame"] != step["stamp"]["frame"]
        self.stamp = step["stamp"]
        if is_new_frame:
            self.stamped_s = time.monotonic()
        self.tracks, self.position, self._in_ffc = step["tracks"], step["position"], step["ffc"]
        self._is_announced = True
        self.rulebook.observe(step["rules"])
        for event in step["events"]:
            if event["type"] == "track.lost":
                self._unlisted[event["track"]["id"]] = event["track"]
            elif event["type"].startswith("track."):
                self._unlisted.pop(event["track"]["id"], None)
            body = self.rulebook.completed(event, rules) if "rule" in event else event
            self._publish_event(body, of_new_frame=is_new_frame)
        if step["blind"] != self.is_blind:
            self._hub.store.journal.note(f"blind/{self._name}", step["blind"] or None)
            kind = "stream.blind" if self.is_blind else "stream.clear"
            self._publish_event({"type": kind}, of_new_frame=is_new_frame)
        if step["with_state"]:
            self._publish_tracks(stale=not is_new_frame and self.state != "running")

    def set_state(self, state: str, error: str | None) -> None:
        if (state, error) == (self.state, self.error):
            return
        self.state, self.error = state, error
        self._is_announced |= state == "reconnecting"
        if self._is_announced:
            self._publish_event({"type": "stream.state", "state": state, "error": error})
            if error:
                log.warning("%s: %s", self._name, error)

    def end_tracks(self, reason: str) -> None:
        tracks, self.tracks = self._unlisted | {track["id"]: track for track in self.tracks}, []
        self._unlisted = {}
        for track in tracks.values():
            self._publish_event({"type": "track.ended", "track": track, "reason": reason})
        for event in self.rulebook.departures(reason):
            self._publish_event(self.rulebook.completed(event, ()))
        if tracks:
            self._publish_tracks(stale=True)

    def clear_alarms(self, but_for: Sequence[RuleSpec]) -> None:
        """Those whose rule is gone, and which no worker will clear."""
        kept = {rule.name for rule in but_for if rule.kind == "temperature"}
        for name in sorted(set(self.rulebook.alarms_on) - kept):
            event = {"type": "temperature.clear", "rule": name, "temp_c": None}
            self._publish_event(
                self.rulebook.completed({**event, "reason": "the rule is gone"}, ())
            )

    def repeat(self, new_subscriptions: list[bytes]) -> None:
        """Say the state again while no frame comes."""
        topic = f"{self._name}/tracks".encode()
        awaited = self.state != "running" and any(map(topic.startswith, new_subscriptions))
        is_due = time.monotonic() - self._published_s >= STALE_EVERY_S
        if self._is_announced and (awaited or is_due):
            self._publish_tracks(stale=True)

    def _stamp(self) -> Json:
        unknown = dict.fromkeys(("frame", "time_s", "recorded_at"))
        return self.stamp or {**unknown, "timestamp": rfc3339(datetime.now(UTC))}

    def _publish_event(self, body: Json, *, of_new_frame: bool = False) -> None:
        """One that no new frame has caused is dated now, however old the frame on screen is."""
        now = {} if of_new_frame else {"timestamp": rfc3339(datetime.now(UTC))}
        self._hub.publish_event(self._name, {**self._stamp(), **now}, body)

    def _publish_tracks(self, *, stale: bool) -> None:
        self._published_s = time.monotonic()
        size = {key: self.info.get(key) for key in ("width", "height")}
        about = {"position": self.position, "stale": stale, "ffc": self._in_ffc}
        self._hub.publish_tracks(
            self._name, self._stamp(), {"tracks": self.tracks, **size, **about}
        )
