"""Records a stream on a thread of its own, so that a slow disk never holds up tracking."""

from __future__ import annotations

import queue
import shutil
import threading
from dataclasses import replace
from pathlib import Path

from heattrail import Frame, InputError
from heattrail_drivers import SourceInfo
from heattrail_service.protocol import RecordingProgress
from heattrail_service.worker.feed import Capture

QUEUE_FRAMES = 64
# Raw frames fill a disk within hours. The event store must still find room.
SPARE_BYTES = 512 * 2**20
CHECK_EVERY_FRAMES = 30


class StreamRecorder:
    def __init__(
        self, folder: Path, so_far: RecordingProgress, info: SourceInfo, *, append: bool
    ) -> None:
        from heattrail_drivers.recorder import Recorder  # most workers never need it

        self._folder, self._file = folder, so_far.file
        try:
            self._check_space()
            self._recorder = Recorder(
                folder / so_far.file,
                camera=info.camera,
                fps_is_assumed=info.fps_is_assumed,
                pixel_aspect=info.pixel_aspect,
                no_data_count=info.no_data_count,
                append=append,
            )
        except OSError as error:
            raise InputError(f"Cannot write {so_far.file}: {error.strerror}.") from None
        self._queue: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._frames, self._dropped = so_far.frames, so_far.dropped_frames
        self._error: str | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def progress(self) -> RecordingProgress:
        return RecordingProgress(self._file, self._frames, self._dropped, self._error)

    def add(self, capture: Capture) -> None:
        if self._error is not None:
            return
        if self._queue.qsize() >= QUEUE_FRAMES:
            self._dropped += 1
        else:
            frame = capture.frame
            self._queue.put(replace(frame, recorded_at=frame.recorded_at or capture.due))

    def finish(self) -> RecordingProgress:
        self._queue.put(None)
        self._thread.join()
        return self.progress

    def _run(self) -> None:
        try:
            with self._recorder:
                while (frame := self._queue.get()) is not None:
                    self._recorder.add(frame)
                    self._frames += 1
                    if self._frames % CHECK_EVERY_FRAMES == 0:
                        self._check_space()
        except OSError as error:
            self._error = f"The recording stopped: {error.strerror}."
        except InputError as error:
            self._error = f"The recording stopped. {error}"

    def _check_space(self) -> None:
        if shutil.disk_usage(self._folder).free < SPARE_BYTES:
            raise InputError(f"The disk has under {SPARE_BYTES // 2**20} MiB left. Free some.")
