"""Snapshots and clips of rule events, made on a thread so that tracking never waits for them."""

from __future__ import annotations

import itertools
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import cv2

from heattrail import Frame, Step
from heattrail.arrays import Array
from heattrail.overlay import Overlay
from heattrail_service.protocol import Evidence, EvidenceKind
from heattrail_service.worker.pictures import to_jpeg

if TYPE_CHECKING:
    from heattrail_service.worker.clips import ClipEncoder

log = logging.getLogger(__name__)

BEFORE_S = AFTER_S = 5.0
SHARING_S = 1.0  # events this close together have one clip
CLIP_FPS = 10
HELD_BYTES = 100 * 2**20  # for the frames before an event; large ones are taken less often
IDLE_S = 4.0  # without a frame for this long, clips are finished as they are
MAX_BACKLOG = 100  # pictures; past it, clips lose frames
MAX_SNAPSHOT_BACKLOG = 2 * MAX_BACKLOG


@dataclass(slots=True)
class _Clip:
    number: int
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class _Job:
    frame: Frame
    step: Step
    snapshot: int | None
    clip: int | None


class EvidenceRecorder:
    """`send` gets each finished piece, under the number that `see` promised for it."""

    def __init__(self, send: Callable[[Evidence], None]) -> None:
        self._send, self.pixel_aspect = send, 1.0
        self._jobs: queue.SimpleQueue[_Job | threading.Event] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._due_s = self._clip_s = -float("inf")
        self._clip, self._period_s = 0, 1 / CLIP_FPS
        self._thread: threading.Thread | None = None
        self._seen: _Job | None = None
        # The rest belongs to the thread.
        self._recent: deque[_Job] = deque()
        self._open: list[_Clip] = []
        self._overlay = Overlay()
        self._encoder: ClipEncoder | None = None
        self._drawn_s = -float("inf")

    def see(self, frame: Frame, step: Step, *, has_event: bool) -> dict[EvidenceKind, int]:
        """The numbers of this frame's `snapshot` and `clip`, if it has an event."""
        backlog, time_s = self._jobs.qsize(), frame.time_s
        numbers: dict[EvidenceKind, int] = {}
        if has_event and backlog < MAX_SNAPSHOT_BACKLOG:
            if time_s - self._clip_s > SHARING_S:
                self._clip, self._clip_s = next(self._numbers), time_s
            numbers = {"snapshot": next(self._numbers), "clip": self._clip}
        elif time_s < self._due_s or backlog >= MAX_BACKLOG:
            return numbers
        self._period_s = max(1 / CLIP_FPS, BEFORE_S * frame.pixels.nbytes / HELD_BYTES)
        self._due_s = time_s + 0.9 * self._period_s
        self._seen = _Job(frame, step, numbers.get("snapshot"), numbers.get("clip"))
        return numbers

    def go_on(self) -> None:
        """Call it once the events are sent, so that no evidence reaches the front before them."""
        if self._seen is not None:
            self._jobs.put(self._seen)
            self._seen = None
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def cut(self) -> threading.Event:
        """Finish the open clips now. The event is set once they are sent."""
        self._clip_s, done = -float("inf"), threading.Event()
        self._jobs.put(done) if self._thread else done.set()
        return done

    def _run(self) -> None:
        job: _Job | threading.Event | None
        while True:
            try:
                job = self._jobs.get(timeout=IDLE_S if self._open else None)
            except queue.Empty:
                job, self._clip_s = None, -float("inf")
            try:
                self._take(job) if isinstance(job, _Job) else self._finish(self._open)
            except Exception as error:  # the next event starts afresh
                log.error("A snapshot or clip could not be made: %s", error)
                self._open, self._encoder = [], None
            if isinstance(job, threading.Event):
                self._recent.clear()
                self._encoder = None
                job.set()

    def _take(self, job: _Job) -> None:
        time_s = job.frame.time_s
        self._recent.append(job)
        while len(self._recent) > 1 and time_s - self._recent[1].frame.time_s >= BEFORE_S:
            self._recent.popleft()
        if job.clip is not None:
            if not (self._open and self._open[-1].number == job.clip):
                self._open.append(_Clip(job.clip, time_s - BEFORE_S, time_s))
            self._open[-1].end_s = time_s + AFTER_S
        if not self._open:
            if time_s - self._drawn_s >= BEFORE_S:  # no later clip can use what it holds
                self._encoder = None
            return
        if self._encoder is None:
            from heattrail_service.worker.clips import ClipEncoder  # it loads FFmpeg

            self._encoder, self._overlay = ClipEncoder(self._period_s), Overlay()
        for held in self._recent:
            self._encoder.add(held.frame.time_s, partial(self._draw, held))
        self._drawn_s = time_s
        if job.snapshot is not None:
            self._send(Evidence("snapshot", job.snapshot, to_jpeg(self._draw(job))))
        self._finish([clip for clip in self._open if time_s >= clip.end_s])
        self._encoder.forget_before(min((c.start_s for c in self._open), default=time_s - BEFORE_S))

    def _draw(self, job: _Job) -> Array:
        """With square pixels, since browsers show a JPEG in no other way."""
        self._overlay.observe(job.step.tracks)
        picture = self._overlay.marked(job.frame, job.step.tracks, rules=job.step.rules)
        height, width = picture.shape[:2]
        return cv2.resize(picture, (max(round(width * self.pixel_aspect), 1), height))

    def _finish(self, clips: list[_Clip]) -> None:
        for clip in list(clips):
            self._open.remove(clip)
            content = self._encoder.mp4(clip.start_s, clip.end_s) if self._encoder else b""
            self._send(Evidence("clip", clip.number, content))
