"""Snapshots and clips of rule events, made on a thread so that tracking never waits for them.

Each is made twice: `marked` with the overlay, and `plain` without. A clip's pictures go to the
front as soon as they are coded, and the front packs them.
"""

from __future__ import annotations

import itertools
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2

from heattrail import Frame, Step
from heattrail.arrays import Array
from heattrail.overlay import Overlay
from heattrail_service.protocol import ClipPart, Evidence, EvidenceKind, Snapshot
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
    end_s: float


@dataclass(frozen=True, slots=True)
class _Job:
    frame: Frame
    step: Step
    snapshot: int | None
    clip: int | None


class EvidenceRecorder:
    """`send` gets each piece, under the number that `see` promised for it."""

    def __init__(self, send: Callable[[Evidence], None]) -> None:
        self._send, self.pixel_aspect = send, 1.0
        self._jobs: queue.SimpleQueue[_Job | threading.Event] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._due_s = self._clip_s = -float("inf")
        self._clip = 0
        self._thread: threading.Thread | None = None
        self._seen: _Job | None = None
        # The rest belongs to the thread.
        self._recent: deque[_Job] = deque()
        self._open: list[_Clip] = []
        self._overlay = Overlay()
        self._encoders: tuple[ClipEncoder, ClipEncoder] | None = None  # marked, plain
        self._coded_s = -float("inf")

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
        period_s = max(1 / CLIP_FPS, BEFORE_S * frame.pixels.nbytes / HELD_BYTES)
        self._due_s = time_s + 0.9 * period_s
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
                self._finish(self._open)
                self._encoders = None
            if isinstance(job, threading.Event):
                self._recent.clear()
                self._encoders = None
                job.set()

    def _take(self, job: _Job) -> None:
        time_s = job.frame.time_s
        self._recent.append(job)
        while len(self._recent) > 1 and time_s - self._recent[1].frame.time_s >= BEFORE_S:
            self._recent.popleft()
        is_new_clip = job.clip is not None and self._extend_clip(job.clip, time_s)
        if job.snapshot is not None:
            self._send_snapshot(job.snapshot)  # first, since a notification waits for it
        if self._open:
            self._code_recent()
            if is_new_clip:
                self._send(ClipPart([self._open[-1].number], [], [], reaches_event=True))
            self._finish([clip for clip in self._open if time_s >= clip.end_s])
        elif time_s - self._coded_s >= BEFORE_S:  # no later clip can use what they hold
            self._encoders = None

    def _extend_clip(self, number: int, event_s: float) -> bool:
        """Whether it is a new one."""
        if self._open and self._open[-1].number == number:
            self._open[-1].end_s = event_s + AFTER_S
            return False
        self._open.append(_Clip(number, event_s + AFTER_S))
        if self._encoders is not None:
            marked, plain = (encoder.since(event_s - BEFORE_S) for encoder in self._encoders)
            self._send(ClipPart([number], marked, plain))
        return True

    def _send_snapshot(self, number: int) -> None:
        overlay = Overlay()
        for held in self._recent:
            overlay.observe(held.step.tracks)
        self._send(Snapshot(number, *map(to_jpeg, self._draw(overlay, self._recent[-1]))))

    def _code_recent(self) -> None:
        if self._encoders is None:
            from heattrail_service.worker.clips import ClipEncoder  # it loads FFmpeg

            self._encoders, self._overlay = (ClipEncoder(), ClipEncoder()), Overlay()
            self._coded_s = -float("inf")
        for held in self._recent:
            if (time_s := held.frame.time_s) > self._coded_s:
                self._coded_s = time_s
                self._overlay.observe(held.step.tracks)
                marked, plain = self._draw(self._overlay, held)
                coded = self._encoders[0].add(time_s, marked), self._encoders[1].add(time_s, plain)
                self._send(ClipPart([clip.number for clip in self._open], *coded))
        for encoder in self._encoders:
            encoder.forget_before(self._coded_s - BEFORE_S)

    def _draw(self, overlay: Overlay, job: _Job) -> tuple[Array, Array]:
        plain = overlay.plain(job.frame)
        marked = overlay.marked(job.frame, job.step.tracks, rules=job.step.rules, plain=plain)
        return self._squared(marked), self._squared(plain)

    def _squared(self, picture: Array) -> Array:
        """With square pixels, since browsers show a JPEG in no other way."""
        if self.pixel_aspect == 1:
            return picture
        height, width = picture.shape[:2]
        return cv2.resize(picture, (max(round(width * self.pixel_aspect), 1), height))

    def _finish(self, clips: list[_Clip]) -> None:
        if clips:
            self._open = [clip for clip in self._open if clip not in clips]
            self._send(ClipPart([clip.number for clip in clips], [], [], is_last=True))
