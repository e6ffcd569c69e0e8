"""The recent frames, on which a box that was drawn a moment ago can still be seeded."""

from __future__ import annotations

from collections import deque

from heattrail import Frame
from heattrail_service.protocol import Conflict

HELD_S = 5.0
HELD_BYTES = 100 * 2**20  # 5 s of 640×480 counts at 30 fps take 88 MiB


class FrameHistory:
    def __init__(self) -> None:
        self._frames: deque[Frame] = deque()

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, frame: Frame) -> None:
        frames = self._frames
        frames.append(frame)
        most = max(HELD_BYTES // frame.pixels.nbytes, 2)
        # The frame that was on screen HELD_S ago stays too, however slow the source.
        while len(frames) > most or (len(frames) > 1 and frame.time_s - frames[1].time_s >= HELD_S):
            frames.popleft()

    def clear(self) -> None:
        self._frames.clear()

    def after(self, index: int) -> list[Frame]:
        return [frame for frame in self._frames if frame.index > index]

    def since(self, index: int | None) -> list[Frame]:
        """From that frame to the newest. For a dropped frame, the one before stands in."""
        if index is None:
            return [self._frames[-1]]
        oldest, newest = self._frames[0].index, self._frames[-1].index
        if not oldest <= index <= newest:
            problem = "is no longer held" if index < oldest else "has not been captured yet"
            raise Conflict(f"Frame {index} {problem}. Name a frame from {oldest} to {newest}.")
        start = sum(frame.index <= index for frame in self._frames) - 1
        return list(self._frames)[start:]
