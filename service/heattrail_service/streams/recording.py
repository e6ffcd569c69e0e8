"""The front's side of a stream's recording to the media folder."""

from __future__ import annotations

from datetime import UTC, datetime

from heattrail_service.protocol import (
    Conflict,
    RecordingProgress,
    StartRecording,
    StopRecording,
)
from heattrail_service.streams.saved import SavedStream
from heattrail_service.streams.supervisor import Supervisor

SAVED_FRAMES = 100  # the count is saved this often, for the run after a crash


class RecordingSwitch:
    def __init__(self, stream_id: str, saved: SavedStream, worker: Supervisor) -> None:
        self._id, self._saved, self._worker = stream_id, saved, worker
        self.progress = saved.recording()

    @property
    def error(self) -> str | None:
        return self.progress.error if self.progress else None

    async def start(self, name: str | None) -> RecordingProgress:
        if self.progress is not None:
            raise Conflict(f"The stream is recording to {self.progress.file}. Stop it first.")
        name = name or f"{self._id}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        file = name if name.lower().endswith((".tif", ".tiff")) else f"{name}.tiff"
        self.progress = started = RecordingProgress(file)
        try:
            await self._worker.ask(StartRecording(file))
        except BaseException:
            self.progress = None
            raise
        self.save()
        return started

    async def stop(self) -> RecordingProgress:
        progress, self.progress = self.progress, None
        if progress is None:
            raise Conflict("The stream is not recording.")
        self.save()
        return await self._worker.tell(StopRecording()) or progress

    def hear(self, progress: RecordingProgress) -> None:
        if (before := self.progress) is None:
            return  # it was stopped meanwhile
        self.progress = progress
        if progress.error or progress.frames // SAVED_FRAMES > before.frames // SAVED_FRAMES:
            self.save()

    def save(self) -> None:
        self._saved.save_recording(self.progress)
