"""A real stream, worker and store in one process, on a clock and a camera that the test drives."""

import contextlib
import functools
import operator
from dataclasses import replace
from datetime import UTC, datetime
from unittest import mock

from heattrail import InputError
from heattrail_drivers import SourceInfo
from heattrail_service import protocol
from heattrail_service.config import load_settings
from heattrail_service.events import Hub, open_store
from heattrail_service.events.zeromq import Publisher
from heattrail_service.protocol import Status
from heattrail_service.streams import supervisor
from heattrail_service.streams.saved import SavedStream, SavedStreams
from heattrail_service.streams.stream import Stream
from heattrail_service.worker.detection import load_detector
from heattrail_service.worker.evidence import EvidenceRecorder
from heattrail_service.worker.feed import Capture
from heattrail_service.worker.loop import Worker

FPS = 5
CAMERA = "flir://127.0.0.1:9"  # never opened


class ScriptedFeed:
    speed, dropped_frames = 1.0, 0

    def __init__(self):
        self.status, self.waiting, self.info = Status("starting"), None, None

    def take(self):
        capture, self.waiting = self.waiting, None
        return capture

    def change(self, change):
        self.status = Status("paused" if change.paused else "running")


class InlineWorker:
    """Stands in for the process. Every message still goes through its encoding."""

    pid, has_spoken = None, True

    def __init__(self, rig, config, on_message, on_gone):
        self._on_message, self._on_gone = on_message, on_gone
        config = protocol.CONFIGS.decode(body(config))
        self.feed, rig.process = ScriptedFeed(), self
        if config.paused:
            self.feed.status = Status("paused")
        self.detector = load_detector(config.detector)
        self.worker = Worker(
            config, self.feed, self.detector, self._send, operator.call, lambda: rig.now_s
        )

    def _send(self, message):
        message = protocol.FROM_WORKER.decode(body(message))
        if isinstance(message, protocol.Reply | protocol.Refusal):
            self._reply = message
        else:
            self._on_message(None if isinstance(message, protocol.Heartbeat) else message)

    def tell(self, request):
        self.worker.answer(protocol.CALLS.decode(body(protocol.Call(0, request))))

    async def ask(self, request):
        self.tell(request)
        if isinstance(self._reply, protocol.Refusal):
            raise (protocol.Conflict if self._reply.is_conflict else InputError)(self._reply.cause)
        return request.decode_result(self._reply)

    def kill(self):
        if self.worker is not None:
            self.worker = None
            self._on_gone("The worker was ended by signal 9.")

    async def stop(self, reason, keeps_visits=False):
        self.tell(protocol.Stop(reason, keeps_visits))
        self.kill()


def body(message):
    return protocol.pack(message)[protocol.LENGTH.size :]


class Rig:
    def __init__(self, hub):
        self.hub, self.now_s, self.frames, self._heard = hub, 0.0, 0, []
        hub.listeners.append(lambda message, _: self._heard.append(message))

    def start(self, **fields):
        """As the service does with a configured stream."""
        settings = load_settings(None, {"streams": [{"id": "cam", "source": CAMERA, **fields}]})
        (spec,) = settings.streams
        saved = SavedStream(SavedStreams(self.hub.store, settings), spec, is_configured=True)
        self.stream = Stream(spec, saved, self.hub, settings, is_new=False)

    async def stop(self):
        await self.stream.stop("the service stopped", for_good=False)

    def tick(self, frame=None):
        """One period goes by, in which the source sends this frame."""
        self.now_s += 1 / FPS
        self.stream.tick(1 / FPS, [])
        feed, worker = self.process.feed, self.process.worker
        if frame is not None and worker and feed.status.state != "paused":
            self.frames += 1
            radiometric = frame.calibration is not None
            feed.info = feed.info or SourceInfo(frame.width, frame.height, FPS, radiometric)
            frame = replace(frame, index=self.frames, time_s=self.now_s)
            feed.waiting = Capture(frame, self.frames, datetime.now(UTC), feed.info)
            feed.status = Status("running")
        if worker:
            worker.advance()

    def play(self, seconds, picture=lambda _: None):
        for _ in range(round(seconds * FPS)):
            self.tick(picture(self.frames))

    def lose_camera(self):
        self.process.feed.status, self.process.feed.info = Status("reconnecting", "Gone."), None
        self.tick()

    def rule(self, name):
        return next(rule for rule in self.stream.describe_rules() if rule["name"] == name)

    async def events(self, *types):
        await self.hub.flush()
        return [message for message in self._heard if message["type"] in types]


@contextlib.asynccontextmanager
async def rigged(folder):
    with contextlib.closing(Publisher("tcp://127.0.0.1:*")) as publisher:
        async with open_store(folder, 86_400, 2**30) as store:
            rig = Rig(Hub("test", publisher, store))
            with (
                mock.patch.object(
                    supervisor, "WorkerProcess", functools.partial(InlineWorker, rig)
                ),
                mock.patch.object(EvidenceRecorder, "see", return_value={}),  # it needs a thread
            ):
                yield rig
