"""Plays a recording at its own pace, and goes on when its file appears, grows or is mended."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from heattrail import InputError
from heattrail_drivers import Shot, Source
from heattrail_service.protocol import ChangePlayback, Length, Place, Replaced, Status, WorkerConfig
from heattrail_service.worker.background import in_background
from heattrail_service.worker.feed import Capture, Feed, decode

# A frame this late is not even decoded, unless nothing was shown for as long.
TOO_LATE_S = 0.25
LOOK_EVERY_S = 0.5  # for new frames at the end of the file
GROWING_S = 3.0  # a file that has grown has ended only once it has rested for this long

Shots = Iterator[tuple[Place, Shot]]


class Playback(Feed):
    def __init__(
        self,
        config: WorkerConfig,
        wake: Callable[[], None],
        send: Callable[[Length | Replaced], None],
    ) -> None:
        super().__init__(config, wake)
        self._send = send
        self._paused, self._loop, self.speed = config.paused, config.loop, config.speed
        self.keeps_every_frame = False  # it then waits for the frame loop, and falls behind
        self.is_endless = False
        self._owed = 0  # frames to hand over although paused
        self._sought: int | None = None
        self._last = config.start  # shown or skipped
        self._identity: int | None = None
        self._played: Source | None = None  # the last that was, even if it is closed
        self._has_begun = False  # the frame loop has taken a frame
        self._set_clock(config.start.time_s)

    @property
    def status(self) -> Status:
        with self._changed:
            if self._paused and self._status.state in ("running", "ended"):
                return Status("paused")
            return Status("running") if self._waiting else self._status

    @property
    def loops(self) -> bool:
        return self._loop

    def shots_again(self, position: int) -> Iterator[Shot]:
        """For any thread, and without moving the playback."""
        with self._open() as source:
            yield from source.shots(position)

    def leading_to(self, capture: Capture, first: int) -> Iterator[Capture]:
        """The frames from position `first` to the one before this, read again."""
        if first >= capture.position:
            return
        frame_lead = capture.frame.index - capture.position
        time_lead_s = capture.frame.time_s - (capture.position_s or 0)
        for shot in self.shots_again(first):
            if shot.index >= capture.position:
                return
            frame = decode(
                shot, Place(shot.index, shot.index + frame_lead, shot.time_s + time_lead_s)
            )
            yield replace(capture, frame=frame, position=shot.index, position_s=shot.time_s)

    def take(self) -> Capture | None:
        with self._changed:
            if self._paused and self._has_begun and not self._owed and self._crash is None:
                return None
            if capture := super().take():
                self._owed, self._has_begun = max(self._owed - 1, 0), True
            return capture

    def change(self, change: ChangePlayback) -> None:
        with self._changed:
            is_playing = self._status.state == "running"
            self._set_clock(self._clock_s() if is_playing else self._last.time_s)
            if change.paused is not None and change.paused != self._paused:
                self._paused, self._owed = change.paused, 0
            self._loop = self._loop if change.loop is None else change.loop
            self.speed = change.speed or self.speed
            if change.position is not None:
                self._sought, self._waiting, self._owed = change.position, None, 1
            elif change.step and self._paused:
                self._owed += 1
            if self._status.state == "ended" and self._goes_back():
                self._status = Status("running")
            self._changed.notify()

    def _goes_back(self) -> bool:
        return self._loop or self._sought is not None

    def _set_clock(self, time_s: float) -> None:
        self._clock_origin = time.monotonic(), time_s

    def _clock_s(self) -> float:
        """The stream's time that is due now."""
        since_s, time_s = self._clock_origin
        return time_s if self._paused else time_s + (time.monotonic() - since_s) * self.speed

    def _outlast(self, error: InputError) -> None:
        self._set_status(Status("failed", str(error)))
        with self._changed:
            self._changed.wait(self._next_delay_s())

    def _open(self) -> Source:
        source = super()._open()
        if self._played is not None:
            source.number_as(self._played)
        return source

    def _count(self) -> None:
        with self._open() as again:
            self._send(Length(again.count_frames()))

    def _read(self, source: Source) -> None:
        self._played = source
        if self._has_begun:  # it failed, and goes on with the frame that it could not read
            self._stay_with_recording(source)
            shots = self._after_last(source, self._last.position + 1, sets_clock=True)
        else:
            self._identity = source.identity
            self.is_endless = "://" in self._config.source and source.count_frames() is None
            shots = self._begin(source)
            in_background(self._count)
        jumps = has_grown = False
        while True:
            if self._sought is None:
                self._play(source, shots, jumps)
            if has_grown := self._wait_at_end(source, GROWING_S if has_grown else 0):
                self._send(Length(source.count_frames()))
                shots = self._after_last(source, self._last.position + 1, sets_clock=True)
                jumps = False
                continue
            with self._changed:
                jumps, position, self._sought = self._sought is not None, self._sought, None
                shots = self._after_last(source, position or 0, sets_clock=jumps)

    def _stay_with_recording(self, source: Source) -> None:
        """Another one has its own kept tracks, and gets a new worker that plays it from 0."""
        if source.identity != self._identity:
            self._send(Replaced())
            threading.Event().wait()

    def _wait_at_end(self, source: Source, patience_s: float) -> bool:
        """True once the file has grown, and False once it is to be played from another place."""
        ends_s = time.monotonic() + patience_s
        while self._sought is None:
            if source.refresh():
                return True
            self._stay_with_recording(source)
            with self._changed:
                if self._goes_back():
                    break
                if time.monotonic() >= ends_s and self._status.state != "ended":
                    self._set_status(Status("ended"))
                if self._changed.wait_for(self._goes_back, LOOK_EVERY_S):
                    break
        return False

    def _begin(self, source: Source) -> Shots:
        """Shows the first frame, and starts the clock once the frame loop has taken it."""
        start = self._last
        shots = _placed(source, start)
        if (first := next(shots, None)) is None:
            self._last = Place(0, start.frame, start.time_s)  # for the next try
            raise InputError(f"The source has no frame at position {start.position}.")
        place, shot = first
        capture = Capture(
            decode(shot, place), shot.index, datetime.now(UTC), source.info, False, shot.time_s
        )
        with self._changed:
            self._last = place
            self._hand_over(capture)
            if start.is_last and not self._loop:
                self._status = Status("ended")
            self._changed.wait_for(lambda: self._waiting is None)
            self._set_clock(start.time_s)
        return shots

    def _after_last(self, source: Source, position: int, *, sets_clock: bool) -> Shots:
        start = Place(position, self._last.frame + 1, self._last.time_s + 1 / source.info.fps)
        if sets_clock:
            self._set_clock(start.time_s)
        return _placed(source, start)

    def _play(self, source: Source, shots: Shots, jumps: bool) -> None:
        """To the end, or until another position is sought."""
        shown_s, skipped = time.monotonic(), False
        for place, shot in shots:
            # A still picture that loops does not jump.
            jumped = jumps or place.position < self._last.position
            if not jumped:  # a folder's pictures may be deleted before their turn
                self._dropped += max(place.position - self._last.position - 1, 0)
            late = (self._clock_s() - place.time_s) / self.speed > TOO_LATE_S and not self._paused
            may_skip = not (jumped or self.keeps_every_frame)
            skipped = late and may_skip and time.monotonic() - shown_s < TOO_LATE_S
            if skipped:
                self._dropped += 1
            else:
                self._offer(source, place, shot, jumped)
                shown_s, self._failures = time.monotonic(), 0
            self._last, jumps = place, False
            if self._sought is not None:
                return
        if skipped:  # the last frame is the one that stays on screen
            self._dropped -= 1
            self._offer(source, *next(_placed(source, self._last)), jumped=False)

    def _offer(self, source: Source, place: Place, shot: Shot, jumped: bool) -> None:
        # Decoding ahead would interrupt the frame loop, and leave the pixels to fall out of cache.
        with self._changed:
            if self._await_turn(place) is None:
                return
        frame = decode(shot, place)
        with self._changed:
            if due := self._await_turn(place):
                self._hand_over(
                    Capture(frame, place.position, due, source.info, jumped, shot.time_s)
                )

    def _await_turn(self, place: Place) -> datetime | None:
        """Until the place is due, or is stepped to. None if another is sought."""
        while self._sought is None:
            is_stepped_to = self._paused and self._owed and self._waiting is None
            is_behind = (
                self.keeps_every_frame and self._clock_s() - place.time_s > TOO_LATE_S * self.speed
            )
            if is_stepped_to or is_behind:
                self._set_clock(place.time_s)
            early_s = (place.time_s - self._clock_s()) / self.speed
            self._is_early = early_s > 0 and not self._paused
            if early_s <= 0 and self.keeps_every_frame and self._waiting is not None:
                early_s = TOO_LATE_S  # or until the frame loop takes that one
            if is_stepped_to or (early_s <= 0 and not self._paused):
                return datetime.now(UTC) + timedelta(seconds=early_s)
            self._changed.wait(None if self._paused else min(early_s, threading.TIMEOUT_MAX))
            self._is_early = False
        return None


def _placed(source: Source, start: Place) -> Shots:
    offset_s = None
    for shot in source.shots(start.position):
        offset_s = start.time_s - shot.time_s if offset_s is None else offset_s
        frame = start.frame + shot.index - start.position
        yield Place(shot.index, frame, shot.time_s + offset_s), shot
