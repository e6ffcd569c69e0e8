"""A worker's frame loop: take a frame, step the engine, report, and answer the front."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, assert_never

import msgspec

from heattrail import Checkpoint, Engine, InputError, RuleEvent, Step
from heattrail.rules import Rule, RuleInputs, rule_from_fields
from heattrail_drivers import SourceInfo, is_camera
from heattrail_service import protocol
from heattrail_service.formats.messages import (
    Json,
    TrackJson,
    event_json,
    frame_stamp,
    rounded,
    track_json,
)
from heattrail_service.formats.pixel import read_pixel
from heattrail_service.protocol import Conflict, RecordingProgress, Status
from heattrail_service.worker.background import in_background
from heattrail_service.worker.detection import DetectorRunner, LoadedDetector, load_detector
from heattrail_service.worker.evidence import EvidenceRecorder
from heattrail_service.worker.feed import Capture, Feed
from heattrail_service.worker.history import FrameHistory
from heattrail_service.worker.pictures import PictureRenderer
from heattrail_service.worker.playback import Playback
from heattrail_service.worker.recording import StreamRecorder
from heattrail_service.worker.scenery import SceneryRelay
from heattrail_service.worker.seeding import check_seed, seed_unkept
from heattrail_service.worker.temperatures import TemperatureRange

if TYPE_CHECKING:
    from heattrail_service.worker.keeping import TrackKeeper

SEEK_PATIENCE_S = 5.0
CHECKPOINT_EVERY_S = 0.25  # and with every event
SILENCE_S, SILENCE_PERIODS = 5.0, 3  # longer than a flat-field correction
VISITS_OUTLAST_S = 10.0  # after an outage this long, nobody is taken to be still in a zone
SOURCE_LOST = "the source was lost"

R = TypeVar("R")
T = TypeVar("T")


class Worker:
    """One thread calls it. `post` has a function called on that thread."""

    def __init__(
        self,
        config: protocol.WorkerConfig,
        feed: Feed,
        detector: LoadedDetector,
        send: Callable[[protocol.FromWorker], None],
        post: Callable[[Callable[[], None]], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._config, self._feed, self._clock = config, feed, clock
        self._send, self._post, self._is_live = send, post, is_camera(config.source)
        self._rules = [rule_from_fields(fields) for fields in config.rules]
        self._engine = Engine(
            rules=self._rules,
            ground=config.ground,
            checkpoint=config.checkpoint,
            first_track_id=config.first_track_id,
            lost_timeout_s=config.lost_timeout_s,
        )
        self._history, self._evidence = FrameHistory(), EvidenceRecorder(send)
        self._pictures = PictureRenderer(send, config.views)
        self._temperatures = TemperatureRange(send)
        self._detector = DetectorRunner(self._engine, self._history, post, config.detector_runs)
        self._detector.switch(detector)
        self._scenery = SceneryRelay(detector.detector, config.scenery, send)
        self._keeper: TrackKeeper | None = None
        self._recorder: StreamRecorder | None = None
        self._recording_to_resume = config.recording
        self._capture: Capture | None = None
        self._info: SourceInfo | None = None
        self._error: str | None = None  # why the last frame could not be tracked
        self._is_frozen = False
        self._refuses_unfit_rules = config.refuses_unfit_rules
        self._frame_s = self._heartbeat_s = self._checkpoint_s = clock()
        self._outage_s: float | None = clock()  # since when a camera's frames have been missing
        self._is_interrupted = False
        self._shown = threading.Event()
        self.has_stopped = False
        # As the front last heard them.
        self._status = Status("starting")
        self._checkpoint: Checkpoint = config.checkpoint
        self._inputs: RuleInputs | None = None
        self._progress: RecordingProgress | None = None

    def advance(self) -> None:
        """Call it when the feed wakes, and several times a second."""
        if self.has_stopped:
            return
        if capture := self._feed.take():
            with contextlib.suppress(InputError):  # the feed tells of a file that has gone
                for missed in self._keeper.missed(capture) if self._keeper else ():
                    self._track(missed)
            self._track(capture)
        self._update_status()
        now_s = self._clock()
        if self._outage_s is not None and now_s - self._outage_s > VISITS_OUTLAST_S:
            self._outage_s = None
            self._publish(self._engine.close(SOURCE_LOST), with_tracks=False)
        if self._recorder and (progress := self._recorder.progress) != self._progress:
            self._progress = progress
            self._send(protocol.Recorded(progress))
        self._beat()

    def answer(self, call: protocol.Call) -> None:
        self._refusing_errors(call.number, partial(self._dispatch, call.number, call.request))

    def finish_files(self) -> None:
        """Any thread may call it."""
        clips_sent = self._evidence.cut()
        if recorder := self._recorder:
            self._send(protocol.Recorded(recorder.finish()))
        clips_sent.wait()

    def _beat(self) -> None:
        if (now_s := self._clock()) - self._heartbeat_s >= protocol.HEARTBEAT_S:
            self._heartbeat_s = now_s
            self._send(protocol.Heartbeat())

    def _start_keeping(self, capture: Capture) -> None:
        config, feed = self._config, self._feed
        if config.tracks_stem and isinstance(feed, Playback) and not feed.is_endless:
            from heattrail_service.worker.keeping import open_keeper  # no camera needs SQLite

            self._keeper = open_keeper(config, self._engine, feed, capture, self._send, self._beat)

    def _track(self, capture: Capture) -> None:
        before = self._capture
        if capture.info is not self._info:
            if self._info is None:
                self._start_keeping(capture)
            self._info = capture.info
            if before is not None and self._is_live:  # it was back before its loss was noticed
                self._interrupt()
            self._engine.fps_is_assumed = capture.info.fps_is_assumed
            self._evidence.pixel_aspect = capture.info.pixel_aspect
            self._send(protocol.Opened(capture.info))
        if capture.jumped:
            self._publish_events(self._engine.close("the recording jumped"))
            self._evidence.cut()
        if capture.jumped or self._is_interrupted:
            self._history.clear()
            self._detector.forget()
        self._outage_s, self._is_interrupted = None, False
        if self._keeper:
            self._keeper.prepare(capture)
        try:
            step = self._engine.step(capture.frame)
            if before is None and self._refuses_unfit_rules:
                self._engine.inputs.check(self._rules)
        except InputError as error:
            self._error = str(error)
            return
        self._capture, self._error = capture, None
        self._is_frozen = step.frozen and self._is_live
        self._history.add(capture.frame)
        self._detector.offer(capture.frame)
        self._temperatures.see(capture.frame)
        if self._is_live:
            self._scenery.see(self._engine.detector, capture.frame.time_s)
        self._resume_recording()
        self._publish(step, is_new_frame=True)
        if self._keeper and self._feed.speed > 1 and self._keeper.is_searching:
            # A network then sees as many of the frames as it does at the usual speed.
            self._detector.wait(min(1 / capture.info.fps, protocol.HEARTBEAT_S))
        self._frame_s = self._clock()
        self._shown.set()

    def _find_status(self) -> Status:
        status, capture = self._feed.status, self._capture
        if error := status.error is None and (self._error or self._detector.error):
            return Status("failed", error)
        if capture is None:
            return status if status.error else Status("starting")
        if status.state != "running":
            self._frame_s = self._clock()
            return status
        limit_s = max(SILENCE_S, SILENCE_PERIODS / (capture.info.fps * self._feed.speed))
        if self._clock() - self._frame_s > limit_s:
            return Status("stalled", f"No frame has come for {limit_s:.0f} s.")
        if self._is_frozen:
            return Status("stalled", "The camera repeats one picture.")
        return status

    def _update_status(self) -> None:
        if (status := self._find_status()) == self._status:
            return
        if self._keeper:
            self._keeper.flush()
        if status.state == "ended":
            self._engine.conclude_rules()
            self._publish_events(self._engine.report())
            self._evidence.cut()
        elif self._is_live and status.error and self._has_lost_frames(status):
            self._interrupt()
        self._refuses_unfit_rules &= status.state == "failed"  # the stream has been added
        self._status = status
        self._send(status)

    def _has_lost_frames(self, status: Status) -> bool:
        is_silent = status.state == "stalled" and self._clock() - self._frame_s > SILENCE_S
        return is_silent or self._feed.status.error is not None

    def _interrupt(self) -> None:
        if not self._is_interrupted:
            self._is_interrupted, self._outage_s = True, self._clock()
            self._detector.forget()
            self._publish(self._engine.interrupt(SOURCE_LOST))
            self._evidence.cut()

    def _publish_events(self, step: Step) -> None:
        if step.events:
            self._publish(step, with_tracks=False)

    def _publish(self, step: Step, *, with_tracks: bool = True, is_new_frame: bool = False) -> None:
        capture, evidence = self._capture, {}
        has_rule_event = any(isinstance(event, RuleEvent) for event in step.events)
        if capture and (step.rules or has_rule_event):
            evidence = self._evidence.see(capture.frame, step, has_event=has_rule_event)
        if self._keeper:
            is_playing = is_new_frame and self._status.state == "running"
            step = self._keeper.shown(step, may_wait=is_playing)
        inputs, self._inputs = self._inputs, self._engine.inputs
        # A codec repeats a scene in which nothing happens, and a sensor does not.
        is_repeat = step.repeated and capture is not None and capture.frame.is_raw
        self._send(
            protocol.StepReport(
                stamp=frame_stamp(capture.frame.moment, capture.due) if capture else None,
                position=capture.position if capture else None,
                position_s=rounded(capture.position_s, 6) if capture else None,
                in_ffc=step.moment.in_ffc,
                tracks=[track_json(t) for t in step.tracks] if capture and with_tracks else None,
                events=[event_json(event) for event in step.events],
                evidence=evidence,
                rules={
                    rule.name: protocol.RuleReport(
                        len(rule.track_ids), rounded(rule.temp_c, 2), rule.saturated, rule.problem
                    )
                    for rule in step.rules
                },
                dropped_frames=self._feed.dropped_frames,
                detector_runs=self._detector.runs,
                is_new_picture=is_new_frame and not is_repeat,
                checkpoint=self._new_checkpoint(step, may_wait=is_new_frame),
                inputs=None if inputs == self._inputs else self._inputs,
            )
        )
        self._evidence.go_on()
        if capture:
            self._pictures.show(capture.frame, step, is_stale=self._is_interrupted)

    def _new_checkpoint(self, step: Step, *, may_wait: bool) -> Checkpoint | None:
        is_due = not may_wait or self._clock() - self._checkpoint_s >= CHECKPOINT_EVERY_S
        if not (is_due or step.events or step.blind != self._checkpoint.blind):
            return None
        before, self._checkpoint = self._checkpoint, self._engine.checkpoint()
        self._checkpoint_s = self._clock()
        return None if self._checkpoint == before else self._checkpoint

    def _refusing_errors(self, number: int, work: Callable[[], None]) -> None:
        try:
            work()
        except (InputError, Conflict) as error:
            self._send(protocol.Refusal(number, str(error), isinstance(error, Conflict)))

    def _dispatch(self, number: int, request: protocol.AnyRequest) -> None:
        def reply(request: protocol.Request[R], result: R) -> None:
            self._update_status()
            self._send(request.reply(number, result))

        def reply_later(
            request: protocol.Request[R], future: Future[T], finish: Callable[[T], R]
        ) -> None:
            def work() -> None:
                reply(request, finish(future.result()))

            future.add_done_callback(
                lambda _: self._post(partial(self._refusing_errors, number, work))
            )

        match request:
            case protocol.SeedTrack():
                reply(request, self._seed(request))
            case protocol.EndTrack():
                if self._keeper:
                    self._keeper.end(request.track_id)
                else:
                    self._engine.end(request.track_id, "deleted")
                self._publish(self._engine.report())
                reply(request, None)
            case protocol.LabelTrack() | protocol.JoinTracks() | protocol.DeleteTracks():
                self._editor().edit(request)
                self._publish(self._engine.report())
                reply(request, None)
            case protocol.SplitTrack():
                new_id = self._editor().split(request.track_id, request.position)
                self._publish(self._engine.report())
                reply(request, new_id)
            case protocol.FlushTracks():
                if self._keeper:
                    self._keeper.flush()
                reply(request, None)
            case protocol.ChangePlayback():
                if request.step == -1 and self._capture:
                    request = protocol.ChangePlayback(
                        True, request.loop, request.speed, max(self._capture.position - 1, 0)
                    )
                self._feed.change(request)
                if request.position is None:
                    reply(request, None)
                else:  # once its frame is shown, so that a seed sent next is not ended
                    self._shown.clear()
                    shown = in_background(partial(self._shown.wait, SEEK_PATIENCE_S))
                    reply_later(request, shown, lambda _: None)
            case protocol.SetDetector():
                loading = in_background(partial(load_detector, request.choice))
                reply_later(request, loading, self._switch_detector)
            case protocol.SetRules():
                self._set_rules(request.rules)
                reply(request, None)
            case protocol.SetGround():
                self._engine.set_ground(request.ground)
                self._config = msgspec.structs.replace(self._config, ground=request.ground)
                if self._keeper:
                    self._keeper.measure_with(request.ground)
                self._publish(self._engine.report())
                reply(request, None)
            case protocol.GetPicture():
                if (picture := self._pictures.picture(request.view)) is None:
                    raise self._no_frame()
                reply(request, picture)
            case protocol.SendPictures():
                self._pictures.watch(request.views)
                reply(request, None)
            case protocol.ReadPixel():
                self._fresh_capture()
                frame = self._history.since(request.frame)[0]
                pixel = read_pixel(frame, request.x, request.y)
                reply(request, protocol.Reading(**pixel, frame=frame.index))
            case protocol.TriggerFfc():
                reply_later(request, in_background(self._feed.trigger_ffc), lambda _: None)
            case protocol.StartRecording():
                self._record(RecordingProgress(request.file), append=False)
                reply(request, None)
            case protocol.StopRecording():
                recorder, self._recorder, self._feed.tap = self._recorder, None, None
                self._recording_to_resume = None
                finishing = in_background(lambda: recorder.finish() if recorder else None)
                reply_later(request, finishing, lambda progress: progress)
            case protocol.Stop():
                self._stop(request)
            case _:
                assert_never(request)

    def _no_frame(self) -> Conflict:
        state, error = self._status.state, self._status.error
        return Conflict(f"Stream {self._config.stream_id!r} is {state}. {error or ''}".strip())

    def _fresh_capture(self) -> Capture:
        if self._capture is None or self._is_interrupted or not self._history:
            raise self._no_frame()
        return self._capture

    def _editor(self) -> TrackKeeper:
        if self._keeper is None:
            self._fresh_capture()
            raise Conflict("Only tracks that are kept with a recording can be corrected.")
        return self._keeper

    def _seed(self, request: protocol.SeedTrack) -> TrackJson:
        capture, frames = self._fresh_capture(), self._history.since(request.frame)
        check_seed(request, self._engine, frames[0])
        if self._keeper:
            track = self._keeper.seed(request, capture)
        else:
            track = seed_unkept(request, self._engine, frames)
        self._publish(self._engine.report())
        return track_json(track)

    def _switch_detector(self, loaded: LoadedDetector) -> None:
        if self._capture and loaded.detector is not None and not loaded.is_network:
            loaded.detector.detect(self._capture.frame)  # raises if it cannot work on this source
        self._detector.switch(loaded)
        self._config = msgspec.structs.replace(self._config, detector=loaded.choice)
        if self._keeper:
            self._keeper.set_detector(loaded.choice)
        self._publish(self._engine.report())

    def _set_rules(self, tables: list[Json]) -> None:
        """The front notes on a rule the size of the picture that it met. That is no change."""
        unsized = {rule for rule in self._rules if rule.size is None}
        size, rules = self._engine.inputs.size, list[Rule]()
        for rule in map(rule_from_fields, tables):
            plain = replace(rule, size=None)
            rules.append(plain if plain in unsized and rule.size == size else rule)
        self._rules = rules
        self._engine.set_rules(rules)
        self._publish(self._engine.report(), with_tracks=False)

    def _record(self, so_far: RecordingProgress, *, append: bool) -> None:
        capture, folder = self._fresh_capture(), Path(self._config.media_folder)
        self._recorder = StreamRecorder(folder, so_far, capture.info, append=append)
        self._feed.start_tap(self._recorder.add, capture)

    def _resume_recording(self) -> None:
        so_far, self._recording_to_resume = self._recording_to_resume, None
        if so_far is None:
            return
        try:
            self._record(so_far, append=True)
        except InputError as error:
            self._send(protocol.Recorded(replace(so_far, error=f"The recording stopped. {error}")))

    def _stop(self, request: protocol.Stop) -> None:
        if self._keeper:
            self._keeper.flush()
        end = self._engine.interrupt if request.keeps_visits else self._engine.close
        step, self._keeper = end(request.reason), None
        self._publish(step, with_tracks=bool(step.events))
        self.has_stopped = True
