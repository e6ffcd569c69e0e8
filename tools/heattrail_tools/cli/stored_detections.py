"""The file given with --detections."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from heattrail import Frame, InputError
from heattrail.detection import Detection
from heattrail.geometry import Size
from heattrail_drivers import Shot, Source, SourceInfo, SourceOptions
from heattrail_drivers.labels.mot import find_sequence_info, read_detections
from heattrail_drivers.source import DEFAULT_FPS


class StoredDetections:
    """A detector that looks its answers up. A seqinfo.ini near the file gives rate and length."""

    def __init__(self, path: Path, picture: Size | None) -> None:
        self._path, self._by_frame = path, read_detections(path, picture=picture)
        self._info = find_sequence_info(path)
        self.fps = self._info.fps if self._info else None
        labels = {one.label for found in self._by_frame.values() for one in found}
        self.labels = tuple(sorted(filter(None, labels)))
        self._frames = max(self._by_frame, default=-1) + 1

    def detect(self, frame: Frame) -> list[Detection]:
        return self.at(frame.index)

    def at(self, index: int) -> list[Detection]:
        return self._by_frame.get(index, [])

    def describes(self, source: Source) -> bool:
        """Whether seqinfo.ini is about this source. Raises if the detections cannot be."""
        frames = source.count_frames()
        if frames is not None and self._frames > frames:
            raise InputError(
                f"{self._path} has detections for frame {self._frames}, but the source has "
                f"{frames} frames. Give the source that they were made from."
            )
        return self._info is not None and self._info.frames == frames

    def without_pictures(self, options: SourceOptions) -> Source:
        frames = max(self._frames, (self._info and self._info.frames) or 1)
        return _Unseen(frames, options.fps or self.fps)


class _Unseen(Source):
    """Frames of which only the times are known."""

    def __init__(self, frames: int, fps: float | None) -> None:
        self._frames = frames
        self.info = SourceInfo(0, 0, fps or DEFAULT_FPS, False, fps_is_assumed=fps is None)

    def shots(self, start: int = 0) -> Iterator[Shot]:
        for index in range(start, self._frames):
            yield Shot(index, index / self.info.fps, self._refuse)

    def count_frames(self) -> int:
        return self._frames

    @staticmethod
    def _refuse() -> Frame:
        raise InputError("Detections hold no pictures. Name the SOURCE that they were made from.")
