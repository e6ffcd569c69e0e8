"""One stream: what its user asked for, and what its workers are told and have said."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

import msgspec

from heattrail import InputError
from heattrail.rules import RuleInputs
from heattrail_drivers import is_camera, redacted
from heattrail_service import protocol
from heattrail_service.config import DetectorSpec, Settings, StreamSpec
from heattrail_service.events import Hub
from heattrail_service.formats.messages import Json
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.site import check_schedules
from heattrail_service.protocol import Conflict, Place
from heattrail_service.streams import health, revisions, source
from heattrail_service.streams.arming import ArmingTimer
from heattrail_service.streams.kept import KeptTracks
from heattrail_service.streams.lifecycle import Lifecycle
from heattrail_service.streams.pace import Pace
from heattrail_service.streams.publisher import StreamPublisher
from heattrail_service.streams.recording import RecordingSwitch
from heattrail_service.streams.saved import SavedStream
from heattrail_service.streams.supervisor import Supervisor
from heattrail_service.streams.viewers import Viewers

SOURCE_FACTS = ("width", "height", "pixel_aspect", "radiometric", "camera", "note")


class Stream:
    def __init__(
        self, spec: StreamSpec, saved: SavedStream, hub: Hub, settings: Settings, *, is_new: bool
    ) -> None:
        self._hub, self._settings, self._is_new = hub, settings, is_new
        self.saved, self.spec = saved, saved.restored(spec)
        self.life = Lifecycle(is_live=self.is_live, is_pipe=protocol.is_pipe(self.spec.source))
        self.publisher = StreamPublisher(spec.id, hub, saved, settings.site)
        self.pace = Pace(spec.id)
        self.worker = Supervisor(self.life, self._worker_config, self._hear, self._on_worker_gone)
        self.viewers = Viewers(lambda: self.worker.post(protocol.SendPictures(self.viewers.views)))
        self.settled = asyncio.Event()
        self.recording = RecordingSwitch(spec.id, saved, self.worker)
        self.arming = ArmingTimer(spec.id, hub.store, spec.armed if saved.configured else None)
        self.kept = KeptTracks(settings.tracks_folder / spec.id, self.spec.source)
        self._changing = asyncio.Lock()
        self._beginning: asyncio.Task[None] | None = None  # held, or it could be collected
        self._length: int | None = None
        self._seen_c: tuple[float, float] | None = None
        self._scenery: protocol.Scenery | None = None
        self._rule_reports: dict[str, protocol.RuleReport] = {}
        self._inputs = RuleInputs()
        self._fit_problems: dict[str, str | None] = {}
        if is_new:
            hub.rule_counts.follow(spec.id, [])  # an earlier stream may have had its name
        hub.rule_counts.follow(spec.id, self.spec.rules)
        self.tick(0, [])

    @property
    def is_live(self) -> bool:
        return is_camera(self.spec.source)

    @property
    def problem(self) -> str | None:
        return health.stream_problem(self.life.status, is_blind=self.publisher.checkpoint.blind)

    @property
    def _fault(self) -> str | None:
        """Why the tracks cannot be trusted. A recording that rests keeps its own."""
        rests = self.life.status.state in health.AT_REST and not self.is_live
        return None if rests else self.problem or self.pace.detector_problem

    def describe(self) -> Json:
        status, publisher = self.life.status, self.publisher
        return {
            **self.spec.model_dump(),
            "source": redacted(self.spec.source),
            "state": status.state,
            "error": status.error,
            "problem": self.problem,
            **{name: getattr(publisher.info, name, None) for name in SOURCE_FACTS},
            "source_fps": publisher.info and publisher.info.fps,
            "fps_is_assumed": publisher.info and publisher.info.fps_is_assumed,
            "seen_c": self._seen_c,
            "armed_until": self.arming.until,
            "revision": revisions.stream_revision(self.spec),
            "origin": "config" if self.saved.configured else "api",
            "live": self.is_live,
            "blind": publisher.checkpoint.blind,
            "frame": publisher.stamp and publisher.stamp["frame"],
            "position": publisher.position,
            "position_s": publisher.position_s,
            "frames": self._length,
            "tracked_fps": round(self.pace.fps, 1),
            "detected_fps": round(self.pace.detected_fps, 1) if self.spec.detector else None,
            "dropped_frames": self.pace.dropped_frames,
            "recording": self.recording.progress,
            "restarts": self.life.restarts,
            "reconnections": self.life.reconnections,
            "pid": self.worker.pid,
        }

    def describe_rules(self) -> list[Json]:
        described, problems = [], self._rule_problems()
        for rule in self.spec.rules:
            report = self._rule_reports.get(rule.name) or protocol.RuleReport()
            state = {
                "problem": problems[rule.name] or self._hub.delivery_problem(),
                "occupancy": report.occupancy if rule.kind == "zone" and not self._fault else None,
                "alarm_on": rule.name in self.publisher.checkpoint.alarms_on,
                "temp_c": None if problems[rule.name] else report.temp_c,
                "saturated": report.saturated and not problems[rule.name],
                **self.publisher.alarm_state(rule, armed=self.spec.armed),
                "revision": revisions.rule_revision(rule),
                "epoch": self._hub.rule_counts.epoch(self.spec.id, rule.name),
                "counts": self._hub.rule_counts.running(self.spec.id, rule)[0],
            }
            described.append(rule.model_dump(mode="json") | state)
        return described

    def health(self) -> Iterator[str]:
        yield from health.health_lines(self.spec.id, self._fault, self._rule_problems())
        for problem in (self.pace.problem, self.recording.error):
            if problem:
                yield f"Stream {self.spec.id}: {problem}"

    async def change(
        self,
        changes: Json,
        rules: list[RuleSpec] | None,
        playback: protocol.ChangePlayback,
        if_match: str | None = None,
    ) -> None:
        """A source or detector that cannot be used, or a rule that cannot work, changes nothing."""
        switches = {key: getattr(playback, key) for key in ("paused", "loop", "speed")}
        switches = {key: value for key, value in switches.items() if value is not None}
        async with self._changing:
            revisions.check_stream(if_match, self.spec, with_rules=rules is not None)
            changes = self._completed(changes)
            spec = self.spec.changed(changes | switches)
            spec.check_playback()
            is_same_file = spec.source == self.spec.source
            if is_same_file and self._length and (playback.position or 0) >= self._length:
                raise InputError(f"The recording ends at frame {self._length - 1}.")
            has_new_source = not is_same_file or spec.source_options() != self.spec.source_options()
            has_new_detector = spec.detection() != self.spec.detection()
            has_new_ground = spec.ground != self.spec.ground
            inputs = RuleInputs() if has_new_source else self._inputs
            self._check_rules(
                rules or [], replace(inputs, labels=None) if has_new_detector else inputs, spec
            )
            moves = playback.position is not None or playback.step is not None
            if moves and not has_new_source:
                self.worker.listening()
            if has_new_source:
                await self._set_source(changes | switches)
            elif has_new_detector:
                self._scenery = None
                choice = spec.detector_choice(self._settings, self.saved.configured)
                await self.worker.set_detector(choice)
            if changes:
                self._adopt(changes)
            if has_new_ground:
                await self.worker.tell(protocol.SetGround(changes["ground"]))
            if rules is not None:
                await self._set_rules(rules)
            if playback != protocol.ChangePlayback():
                await (self.worker.ask if moves else self.worker.tell)(playback)
                self._adopt(switches)
        await (self._hub.save() if changes or rules is not None or switches else self._hub.flush())

    def arm(self, armed: bool, reason: str, for_s: float | None = None) -> None:
        """After `for_s`, it is the other way round."""
        is_so_already = armed == self.spec.armed and for_s is None and self.arming.until is None
        if is_so_already or self.life.is_stopping:
            return
        self.arming.cancel()
        if for_s is not None:
            self.arming.start(for_s, then_armed=not armed)
        self._adopt({"armed": armed})
        self.publisher.publish_arming(armed, self.arming.until, reason)

    async def set_rule(self, name: str, rule: RuleSpec | None) -> None:
        """None deletes it."""
        self._check_rules([rule] if rule else [], self._inputs, self.spec)
        rules = {old.name: old for old in self.spec.rules} | {name: rule}
        await self._set_rules([rule for rule in rules.values() if rule is not None])
        await self._hub.save()

    def tick(self, elapsed_s: float, new_subscriptions: list[bytes]) -> None:
        """Called several times a second, for what must happen when no message comes."""
        if self.life.is_stopping:
            return
        if (armed := self.arming.due) is not None:
            self.arm(armed, "its time was up")
        self.worker.tick(elapsed_s)
        self._publish_status()
        info = self.publisher.info
        self.pace.tick(
            elapsed_s,
            is_hurried=self.spec.speed > 1,
            is_detecting=self.spec.detector is not None and self.life.status.state == "running",
            camera_fps=info.fps if info and self.is_live else None,
        )
        self.publisher.repeat_tracks(new_subscriptions)

    async def stop(self, reason: str, *, for_good: bool) -> None:
        self.life.stop()
        self.viewers.close()
        await self.worker.stop(reason)
        self.publisher.worker_gone(reason)
        self.publisher.conclude(self.spec, reason, clears_alarms=for_good)
        if for_good:
            self._hub.rule_counts.follow(self.spec.id, [])
        self.recording.save()
        self._publish_status()
        await self._hub.flush()
        self._hub.forget(self.spec.id)

    def erase(self) -> None:
        self.arming.cancel()
        self.saved.erase()

    def _rule_problems(self) -> dict[str, str | None]:
        """But for that of delivery, which is the whole service's."""
        of_stream, of_detector = self.problem, self.pace.detector_problem
        of_fit, reports = self._fit_problems, self._rule_reports
        return {
            rule.name: health.rule_problem(
                rule, of_fit.get(rule.name) or of_stream, of_detector, reports.get(rule.name)
            )
            for rule in self.spec.rules
        }

    def _worker_config(self) -> protocol.WorkerConfig:
        return msgspec.structs.replace(
            source.worker_config(self.spec, self._settings, self.saved.configured),
            tracks_stem=str(self.kept.stem),
            refuses_unfit_rules=self._is_new,
            views=self.viewers.views,
            recording=None if self.recording.error else self.recording.progress,
            checkpoint=self.publisher.checkpoint,
            scenery=self._scenery,
            start=self._start(),
            last_frame_s=self.publisher.stamped_s,
            first_track_id=self._hub.last_track_id(self.spec.id) + 1,
            dropped_frames=self.pace.dropped_frames,
            detector_runs=self.pace.detector_runs,
        )

    def _start(self) -> Place:
        """A recording shows the same picture again."""
        stamp, info = self.publisher.stamp, self.publisher.info
        if stamp is None:
            end = None if self.spec.loop or self.spec.paused else self.saved.end()
            return end or Place()
        time_s = stamp["time_s"] + 1 / (info.fps if info else 1)
        has_ended = self.life.status.state == "ended"
        return Place(self.publisher.position or 0, stamp["frame"] + 1, time_s, has_ended)

    def _hear(self, message: protocol.Report) -> None:
        match message:
            case protocol.StepReport():
                self._on_step(message)
            case protocol.Picture():
                self.viewers.show(message)
            case protocol.Snapshot() | protocol.ClipPart():
                self.publisher.evidence.take(message)
            case protocol.Opened():
                self.publisher.info = message.info
            case protocol.Length():
                self._length = message.frames
            case protocol.Replaced():
                self._beginning = asyncio.create_task(self._begin_again(self.worker.pid))
            case protocol.Scenery():
                self._scenery = message
            case protocol.Keeping():
                self.kept.hear(message)
            case protocol.TemperaturesSeen():
                ends_c = (*message.range_c, *(self._seen_c or ()))
                self._seen_c = min(ends_c), max(ends_c)
            case protocol.Recorded():
                self.recording.hear(message.progress)
            case protocol.Status():
                self._publish_status()
                self._save_end()
            case _:
                assert_never(message)

    def _on_step(self, step: protocol.StepReport) -> None:
        self._rule_reports = step.rules
        self.pace.hear(step)
        self.publisher.publish_step(step, self.spec)
        self.kept.add(step)
        if step.inputs is not None:
            self._inputs = step.inputs
            if self._fit_rules() and not self._is_new:
                self.saved.save(self.spec)

    def _on_worker_gone(self) -> None:
        if self.life.is_stopping or self.life.is_held:
            return
        if self.life.is_over:
            self.publisher.worker_gone("the source was lost")
            self.publisher.conclude(self.spec, "the source was lost", clears_alarms=False)
            self._rule_reports = {}
        else:
            self.publisher.worker_gone("the worker was restarted")
        self._publish_status()

    def _publish_status(self) -> None:
        self.publisher.publish_status(self.life.status)
        if self.life.is_settled:
            self._is_new = False
            self.settled.set()

    def _save_end(self) -> None:
        stamp, place = self.publisher.stamp, None
        if self.life.is_stopping or self.is_live or stamp is None:
            return
        if self.life.status.state == "ended":
            place = Place(self.publisher.position or 0, stamp["frame"], stamp["time_s"], True)
        self.saved.save_end(place)

    def _completed(self, changes: Json) -> Json:
        if changes.get("detector", self.spec.detector) != self.spec.detector:
            changes = dict.fromkeys(DetectorSpec.model_fields) | changes  # drop its options
        if "source" in changes:
            whole = source.with_passwords(changes["source"], self.spec.source)
            changes = changes | {"source": whole}
            if is_camera(whole):
                changes |= {"paused": False, "speed": 1.0}
        return changes

    def _adopt(self, changes: Json) -> None:
        self.spec = self.spec.changed(changes)
        self._fit_rules()
        self.saved.save(self.spec)

    def _fit_rules(self) -> bool:
        """Whether any got the picture's size, by which it is rescaled if that changes."""
        size, before = self._inputs.size, self.spec
        self.spec = before.model_copy(update={"rules": [r.sized(size) for r in before.rules]})
        self._fit_problems = {r.name: self._inputs.problem(r.to_rule()) for r in self.spec.rules}
        return self.spec != before

    def _check_rules(self, rules: list[RuleSpec], inputs: RuleInputs, spec: StreamSpec) -> None:
        """One that is there already stays, even if it has stopped fitting."""
        new = [rule for rule in rules if rule not in self.spec.rules]
        check_schedules(new, self._settings.site)
        replace(inputs, has_ground=spec.ground is not None).check([rule.to_rule() for rule in new])

    async def _set_rules(self, rules: list[RuleSpec]) -> None:
        self._adopt({"rules": [rule.model_dump() for rule in rules]})
        await self.worker.tell(protocol.SetRules([rule.model_dump() for rule in self.spec.rules]))
        if self.life.is_over:
            self.publisher.conclude(self.spec, "the rule changed", clears_alarms=False)
        if not self.life.is_stopping:
            self._hub.rule_counts.follow(self.spec.id, rules)

    async def _set_source(self, changes: Json) -> None:
        before, had_frames = self.spec, self.life.status.error is None
        await source.check_change(
            before, before.changed(changes), self._settings, self.saved.configured, had_frames
        )
        await self._replace_worker(changes)
        # What a trial cannot show of a camera that serves one client at a time.
        while had_frames and self.life.status == protocol.NO_FRAME_YET:
            await asyncio.sleep(0.1)  # every driver gives up within seconds
        status, has_moved = self.life.status, before.source != self.spec.source
        if status.state == "failed" or (status.error and had_frames and has_moved):
            await self._replace_worker(before.model_dump(include=set(changes)))
            raise InputError(f"{status.error} {source.LEFT_AS_IT_WAS}")

    async def _begin_again(self, pid: int | None) -> None:
        async with self._changing:
            if pid == self.worker.pid and not self.life.is_stopping:
                await self._replace_worker({}, is_another_file=True)

    async def _replace_worker(self, changes: Json, *, is_another_file: bool = False) -> None:
        if self.life.is_stopping:
            raise Conflict("The stream has been stopped.")
        self.life.hold()
        self.settled.clear()
        name = changes.get("source", self.spec.source)
        is_same_view = self.is_live and name == self.spec.source
        await self.worker.stop("the source was changed", keeps_visits=is_same_view)
        self.publisher.worker_gone("the source was changed")
        if is_another_file or name != self.spec.source:
            self.publisher.info = self.publisher.position = self._length = self._scenery = None
            self.kept = KeptTracks(self._settings.tracks_folder / self.spec.id, name)
        self._inputs, self._rule_reports, self._seen_c = RuleInputs(), {}, None
        self._adopt(changes)
        self.saved.save_end(None)
        self.life.begin_again(is_live=self.is_live)
        await self.settled.wait()
