"""One stream: what its user asked for, and what its workers are told and have said."""

from __future__ import annotations

import asyncio
import contextlib
import time
from typing import Any

from heattrail import InputError
from heattrail.rules import check_source
from heattrail_drivers.live.address import redacted
from heattrail_drivers.live.drivers import is_camera
from heattrail_service.events.hub import Hub
from heattrail_service.messages import Json
from heattrail_service.rule_specs import RuleSpec
from heattrail_service.streams.errors import Conflict
from heattrail_service.streams.memory import Memory
from heattrail_service.streams.orders import KEPT_CONTROLS, Orders
from heattrail_service.streams.outlet import Outlet
from heattrail_service.streams.pace import Pace
from heattrail_service.streams.recording import Recording
from heattrail_service.streams.settings import Settings, StreamSpec
from heattrail_service.streams.supervisor import Supervisor
from heattrail_service.streams.viewers import Picture, View, Viewers

OFFLINE_AFTER_S = 4.0  # of opening a camera, which goes on meanwhile


class Stream:
    """Only a `trusted` spec, from whoever started the service, may name any file or model."""

    def __init__(self, spec: StreamSpec, hub: Hub, settings: Settings, *, trusted: bool) -> None:
        self._hub, self._settings, self._trusted = hub, settings, trusted
        self.memory = Memory(spec, hub.store.journal, settings, is_configured=trusted)
        self.spec = self.memory.restored(spec)
        self._changing = asyncio.Lock()
        self._is_live = is_camera(spec.source)
        is_pipe = spec.source.lower().startswith("pipe://")
        self._reconnects = self._is_live and not is_pipe
        self.outlet = Outlet(spec.id, hub)
        self.outlet.clear_alarms(but_for=self.spec.rules)
        self._orders = Orders(spec, self.outlet, settings, trusted=trusted)
        self.pace = Pace(spec.id)
        self.viewers = Viewers(self._send_views)
        self.settled = asyncio.Event()  # the first frame is in, or none is to be waited for
        self.recording: Recording | None = None
        self._length: int | None = None
        self._dropped_before = self._dropped_now = 0
        self._gave_up = self._is_too_large = False
        self._supervisor = Supervisor(self, is_camera=self._is_live, is_pipe=is_pipe)

    @property
    def is_refused(self) -> bool:
        return self.outlet.stamp is None and self.outlet.state != "reconnecting"

    def describe(self) -> Json:
        outlet, worker = self.outlet, self._supervisor.worker
        return {
            **self.spec.model_dump(),
            "source": redacted(self.spec.source),
            "state": outlet.state,
            "error": outlet.error,
            **{k: outlet.info.get(k) for k in ("width", "height", "radiometric", "camera", "note")},
            "origin": "config" if self._trusted else "api",
            "live": self._is_live,
            "blind": outlet.is_blind,
            "frame": outlet.stamp and outlet.stamp["frame"],
            "position": outlet.position,
            "frames": self._length,
            "tracked_fps": round(self.pace.fps, 1),
            "dropped_frames": self._dropped_before + self._dropped_now,
            "recording": self.recording and self.recording.describe(),
            "restarts": self._supervisor.restarts,
            "pid": worker and worker.pid,
        }

    def describe_rules(self) -> list[Json]:
        return [self.outlet.rulebook.describe(rule) for rule in self.spec.rules]

    @property
    def is_ready(self) -> bool:
        return self._supervisor.ready_s is not None and not self._gave_up

    async def ask(self, op: str, **arguments: Any) -> tuple[Any, bytes]:
        if self._supervisor.worker is None or not self.is_ready:
            state, error = self.outlet.state, self.outlet.error
            raise Conflict(f"Stream {self.spec.id!r} is {state}. {error or ''}".strip())
        return await self._supervisor.worker.ask(op, **arguments)

    async def picture(self, view: View) -> Picture:
        if not self.is_ready and (stale := self.viewers.stale(view)):
            return stale
        about, jpeg = await self.ask("picture", **view._asdict())
        return Picture(jpeg=jpeg, **about)

    async def change(self, changes: Json, rules: list[RuleSpec] | None) -> None:
        """A detector that cannot be loaded, or a rule that cannot work, changes nothing."""
        self._check_rules(rules or [])
        detection = {key: changes.pop(key) for key in self.spec.detection() if key in changes}
        controls = {key: value for key, value in changes.items() if value is not None}
        if self._length is not None and controls.get("position", 0) >= self._length:
            raise InputError(f"position lies past the last frame, {self._length - 1}.")
        async with self._changing:
            if detection.get("detector", self.spec.detector) != self.spec.detector:
                detection = dict.fromkeys(self.spec.detection()) | detection  # drop old options
            spec = self.spec.changed(detection)
            if spec.detection() != self.spec.detection():
                await self.ask("detect", **self._orders.detection(spec))
                await self._adopt(detection)
            if rules is not None:
                await self._set_rules(rules)
            if controls:
                await self.ask("change", **controls)
                await self._adopt({key: controls[key] for key in KEPT_CONTROLS if key in controls})

    async def set_rule(self, name: str, rule: RuleSpec | None) -> None:
        """None deletes it. A camera that is away gets its rules when it is back."""
        rules = {old.name: old for old in self.spec.rules}
        if rule is None:
            rules.pop(name, None)
        else:
            self._check_rules([rule])
            rules[name] = rule
        await self._set_rules(list(rules.values()))

    async def record(self, name: str | None) -> Json:
        if self.recording is not None:
            raise Conflict(f"The stream is recording to {self.recording.path.name}. Stop it first.")
        recording = self.recording = Recording.named(
            self._settings.media_folder, name, self.spec.id
        )
        try:
            await self.ask("record", path=str(recording.path), append=False)
        except BaseException:
            self.recording = None
            raise
        return recording.describe()

    async def stop_recording(self) -> Json:
        recording, self.recording = self.recording, None
        if recording is None:
            raise Conflict("The stream is not recording.")
        if self.is_ready and (progress := (await self.ask("stop_recording"))[0]):
            recording.note(progress)
        return recording.describe()

    def tick(self, new_subscriptions: list[bytes]) -> None:
        """Called several times a second, for what must happen when no message comes."""
        if self._supervisor.is_stopping:
            return
        self._supervisor.check()
        opening_s = self._supervisor.opening_s
        is_late = opening_s is not None and time.monotonic() - opening_s > OFFLINE_AFTER_S
        if is_late and self._is_live and self.outlet.state == "starting":
            self._set_state("reconnecting", "The camera has sent no frame yet.")
        self.pace.tick(self._dropped_before + self._dropped_now, is_hurried=self.spec.speed > 1)
        self.outlet.repeat(new_subscriptions)

    async def stop(self, reason: str) -> None:
        self.viewers.close()
        await self._supervisor.stop()
        self.outlet.rulebook.forget_evidence()
        self.outlet.end_tracks(reason)
        if self.outlet.state != "failed":
            self._set_state("ended", None)
        self.settled.set()
        await self._hub.flush()
        self._hub.forget(self.spec.id)

    def order(self) -> Json:
        return {
            **self._orders.first(self.spec, self.memory.end()),
            "length": self._length,
            "first_track_id": self._hub.last_track_id(self.spec.id) + 1,
        }

    def on_message(self, message: Json, payload: bytes) -> None:
        match message["op"]:
            case _ if self._is_too_large:
                pass  # what its worker had sent before it was ended
            case "opened" if problem := self._too_large(message["info"]):
                self._is_too_large = self._gave_up = True
                self._set_state("failed", problem)
                if self._supervisor.worker is not None:
                    self._supervisor.worker.kill()
            case "step":
                self._on_step(message)
            case "picture":
                self.viewers.show(
                    View(**message["view"]), Picture(jpeg=payload, **message["about"])
                )
            case "opened":
                self.outlet.info = message["info"]
                self._size_rules()
            case "evidence":
                self.outlet.rulebook.keep(message["field"], message["number"], payload)
            case "recording_failed" if self.recording is not None:
                self.recording.error = message["error"]
            case "length":
                self._length = message["frames"]
            case "ready":
                self.viewers.forget_stale()
                self._send_views()
                # The rules may have changed since the order.
                self._tell("set_rules", **self._orders.rules(self.spec))
                if self.recording is not None and self.recording.error is None:
                    self._tell("record", path=str(self.recording.path), append=True)
            case "status":
                self._set_state(message["state"], message["error"])
                self._remember_end()
                if message["state"] == "failed" and self._reconnects:
                    self._gave_up = True
                    self._supervisor.replace_worker()
            case "giving_up":
                self._gave_up = True
                self.outlet.end_tracks("the source was lost")
                self._set_state(
                    message["state"] if self._reconnects else "failed", message["error"]
                )

    def on_worker_gone(self, problem: str) -> bool:
        self._dropped_before += self._dropped_now
        self._dropped_now = 0
        self.outlet.rulebook.forget_evidence()
        if self.recording is not None:
            self.recording.worker_gone()
        outlet, gave_up, self._gave_up = self.outlet, self._gave_up, False
        if self._is_too_large:
            return False
        # A second reader of a pipe would begin in the middle of a frame.
        is_final = outlet.state == "failed" or outlet.stamp is None or self._is_live
        if not self._reconnects and is_final:
            outlet.end_tracks("the source was lost")
            self._set_state("failed", outlet.error or problem)
            return False
        outlet.end_tracks("the worker was restarted")
        if not gave_up and outlet.state != "ended":
            self._set_state("reconnecting" if self._reconnects else "starting", problem)
        return True

    async def _adopt(self, changes: Json) -> None:
        self.spec = self.spec.changed(changes)
        self.memory.save(self.spec)
        await self._hub.flush()

    def _check_rules(self, rules: list[RuleSpec]) -> None:
        if info := self.outlet.info:
            size = info["width"], info["height"]
            check_source([rule.to_rule() for rule in rules], info["radiometric"], size=size)

    async def _set_rules(self, rules: list[RuleSpec]) -> None:
        self.spec = self.spec.changed({"rules": [rule.model_dump() for rule in rules]})
        self._size_rules()
        with contextlib.suppress(Conflict):
            await self.ask("set_rules", **self._orders.rules(self.spec))
        self.outlet.clear_alarms(but_for=self.spec.rules)
        await self._adopt({})

    def _too_large(self, info: Json) -> str | None:
        if info["width"] * info["height"] <= self._settings.max_pixels:
            return None
        return (
            f"The picture is {info['width']}×{info['height']}, over the limit of "
            f"{self._settings.max_pixels:,} pixels. Use a smaller one, or raise max_pixels."
        )

    def _remember_end(self) -> None:
        outlet, place = self.outlet, None
        if outlet.state == "ended" and outlet.stamp and not self._is_live:
            place = {key: outlet.stamp[key] for key in ("frame", "time_s")}
            place |= {"position": outlet.position, "is_last": True}
        self.memory.save_end(place)

    def _size_rules(self) -> None:
        """So that they are rescaled if the camera comes back at another size."""
        for rule in self.spec.rules if self.outlet.info else ():
            rule.size = rule.size or (self.outlet.info["width"], self.outlet.info["height"])

    def _on_step(self, step: Json) -> None:
        self._dropped_now = step["dropped_frames"]
        if self.recording is not None and step["recording"]:
            self.recording.note(step["recording"])
        self.outlet.step(step, self.spec.rules)

    def _set_state(self, state: str, error: str | None) -> None:
        self.outlet.set_state(state, error)
        self.settled.set()

    def _tell(self, op: str, **arguments: Any) -> None:
        if self._supervisor.worker is not None and self.is_ready:
            self._supervisor.worker.tell(op, **arguments)

    def _send_views(self) -> None:
        self._tell("watch", views=[view._asdict() for view in self.viewers.views])
